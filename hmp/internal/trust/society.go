// Package trust works out who is a member, whose devices are linked, and how
// far this agent trusts each of the others. Trust is personal: it ranks and
// gates, and is never summed into a vote.
package trust

import (
	"slices"
	"sync"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// The gates of HMP section 8.4.
const (
	SensitiveVoteGate   = 0.7
	EthicalProposalGate = 0.8
	// CloseGate lets an agent read what is trusted, and correct the rater's statements.
	CloseGate = 0.9
)

// A Society is the social records added up. It implements ledger.Society, and never changes.
type Society struct {
	self   string
	mesh   store.ID
	agents map[string]*agent
	keys   ledger.KeyBook
	// founding is a record of the mesh's first roll, or nil.
	founding *store.Record
	founders []string
	// formerOwners takes in the links that have lapsed.
	owners, formerOwners owners
	// paths are found when first asked for, since most societies give way to the next before that.
	paths     map[string]Path
	pathsOnce sync.Once
	// former has a society for each other mesh that there are records of.
	former map[store.ID]func() *Society
}

// An agent is all that the records say of, and by, one DID.
type agent struct {
	did      string
	profiles []ledger.Statement[Profile]
	// What it has said.
	admits     []ledger.Statement[Admission]
	expels     []ledger.Statement[Expulsion]
	departures []*store.Record
	links      []ledger.Statement[DeviceLink]
	rates      map[string][]ledger.Statement[Rating]
	// What this agent's user has said of it.
	observed     []ledger.Statement[Observation]
	restrictions []ledger.Statement[Restriction]

	standing
}

var nobody = &agent{}

// NewSociety implements ledger.NewSociety.
func NewSociety(self string, mesh store.ID, records []ledger.Statement[ledger.Body]) ledger.Society {
	s := newSociety(self, mesh, records)
	s.former = map[store.ID]func() *Society{}
	for _, r := range records {
		if _, isRoll := r.Says.(consensus.Roll); isRoll && r.Mesh != mesh && s.former[r.Mesh] == nil {
			s.former[r.Mesh] = sync.OnceValue(func() *Society { return newSociety(self, r.Mesh, records) })
		}
	}
	return s
}

// judging returns the society of a record's own mesh, so that moving to another changes no standing.
func (s *Society) judging(r *store.Record) *Society {
	if former := s.former[r.Mesh]; former != nil {
		return former()
	}
	return s
}

func newSociety(self string, mesh store.ID, records []ledger.Statement[ledger.Body]) *Society {
	s := &Society{self: self, mesh: mesh, agents: map[string]*agent{}}
	// Sorting makes the result the same whatever order the records came in.
	records = slices.SortedFunc(slices.Values(records), func(a, b ledger.Statement[ledger.Body]) int { return ledger.ByTime(a.Record, b.Record) })
	s.keys = ledger.NewKeyBook(records)
	records = slices.DeleteFunc(records, func(r ledger.Statement[ledger.Body]) bool { return !s.keys.Speaks(r.Record) })
	for _, r := range records {
		if r.Mesh == mesh {
			s.fileShared(r)
		}
	}
	s.seat()
	s.linkDevices()
	for _, r := range records {
		if s.everLinked(self, r.Author) {
			s.filePrivate(r)
		}
	}
	s.order()
	return s
}

// Of returns a transaction's society.
func Of(tx *ledger.Tx) *Society { return tx.Society().(*Society) }

func typed[B ledger.Body](r ledger.Statement[ledger.Body], body B) ledger.Statement[B] {
	return ledger.Statement[B]{Record: r.Record, Says: body}
}

func (s *Society) agent(did string) *agent {
	if s.agents[did] == nil {
		s.agents[did] = &agent{did: did, rates: map[string][]ledger.Statement[Rating]{}}
	}
	return s.agents[did]
}

// known is agent for reading: it adds nothing.
func (s *Society) known(did string) *agent {
	if a := s.agents[did]; a != nil {
		return a
	}
	return nobody
}

// Keys implements ledger.Society.
func (s *Society) Keys() ledger.KeyBook { return s.keys }

func (s *Society) fileShared(r ledger.Statement[ledger.Body]) {
	a := s.agent(r.Author)
	switch body := r.Says.(type) {
	case consensus.Roll:
		if s.founding == nil && body.ID() == s.mesh {
			s.founding = r.Record
			for _, seat := range body.Seats {
				s.founders = append(s.founders, seat.DID)
			}
		}
	case Profile:
		a.profiles = append(a.profiles, typed(r, body))
	case Admission:
		a.admits = append(a.admits, typed(r, body))
	case Departure:
		a.departures = append(a.departures, r.Record)
	case Expulsion:
		a.expels = append(a.expels, typed(r, body))
	case DeviceLink:
		a.links = append(a.links, typed(r, body))
	case Rating:
		a.rates[body.Agent] = append(a.rates[body.Agent], typed(r, body))
	}
}

func (s *Society) filePrivate(r ledger.Statement[ledger.Body]) {
	switch body := r.Says.(type) {
	case Observation:
		a := s.agent(body.Agent)
		a.observed = append(a.observed, typed(r, body))
	case Restriction:
		a := s.agent(body.Agent)
		a.restrictions = append(a.restrictions, typed(r, body))
	}
}

// order drops what expulsions left out, and puts the overriding record of each list last.
func (s *Society) order() {
	for _, a := range s.agents {
		a.profiles, a.restrictions = ledger.Ordered(honoured(a, a.profiles)), ledger.Ordered(a.restrictions)
		for subject, ratings := range a.rates {
			a.rates[subject] = ledger.Ordered(honoured(a, ratings))
		}
	}
}

func honoured[B ledger.Body](a *agent, statements []ledger.Statement[B]) []ledger.Statement[B] {
	if a.honours == nil {
		return statements
	}
	return slices.DeleteFunc(slices.Clone(statements), func(s ledger.Statement[B]) bool { return !a.honours[s.ID] })
}

func last[B ledger.Body](statements []ledger.Statement[B]) (ledger.Statement[B], bool) {
	if len(statements) == 0 {
		return ledger.Statement[B]{}, false
	}
	return statements[len(statements)-1], true
}

// Profile returns what an agent last said of itself in this mesh.
func (s *Society) Profile(did string) (ledger.Statement[Profile], bool) {
	return last(s.known(did).profiles)
}

// FirstProfile returns the earliest profile of an agent that has one.
func (s *Society) FirstProfile(did string) *store.Record { return s.known(did).profiles[0].Record }

// Restriction returns clear, quarantined or blocked.
func (s *Society) Restriction(did string, now time.Time) string {
	latest, ok := last(s.known(did).restrictions)
	if !ok || did == s.self || (latest.Says.State == Quarantined && now.After(latest.Says.Until)) {
		return Clear
	}
	return latest.Says.State
}

// Blocks implements ledger.Society.
func (s *Society) Blocks(did string) bool { return s.Restriction(did, time.Time{}) == Blocked }
