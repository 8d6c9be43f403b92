package login

import (
	"context"
	"encoding/xml"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

type launchd struct{ domain, label, file string }

func launchdService(userHome, label string) Service {
	file := filepath.Join(userHome, "Library", "LaunchAgents", label+".plist")
	return Service{Name: label, File: file, Errors: "the agent's daemon.log", manager: launchd{fmt.Sprintf("gui/%d", os.Getuid()), label, file}}
}

// A daemon that was asked to stop exits with 0, and so stays stopped.
const plistLayout = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- Written by "meshbridge service install", which replaces it each time. -->
<plist version="1.0">
<dict>
  <key>Label</key><string>%s</string>
  <key>ProgramArguments</key>
  <array>
%s  </array>
  <key>EnvironmentVariables</key>
  <dict>
%s  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>%d</integer>
  <key>StandardErrorPath</key><string>%s</string>
</dict>
</plist>
`

func (l launchd) render(job Job) (string, error) {
	var command, environment strings.Builder
	for _, word := range job.Command {
		fmt.Fprintf(&command, "    <string>%s</string>\n", xmlText(word))
	}
	for _, name := range slices.Sorted(maps.Keys(job.Environment)) {
		fmt.Fprintf(&environment, "    <key>%s</key><string>%s</string>\n", name, xmlText(job.Environment[name]))
	}
	return fmt.Sprintf(plistLayout, l.label, &command, &environment, retrySeconds, xmlText(job.Log)), nil
}

func xmlText(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // a Builder never fails
	return escaped.String()
}

func (l launchd) target() string { return l.domain + "/" + l.label }

func (l launchd) describe(ctx context.Context) (description string, loaded bool) {
	description, err := run(ctx, "launchctl", "print", l.target())
	return description, err == nil
}

func (l launchd) pid(ctx context.Context) (int, error) {
	if description, loaded := l.describe(ctx); loaded {
		return numberIn(description, `(?m)^\s*pid = (\d+)$`), nil
	}
	if _, err := run(ctx, "launchctl", "print", l.domain); err != nil {
		return 0, fmt.Errorf("launchd has no session for this user (%w); log in at the desktop first", err)
	}
	return 0, nil
}

func (l launchd) start(ctx context.Context) error {
	if err := l.stop(ctx); err != nil {
		return err
	}
	if _, err := run(ctx, "launchctl", "enable", l.target()); err != nil {
		return err
	}
	_, err := run(ctx, "launchctl", "bootstrap", l.domain, l.file)
	return err
}

// stop waits, because bootout may return, even with an error, while the job is still leaving.
func (l launchd) stop(ctx context.Context) error {
	const patience = 30 * time.Second
	if _, loaded := l.describe(ctx); !loaded {
		return nil
	}
	_, refusal := run(ctx, "launchctl", "bootout", l.target())
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if _, loaded := l.describe(ctx); !loaded {
			return ctx.Err()
		}
	}
	if refusal != nil {
		return refusal
	}
	return fmt.Errorf("launchd has not let go of %s in %v", l.label, patience)
}

func (launchd) forget(context.Context) error { return nil }
