package explain

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/store"
)

// reflections are diary entries that list what they cover, so that nothing is reflected on twice.
const reflections = ledger.Kind[Reflection]("reflection")

const (
	mostCompared = 1000
	mostRecalled = 10
	// fewestToAdvise outcomes, and a gap of advisedGap between confidence and results, make a habit.
	fewestToAdvise = 5
	advisedGap     = 0.1
)

// A Reflection is what was new when an agent last looked back.
type Reflection struct {
	Comparisons []Comparison `json:"comparisons"`
	Project     string       `json:"project,omitempty"`
}

// Check implements ledger.Body.
func (r Reflection) Check(h *store.Header) error {
	if h.Visibility != store.Private || len(r.Comparisons) > mostCompared {
		return errors.New("a reflection is private, and covers at most 1000 outcomes")
	}
	return nil
}

// Keys implements ledger.Keyed.
func (r Reflection) Keys() []store.Key {
	keys := make([]store.Key, len(r.Comparisons))
	for i, c := range r.Comparisons {
		keys[i] = c.key()
	}
	return keys
}

// Summary implements ledger.Summarised.
func (r Reflection) Summary() ledger.Summary {
	lines, surprises := []string{r.overview()}, r.surprises()
	for _, c := range surprises[:min(len(surprises), mostRecalled)] {
		lines = append(lines, fmt.Sprintf("- %s (%s)", c.Says, c.ID))
	}
	return ledger.Summary{Kind: "diary", Text: strings.Join(lines, "\n"), Project: r.Project, EntryType: "reflection"}
}

// surprises returns the outcomes that went against expectation, the greatest miss first.
func (r Reflection) surprises() []Comparison {
	surprises := slices.DeleteFunc(slices.Clone(r.Comparisons), func(c Comparison) bool { return !c.surprises() })
	slices.SortStableFunc(surprises, func(a, b Comparison) int { return cmp.Compare(math.Abs(b.Expected-b.Met), math.Abs(a.Expected-a.Met)) })
	return surprises
}

// A figure sums up the comparisons of one kind.
type figure struct {
	Kind     string  `json:"kind" jsonschema:"enum=vote,enum=task,enum=decision"`
	Count    int     `json:"count"`
	Expected float64 `json:"expected" jsonschema_description:"Mean confidence; 1 for tasks."`
	Met      float64 `json:"met" jsonschema_description:"The share that went as expected."`
}

func (r Reflection) figures() (figures []figure) {
	for _, kind := range []string{ofVote, ofTask, ofDecision} {
		f := figure{Kind: kind}
		for _, c := range r.Comparisons {
			if c.Kind == kind {
				f.Count, f.Expected, f.Met = f.Count+1, f.Expected+c.Expected, f.Met+c.Met
			}
		}
		if n := float64(f.Count); n > 0 {
			f.Expected, f.Met = math.Round(f.Expected/n*1000)/1000, math.Round(f.Met/n*1000)/1000
			figures = append(figures, f)
		}
	}
	return figures
}

func (r Reflection) overview() string {
	sentences := []string{fmt.Sprintf("Looked back on %s.", counted(len(r.Comparisons), "outcome"))}
	for _, f := range r.figures() {
		went := map[string]string{ofVote: "were on the side that prevailed", ofTask: "were completed in time", ofDecision: "succeeded"}[f.Kind]
		sentence := fmt.Sprintf("Of %s, %.0f%% %s", counted(f.Count, f.Kind), f.Met*100, went)
		if f.Kind != ofTask {
			sentence += fmt.Sprintf(", against a mean confidence of %.0f%%", f.Expected*100)
		}
		sentences = append(sentences, sentence+f.advice()+".")
	}
	return strings.Join(sentences, " ")
}

func (f figure) advice() string {
	switch gap := f.Expected - f.Met; {
	case f.Count < fewestToAdvise || math.Abs(gap) <= advisedGap:
		return ""
	case f.Kind == ofTask:
		return ": allow more time, or take on less"
	case gap > 0:
		return ": be less sure"
	}
	return ": be more sure"
}

type reflectInput struct {
	DryRun bool `json:"dry_run,omitempty" jsonschema_description:"Write nothing."`
	reply.Size
}

type reflectResult struct {
	ID        store.ID   `json:"id,omitzero" jsonschema_description:"The diary entry, which is private. There is none if nothing was new."`
	Summary   string     `json:"summary"`
	Figures   []figure   `json:"figures"`
	Surprises []surprise `json:"surprises"`
	reply.More
}

type surprise struct {
	Comparison
	Title string `json:"title"`
}

func reflectOn(tx *ledger.Tx, in reflectInput) (reflectResult, error) {
	r, more := unreflected(tx)
	if len(r.Comparisons) == 0 {
		return reflectResult{Summary: "No vote, task or decision has had an outcome since the last reflection."}, nil
	}
	result, budget := reflectResult{Summary: r.overview(), Figures: r.figures()}, in.Budget()
	if more {
		result.Summary += " There are more: reflect again."
	}
	if !in.DryRun {
		written, err := reflections.Write(tx, r, store.Private)
		if err != nil {
			return result, err
		}
		result.ID = written.ID
	}
	budget.Spend(result)
	for _, c := range r.surprises() {
		item := surprise{c, budget.ClipTo(c.title(tx), 300)}
		if !budget.Offer(item) {
			break
		}
		result.Surprises = append(result.Surprises, item)
	}
	if result.More = budget.More(""); result.Truncated && !in.DryRun {
		result.Note = "Some surprises were left out: explain the entry's id for all of them."
	}
	return result, nil
}

func unreflected(tx *ledger.Tx) (r Reflection, more bool) {
	if tx.Caller.Confined {
		r.Project = tx.Caller.Project
	}
	for _, source := range []iter.Seq[Comparison]{votes(tx), tasks(tx), decisions(tx)} {
		for c := range source {
			if tx.First(c.key()) != nil {
				continue
			}
			if len(r.Comparisons) == mostCompared {
				return r, true
			}
			r.Comparisons = append(r.Comparisons, c)
		}
	}
	return r, false
}

func (s *story) reflection(r ledger.Statement[Reflection]) heading {
	s.deed(roleOrigin, r.Record, "compared outcomes with its expectations", "")
	s.under(func() {
		for _, c := range slices.Concat(r.Says.surprises(), slices.DeleteFunc(slices.Clone(r.Says.Comparisons), Comparison.surprises)) {
			if !s.full {
				s.add(step{Role: roleOutcome, Says: c.Says, Quote: c.title(s.tx), ID: c.ID})
			}
		}
	})
	return heading{r.ID.String(), "reflection", r.Says.overview()}
}
