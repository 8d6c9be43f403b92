package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A span is a flag's length of time. Operations take it in seconds.
type span time.Duration

func addSpanFlag(command *cobra.Command, name string, usual time.Duration, usage string) *time.Duration {
	command.Flags().Var((*span)(&usual), name, usage)
	return &usual
}

func (s *span) Type() string { return "duration" }

func (s *span) String() string {
	text := strings.Replace(time.Duration(*s).String(), "m0s", "m", 1)
	if *s == 0 {
		return "0" // which help does not show as a default
	}
	return strings.Replace(text, "h0m", "h", 1)
}

func (s *span) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	length, ok := parseLength(text)
	if !ok {
		return errors.New("write a length of time like 90s, 10m, 2h or 7d")
	}
	*s = span(length)
	return nil
}

// parseLength reads Go's durations, and days. It needs a unit.
func parseLength(text string) (time.Duration, bool) {
	scale := time.Duration(1)
	if days, inDays := strings.CutSuffix(text, "d"); inDays {
		if _, err := strconv.ParseFloat(days, 64); err != nil {
			return 0, false
		}
		text, scale = days+"h", 24
	}
	length, err := time.ParseDuration(text)
	return length * scale, err == nil && text != "0" && length >= 0 && length <= math.MaxInt64/scale
}

// withSpan adds a span flag, if it was given, as an argument in whole seconds.
func (f fields) withSpan(command *cobra.Command, flag, argument string) fields {
	if given := command.Flag(flag); given != nil && given.Changed {
		f[argument] = int64(math.Ceil(time.Duration(*given.Value.(*span)).Seconds()))
	}
	return f
}

func (f fields) withWait(command *cobra.Command) fields {
	return f.withSpan(command, "wait", "wait_seconds")
}

func addWaitFlag(command *cobra.Command, what string) {
	addSpanFlag(command, "wait", 0, "how long to wait for "+what+", such as 30s; 5m at most")
}

// A direction says which way from now a length of time is counted.
type direction time.Duration

const (
	ago   direction = -1
	hence direction = 1
)

// A moment is a flag's point in time. Commands print the local time of day, so one that is typed
// with no zone is local too. What it does not know, such as a date alone, the operation judges.
type moment struct {
	direction
	text string
}

func addMomentFlag(command *cobra.Command, name string, from direction, usage string) {
	command.Flags().Var(&moment{direction: from}, name, usage+map[direction]string{ago: "; 2d is two days ago", hence: "; 2d is in two days"}[from])
}

func (m *moment) Type() string   { return "time" }
func (m *moment) String() string { return m.text }

func (m *moment) Set(text string) error {
	m.text = m.resolve(text, time.Now())
	return nil
}

func (d direction) resolve(text string, now time.Time) string {
	if length, ok := parseLength(text); ok {
		return now.Add(time.Duration(d) * length).Format(time.RFC3339Nano)
	}
	for _, layout := range []string{time.DateTime, "2006-01-02 15:04"} {
		if local, err := time.ParseInLocation(layout, strings.Replace(text, "T", " ", 1), now.Location()); err == nil {
			return local.Format(time.RFC3339)
		}
	}
	return text
}

// addTagsFlag adds a --tag that takes several, and so answers to --tags too.
func addTagsFlag(command *cobra.Command, usage string) {
	command.Flags().StringSlice("tag", nil, usage+"; repeat it, or use commas")
	command.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "tags" {
			return "tag"
		}
		return pflag.NormalizedName(name)
	})
}

// explainFlagError says what would have been right.
func explainFlagError(command *cobra.Command, err error) error {
	if bad, is := errors.AsType[*pflag.InvalidValueError](err); is {
		cause := bad.Unwrap().Error()
		if _, numeric := errors.AsType[*strconv.NumError](bad.Unwrap()); numeric {
			cause = map[string]string{"bool": "give true or false, or no value", "float64": "give a number, such as 0.8"}[bad.GetFlag().Value.Type()]
		}
		if cause == "" {
			cause = "give a whole number"
		}
		return fmt.Errorf("--%s: %.40q will not do; %s", bad.GetFlag().Name, bad.GetValue(), cause)
	}
	if _, unknown := errors.AsType[*pflag.NotExistError](err); !unknown {
		return err
	}
	var names []string
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden && flag.Name != "help" {
			names = append(names, "--"+flag.Name)
		}
	})
	return fmt.Errorf("%w; the flags here are %s", err, strings.Join(names, ", "))
}

// missingFlag names a required flag that was not given, and says what it is for.
func missingFlag(command *cobra.Command) (err error) {
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if _, required := flag.Annotations[cobra.BashCompOneRequiredFlag]; required && !flag.Changed {
			_, usage := pflag.UnquoteUsage(flag)
			err = fmt.Errorf("--%s is required: %s", flag.Name, usage)
		}
	})
	return err
}
