package trust

import (
	"bytes"
	"crypto"
	"maps"
	"math"
	"slices"

	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// standing is an agent's place in the mesh.
type standing struct {
	// admitted stays true after it leaves or is expelled: its records still count.
	admitted bool
	// depth is how many admissions lie between it and a founder. Only a member
	// nearer to the founders can expel it, so expulsions can never cancel each other.
	depth   int
	sponsor *agent
	proof   *store.Record // the admission, or the profile that shows it shares the sponsor's home

	admissions []act[Admission]
	expulsions []act[Expulsion]
	// absences are its departures and expulsions, even those that it has come back from.
	absences []store.ID
	// honours is nil unless it is expelled.
	honours map[store.ID]bool
}

// An act is a record that counts, with the depth of its author.
type act[B ledger.Body] struct {
	ledger.Statement[B]
	depth int
}

// seat walks outwards from the founders, one depth at a time. All that can
// decide an agent's standing comes from a lesser depth, so it is settled first.
func (s *Society) seat() {
	homes := map[string][]*agent{}
	for _, did := range slices.Sorted(maps.Keys(s.agents)) {
		if a := s.agents[did]; len(a.profiles) > 0 {
			home := string(a.profiles[0].Says.Home)
			homes[home] = append(homes[home], a)
		}
	}
	var level []*agent
	admit := func(a, sponsor *agent, proof *store.Record, depth int) {
		if !a.admitted {
			a.admitted, a.sponsor, a.proof, a.depth = true, sponsor, proof, depth
			level = append(level, a)
		}
	}
	for _, did := range s.founders {
		admit(s.agent(did), nil, s.founding, 0)
	}
	for depth := 0; len(level) > 0; depth++ {
		current := level
		level = nil
		for _, a := range current {
			a.settleExpulsions()
		}
		for _, a := range current {
			for _, expulsion := range honoured(a, a.expels) {
				if target := s.agent(expulsion.Says.Agent); !target.admitted {
					target.expulsions = append(target.expulsions, act[Expulsion]{expulsion, depth})
				}
			}
		}
		for _, a := range current {
			for _, admission := range honoured(a, a.admits) {
				target := s.agent(admission.Says.Agent)
				target.admissions = append(target.admissions, act[Admission]{admission, depth})
				admit(target, a, admission.Record, depth+1)
			}
			for _, sibling := range s.siblings(a, homes) {
				// An expelled home can make new agents at will; only those expelled with it ever counted.
				if a.honours == nil || len(sibling.expulsions) > 0 {
					admit(sibling, a, sibling.profiles[0].Record, depth+1)
				}
			}
		}
	}
}

// siblings returns those that an agent vouches for by their home. A thief of that home could make any number.
func (s *Society) siblings(a *agent, homes map[string][]*agent) []*agent {
	if len(a.profiles) == 0 {
		return nil
	}
	siblings := homes[string(a.profiles[0].Says.Home)]
	if housemates, stolen := s.keys.Housemates(a.did); stolen {
		return slices.DeleteFunc(slices.Clone(siblings), func(sibling *agent) bool { return !slices.Contains(housemates, sibling.did) })
	}
	return siblings
}

func (a *agent) settleExpulsions() {
	a.absences = ledger.IDs(a.departures)
	for _, expulsion := range a.expulsions {
		a.absences = append(a.absences, expulsion.ID)
	}
	a.expulsions = slices.DeleteFunc(a.expulsions, func(e act[Expulsion]) bool { return a.readmittedAfter(e.Record, e.depth) })
	if len(a.expulsions) == 0 {
		return
	}
	a.honours = map[store.ID]bool{}
	for _, expulsion := range a.expulsions {
		for _, id := range expulsion.Says.Honours {
			a.honours[id] = true
		}
	}
}

// readmittedAfter reports whether an admission from no deeper than depth follows a record.
func (a *agent) readmittedAfter(r *store.Record, depth int) bool {
	return slices.ContainsFunc(a.admissions, func(admission act[Admission]) bool {
		return admission.depth <= depth && slices.Contains(admission.Follows, r.ID)
	})
}

func (a *agent) hasLeft() bool {
	return slices.ContainsFunc(a.departures, func(r *store.Record) bool { return !a.readmittedAfter(r, math.MaxInt) })
}

// Departures returns the ids of the records by which an agent left this mesh.
func (s *Society) Departures(did string) (ids []store.ID) {
	for _, r := range s.known(did).departures {
		ids = append(ids, r.ID)
	}
	return ids
}

// What an agent can be to the mesh.
const (
	Member   = "member"
	Left     = "left"
	Expelled = "expelled"
	Stranger = "stranger"
)

// Status returns member, left, expelled or stranger.
func (s *Society) Status(did string) string {
	switch a := s.known(did); {
	case !a.admitted:
		return Stranger
	case a.honours != nil:
		return Expelled
	case a.hasLeft():
		return Left
	}
	return Member
}

// Member implements ledger.Society.
func (s *Society) Member(did string) bool { return s.Status(did) == Member }

// Members lists today's members other than this agent.
func (s *Society) Members() []string {
	return slices.DeleteFunc(s.Admitted(), func(did string) bool { return did == s.self || !s.Member(did) })
}

// Admitted lists every agent that is or was a member.
func (s *Society) Admitted() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.agents)), func(did string) bool { return !s.agents[did].admitted })
}

