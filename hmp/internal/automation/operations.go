package automation

import (
	"errors"
	"slices"
	"strings"

	"github.com/meshbridge/meshbridge/hmp/internal/access"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/internal/wiring"
	"github.com/meshbridge/meshbridge/store"
)

func toldTo(f *wiring.AutomationFailure, caller access.Caller) *wiring.AutomationFailure {
	if f == nil || caller.Reads(store.Private) {
		return f
	}
	return &wiring.AutomationFailure{Time: f.Time, Problem: f.Problem}
}

// Operations returns the automations' rows of the catalogue. runner may be nil.
func Operations(runner wiring.Automations) []op.Operation {
	d := desk{runner}
	return []op.Operation{
		op.Direct(op.Spec{
			Name: "automation_run", Title: "Run an automation", Toolset: op.Core, Idempotent: true, OpenWorld: true,
			Description: "Read a source that the user has set up, such as their Wi-Fi's devices, and publish what changed. No name lists them.",
		}, d.run),
		op.Direct(op.Spec{
			Name: "automation_list", Title: "List the automations", Toolset: op.Curate, ReadOnly: true, Idempotent: true,
			Description: "List the automations and event sinks, with the last run and last error of each.",
		}, d.list),
	}
}

type desk struct{ runner wiring.Automations }

type listInput struct{ reply.Size }

type listResult struct {
	Automations []wiring.AutomationStatus `json:"automations"`
	Sinks       []wiring.AutomationStatus `json:"sinks" jsonschema_description:"Only for a caller that sees private records."`
	reply.More
}

// visible leaves out an automation whose records the caller could not read, as if it did not exist.
func (d desk) visible(call *op.Call) (automations, sinks []wiring.AutomationStatus, err error) {
	if d.runner == nil {
		return nil, nil, nil
	}
	if automations, sinks, err = d.runner.List(call.Context); !call.Caller.Reads(store.Private) {
		sinks = nil
	}
	automations = slices.DeleteFunc(automations, func(s wiring.AutomationStatus) bool { return !call.Caller.Reads(s.Level) })
	for i, status := range automations {
		automations[i].LastError = toldTo(status.LastError, call.Caller)
	}
	return automations, sinks, err
}

func (d desk) list(call *op.Call, in listInput) (listResult, error) {
	automations, sinks, err := d.visible(call)
	budget := in.Budget()
	return listResult{Automations: fitting(budget, automations), Sinks: fitting(budget, sinks), More: budget.More("")}, err
}

func fitting[T any](budget *reply.Budget, items []T) []T {
	for i, item := range items {
		if !budget.Offer(item) {
			return items[:i]
		}
	}
	return items
}

type runInput struct {
	Name   string `json:"name,omitempty"`
	DryRun bool   `json:"dry_run,omitempty" jsonschema_description:"Only show the changes."`
}

type runResult struct {
	Name       string           `json:"name,omitempty"`
	DryRun     bool             `json:"dry_run,omitempty" jsonschema_description:"Nothing was written."`
	Changed    bool             `json:"changed"`
	Concept    *ledger.Ref      `json:"concept,omitempty"`
	Visibility store.Visibility `json:"visibility,omitempty"`
	Audience   string           `json:"audience,omitempty"`
	Counts     *counts          `json:"counts,omitempty"`
	Added      []string         `json:"added,omitempty"`
	Retracted  []string         `json:"retracted,omitempty"`
	Diary      string           `json:"diary,omitempty"`
	Choices    []choice         `json:"automations,omitempty" jsonschema_description:"Those that can be run, if no name was given."`
	Note       string           `json:"note,omitempty"`
}

type counts struct {
	Added     int `json:"added"`
	Retracted int `json:"retracted"`
	Unchanged int `json:"unchanged"`
	LeftOut   int `json:"left_out,omitempty" jsonschema_description:"Items that did not pass where. Only for a caller that sees private records."`
}

type choice struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

const howToAdd = `only the user can add one, under "automations" in config.yaml or with "meshbridge setup wifi"`

func (d desk) run(call *op.Call, in runInput) (runResult, error) {
	automations, _, err := d.visible(call)
	name := strings.TrimSpace(in.Name)
	if err != nil || name == "" {
		return choices(automations), err
	}
	at := slices.IndexFunc(automations, func(s wiring.AutomationStatus) bool { return strings.EqualFold(s.Name, name) })
	if at < 0 {
		return runResult{}, unknown(name, automations)
	}
	name = automations[at].Name
	differences, err := d.runner.Run(call.Context, name, in.DryRun)
	if failure, ok := errors.AsType[*wiring.AutomationFailure](err); ok {
		return runResult{}, fault.New(fault.Unavailable, "%s failed, and changed nothing: %v", name, toldTo(failure, call.Caller))
	} else if err != nil {
		return runResult{}, err
	}
	return report(name, differences, call.Caller), nil
}

func choices(automations []wiring.AutomationStatus) runResult {
	if len(automations) == 0 {
		return runResult{Note: "There are no automations; " + howToAdd + "."}
	}
	result := runResult{Note: "Nothing was run; call again with one of these names."}
	for _, status := range automations {
		result.Choices = append(result.Choices, choice{status.Name, status.Description})
	}
	result.Choices = fitting(reply.Size{}.Budget(), result.Choices)
	return result
}

func unknown(name string, automations []wiring.AutomationStatus) error {
	if len(automations) == 0 {
		return fault.At(fault.NotFound, "name", "there is no automation %.80q, nor any other; %s", name, howToAdd)
	}
	var names []string
	for _, status := range automations {
		names = append(names, status.Name)
	}
	return fault.At(fault.NotFound, "name", "there is no automation %.80q; the automations are %s", name, strings.Join(names, ", "))
}

func report(name string, d wiring.Differences, caller access.Caller) runResult {
	budget, retracted := reply.Size{}.Budget(), d.RetractedFor(caller.Reads)
	clipped := func(texts []string) (short []string) {
		for _, text := range texts {
			short = append(short, budget.Clip(text))
		}
		return fitting(budget, short)
	}
	result := runResult{
		Name: name, DryRun: d.DryRun, Changed: d.ChangedFor(caller.Reads), Concept: (*ledger.Ref)(&d.Concept), Diary: budget.Clip(d.Diary),
		Visibility: d.Level, Audience: ledger.AudienceOf(d.Level).Audience, Counts: &counts{Added: len(d.Added), Retracted: len(retracted), Unchanged: d.Unchanged},
	}
	if caller.Reads(store.Private) { // what was not published is the owner's to know
		result.Counts.LeftOut = d.LeftOut
	}
	budget.Spend(result)
	result.Retracted, result.Added = clipped(retracted), clipped(d.Added)
	if budget.More("").Truncated {
		result.Note = "The lists were shortened; the counts are whole."
	} else if d.Unchanged > 0 {
		result.Note = "concept_get, with the concept's id, lists all its facts."
	}
	return result
}
