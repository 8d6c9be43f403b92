package cstp

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/meshbridge/meshbridge/hmp/internal/access"
	"github.com/meshbridge/meshbridge/hmp/internal/cstp/bundle"
	"github.com/meshbridge/meshbridge/hmp/internal/cstp/transfer"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/hmp/internal/rules"
	"github.com/meshbridge/meshbridge/store"
)

const (
	defaultTrust = 0.7
	// A bundle can't be cut short as other replies are, so past these sizes it has to be a file.
	inlineForModels = 256 << 10
	inlineForOthers = 4_000_000
)

func (s *service) bundleOperations() []op.Operation {
	// Unknown arguments are refused here, since a misspelt scope would export everything.
	strict := func(name, title, description string) op.Spec {
		spec := method(name, title, description)
		spec.IgnoreUnknown, spec.Idempotent = false, true
		return spec
	}
	return []op.Operation{
		op.Read(strict("export_bundle", "Export decisions",
			"Return a signed bundle of decisions, with their links, guardrails and calibration. For more than a few, use cstp_export_file."), s.exportBundle),
		op.Direct(strict("import_bundle", "Import decisions",
			"Import a bundle, all or nothing, marking each decision with its source and your trust. Safe to repeat."), s.importBundle),
		op.Direct(strict("export_file", "Export decisions to a file",
			"Write a signed bundle, or a CSTP server's folder of YAML files, in the node's bundle folder. Only counts come back."), s.exportFile),
		op.Direct(strict("import_file", "Import decisions from a file",
			"Import a bundle, or a CSTP server's folder of YAML files, from the node's bundle folder. All or nothing, and safe to repeat."), s.importFile),
	}
}

type selection struct {
	Scope struct {
		Project   string   `json:"project,omitempty"`
		Tags      []string `json:"tags,omitempty" jsonschema:"maxItems=256" jsonschema_description:"Any of these."`
		DateRange struct {
			From op.Moment `json:"from,omitzero"`
			To   op.Moment `json:"to,omitzero"`
		} `json:"dateRange,omitzero" jsonschema_description:"Days, both included."`
	} `json:"scope,omitzero" jsonschema_description:"Default: all that you may see."`
	IncludeDeliberation *bool `json:"includeDeliberation,omitzero" jsonschema_description:"Default true."`
	IncludeGuardrails   *bool `json:"includeGuardrails,omitzero" jsonschema_description:"Default true."`
}

func (s *service) selectFor(tx *ledger.Tx, in selection) (*transfer.Export, error) {
	scope := transfer.Scope{
		Project: in.Scope.Project, Tags: in.Scope.Tags, From: dayOf(in.Scope.DateRange.From), To: dayOf(in.Scope.DateRange.To),
		Deliberation: orDefault(in.IncludeDeliberation, true),
	}
	if scope.To != "" && scope.From > scope.To {
		return nil, fault.Field("scope.dateRange", "runs backwards, from %s to %s; swap them", scope.From, scope.To)
	}
	if scope.Project == ledger.AllProjects {
		scope.Project = ""
	}
	if orDefault(in.IncludeGuardrails, true) {
		scope.Guardrails = s.folders
	}
	return transfer.Select(tx, scope)
}

type exportInput struct {
	selection
	Format   string `json:"format,omitempty" jsonschema:"enum=json"`
	MaxBytes int    `json:"max_bytes,omitempty" jsonschema:"minimum=2000,maximum=4000000" jsonschema_description:"Refuse a larger bundle."`
}

func (s *service) exportBundle(tx *ledger.Tx, in exportInput) (op.Object, error) {
	export, err := s.selectFor(tx, in.selection)
	if err != nil {
		return nil, err
	}
	most := inlineForOthers
	if tx.Caller.Local && !tx.Caller.Person {
		most = inlineForModels
	}
	most = cmp.Or(in.MaxBytes, most)
	var out bytes.Buffer
	err = export.WriteBundle(&boundedWriter{&out, most, fault.At(fault.TooLarge, "scope",
		"these %d decisions make a bundle of over %d bytes; write it to a file with cstp_export_file or meshbridge export, or narrow the scope", len(export.Briefs), most)})
	return out.Bytes(), err
}

type boundedWriter struct {
	out  io.Writer
	left int
	over error
}

func (w *boundedWriter) Write(content []byte) (int, error) {
	if w.left -= len(content); w.left < 0 {
		return 0, w.over
	}
	return w.out.Write(content)
}

type importTerms struct {
	TrustScore         *float64         `json:"trustScore,omitzero" jsonschema:"minimum=0,maximum=1" jsonschema_description:"How far you trust the source; it weighs in ranking. Default 0.7."`
	ConflictResolution string           `json:"conflictResolution,omitempty" jsonschema:"enum=keep_both,enum=prefer_local,enum=prefer_remote" jsonschema_description:"For one id with different content; default keep_both."`
	DryRun             bool             `json:"dryRun,omitempty" jsonschema_description:"Only say what would happen."`
	Own                bool             `json:"own,omitempty" jsonschema_description:"It is the user's own history: no provenance is added, and it counts in calibration."`
	SignedBy           string           `json:"signedBy,omitempty" jsonschema_description:"Refuse the bundle unless this DID signed it."`
	EnforceGuardrails  bool             `json:"enforceGuardrails,omitempty" jsonschema_description:"Put its guardrails in force; needs a person."`
	Visibility         store.Visibility `json:"visibility,omitempty"`
	reply.Size
}