// Honours implements ledger.Society.
func (s *Society) Honours(r *store.Record) bool {
	if s.keys.Voids(r) {
		return false
	}
	s = s.judging(r)
	// It was taken in on an admission that an expulsion or a revocation has since left out.
	if a := s.known(r.Author); !a.admitted && (r.Mesh == s.mesh || (r.Visibility == store.Public && len(a.profiles) > 0)) {
		return false
	}
	// Only one of the user's own devices could have listed what is private or trusted.
	byOwnDevice := func(e act[Expulsion]) bool { return s.everLinked(s.self, e.Author) && s.everLinked(s.self, r.Author) }
	if r.Visibility < store.Mesh && !slices.ContainsFunc(s.known(r.Author).expulsions, byOwnDevice) {
		return true
	}
	return outlastsExpulsion(r) || s.HonoursID(r.Author, r.ID)
}

// outlastsExpulsion is true of tombstones, since erasing one's own records is a
// right, of what votes are counted from, since a result is final, and of the
// keys by which both are judged.
func outlastsExpulsion(r *store.Record) bool {
	return r.Kind == ledger.Tombstones.Name() || consensus.Counted(r) || ledger.AboutKeys(r)
}

// HonoursID is Honours for a record that does not outlast expulsion.
func (s *Society) HonoursID(author string, id store.ID) bool {
	honours := s.known(author).honours
	return honours == nil || honours[id]
}

// SameHome reports whether two agents have proved that they share a home.
func (s *Society) SameHome(one, other string) bool {
	a, b := s.known(one).profiles, s.known(other).profiles
	return len(a) > 0 && len(b) > 0 && bytes.Equal(a[0].Says.Home, b[0].Says.Home)
}

// VouchesByHome reports whether this agent admits whoever has a home's secret.
func (s *Society) VouchesByHome(home crypto.PublicKey) bool {
	_, stolen := s.keys.Housemates(s.self)
	profiles := s.known(s.self).profiles
	return !stolen && len(profiles) > 0 && profiles[0].Says.Home.Equal(home)
}

// Outsiders reports whether the mesh has members beyond this agent's home.
func (s *Society) Outsiders() bool {
	return slices.ContainsFunc(s.Members(), func(did string) bool { return !s.SameHome(s.self, did) })
}

// Credentials returns the records that show this agent's membership to a member
// that has not heard of it: the chain from the first roll, and its own ratings.
func (s *Society) Credentials() []*store.Record { return s.CredentialsOf(s.self) }

// CredentialsOf is Credentials for some agents, with this one's ratings.
func (s *Society) CredentialsOf(dids ...string) []*store.Record {
	var records []*store.Record
	included := map[store.ID]bool{}
	include := func(more ...*store.Record) {
		for _, r := range more {
			if r != nil && !included[r.ID] {
				included[r.ID], records = true, append(records, r)
			}
		}
	}
	vouched := map[*agent]bool{}
	var vouch func(a *agent)
	vouch = func(a *agent) {
		if vouched[a] {
			return
		}
		vouched[a] = true
		include(ledger.Records(s.keys.Grants(a.did))...)
		if latest, ok := last(a.profiles); ok {
			include(a.profiles[0].Record, latest.Record)
		}
		if a.sponsor != nil {
			include(a.proof)
			vouch(a.sponsor)
		}
		for _, admission := range a.admissions {
			include(admission.Record)
			vouch(s.known(admission.Author))
		}
		// A device that never heard it leave must know before they sync, since their link has lapsed.
		for _, departure := range a.departures {
			if a.readmittedAfter(departure, math.MaxInt) {
				include(departure)
			}
		}
	}
	self := s.known(s.self)
	for _, did := range dids {
		vouch(s.known(did))
	}
	for _, admission := range self.admits {
		if s.SameHome(s.self, admission.Says.Agent) {
			include(admission.Record)
		}
	}
	for _, subject := range slices.Sorted(maps.Keys(self.rates)) {
		latest, _ := last(self.rates[subject])
		include(latest.Record)
	}
	return records
}