type importInput struct {
	Bundle op.Object `json:"bundle" jsonschema_description:"As cstp_export_bundle returns it."`
	importTerms
}

type importResult struct {
	Success bool `json:"success"`
	DryRun  bool `json:"dryRun"`
	transfer.Counts
	IDMap       map[string]string `json:"idMap" jsonschema_description:"The id here of each decision that was kept beside a local one."`
	Links       transfer.Counts   `json:"links"`
	Guardrails  transfer.Counts   `json:"guardrails"`
	Enforced    bool              `json:"guardrailsEnforced"`
	BrokenRules []rules.Problem   `json:"brokenRules,omitempty"`
	SourceAgent string            `json:"sourceAgent,omitempty"`
	TrustScore  float64           `json:"trustScore"`
	Signature   string            `json:"signature" jsonschema:"enum=verified,enum=unsigned,enum=unchecked,enum=revoked"`
	SignedBy    string            `json:"signedBy,omitempty"`
	LinksFile   string            `json:"linksFile,omitempty"`
	ledger.Audience
	reply.More
}

func (s *service) importBundle(call *op.Call, in importInput) (importResult, error) {
	contents, err := bundle.Read(bytes.NewReader(in.Bundle))
	if err != nil {
		return importResult{}, err
	}
	return s.take(call, contents, in.importTerms)
}

var errDryRun = errors.New("a dry run is rolled back")

func (s *service) take(call *op.Call, contents *bundle.Contents, in importTerms) (result importResult, err error) {
	err = call.View(func(tx *ledger.Tx) error {
		// A bundle's date could be forged, so nothing shows that it was signed in time.
		if tx.Keys().Revoked(contents.SignedBy, contents.SigningKey) {
			contents.Signature, contents.SignedBy = bundle.Revoked, ""
		}
		return in.allow(call.Caller, contents)
	})
	if err != nil {
		return result, err
	}
	terms := transfer.Terms{
		Strategy: cmp.Or(in.ConflictResolution, transfer.KeepBoth), Trust: orDefault(in.TrustScore, defaultTrust), Own: in.Own,
		Visibility: in.Visibility, Enforce: in.EnforceGuardrails, Folders: s.folders, Progress: progressOf(call),
	}
	if in.Own {
		terms.Trust = 1
	}
	write := func(tx *ledger.Tx) (importResult, error) {
		outcome, err := transfer.Import(tx, contents, terms)
		if err != nil {
			return importResult{}, err
		}
		return in.describe(contents, terms, outcome), call.Context.Err()
	}
	if !in.DryRun {
		return op.Commit(call, write)
	}
	// The real work, undone, is the one forecast that can't be wrong.
	err = call.Update(func(tx *ledger.Tx) (err error) {
		result, err = write(tx)
		return cmp.Or(err, errDryRun)
	})
	if errors.Is(err, errDryRun) {
		return result, nil
	}
	return result, err
}

func (in importTerms) allow(caller access.Caller, contents *bundle.Contents) error {
	switch {
	case in.Own && !caller.Local && caller.Role < access.Admin:
		return fault.At(fault.Forbidden, "own", "keeps other recorders' names and changes calibration, so a remote caller needs the admin role")
	case in.Own && in.TrustScore != nil:
		return fault.Field("trustScore", "is for someone else's decisions; leave out either it or own")
	case in.SignedBy != "" && contents.Signature == bundle.Revoked:
		return fault.Field("signedBy", "the key that signed the bundle has been revoked; ask for a fresh export")
	case in.SignedBy != "" && contents.SignedBy != in.SignedBy:
		return fault.Field("signedBy", "the bundle is signed by %s, not by %.80q", cmp.Or(contents.SignedBy, "nobody that can be checked"), in.SignedBy)
	}
	return nil
}

func (in importTerms) describe(contents *bundle.Contents, terms transfer.Terms, outcome transfer.Outcome) importResult {
	budget := in.Budget()
	result := importResult{
		Success: true, DryRun: in.DryRun, Counts: outcome.Decisions, IDMap: map[string]string{}, Links: outcome.Links, Guardrails: outcome.Guardrails,
		Enforced: terms.Enforce, BrokenRules: reply.Prefix(budget, outcome.BrokenRules), SourceAgent: contents.Agent, TrustScore: terms.Trust,
		Signature: contents.Signature, SignedBy: contents.SignedBy, LinksFile: contents.LinksFile, Audience: ledger.AudienceOf(outcome.Widest),
	}
	budget.Spend(result)
	for _, id := range slices.Sorted(maps.Keys(outcome.Renamed)) {
		if !budget.Offer([]string{id, outcome.Renamed[id]}) {
			break
		}
		result.IDMap[id] = outcome.Renamed[id]
	}
	result.More = budget.More("")
	return result
}

func progressOf(call *op.Call) func(done, total int) {
	return func(done, total int) { call.Report(op.Progress{Done: done, Total: total, Message: "decisions"}) }
}
