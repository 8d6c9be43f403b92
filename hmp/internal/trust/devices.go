package trust

import (
	"slices"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// owners gives, for each linked device, the one that stands for its group.
type owners map[string]string

func (o owners) join(one, other string) bool {
	return one == other || (o[one] != "" && o[one] == o[other])
}

func (s *Society) linkDevices() {
	s.formerOwners = s.group(func(ledger.Statement[DeviceLink]) bool { return true })
	s.owners = s.group(s.stands)
}

// group joins the agents that have each named the other, directly or through a third.
func (s *Society) group(counts func(ledger.Statement[DeviceLink]) bool) owners {
	found := owners{}
	names := func(from *agent, did string) bool {
		return slices.ContainsFunc(honoured(from, from.links), func(link ledger.Statement[DeviceLink]) bool { return link.Says.Agent == did && counts(link) })
	}
	var spread func(from *agent, owner string)
	spread = func(from *agent, owner string) {
		for _, link := range from.links {
			if other := s.known(link.Says.Agent); other.admitted && found[other.did] == "" && names(from, other.did) && names(other, from.did) {
				found[from.did], found[other.did] = owner, owner
				spread(other, owner)
			}
		}
	}
	for _, did := range s.Admitted() {
		if found[did] == "" {
			spread(s.agents[did], did)
		}
	}
	return found
}

// stands is false of a link from before either end came back to the mesh, perhaps in other hands.
func (s *Society) stands(link ledger.Statement[DeviceLink]) bool {
	for _, end := range []*agent{s.known(link.Author), s.known(link.Says.Agent)} {
		for _, absence := range end.absences {
			returned, renewed := false, false
			for _, admission := range end.admissions {
				if slices.Contains(admission.Follows, absence) {
					returned, renewed = true, renewed || slices.Contains(link.Follows, admission.ID)
				}
			}
			if returned && !renewed {
				return false
			}
		}
	}
	return true
}

// Linked reports whether two agents are one person's devices.
func (s *Society) Linked(one, other string) bool { return s.owners.join(one, other) }

// everLinked is for what must keep its effect when a link lapses, such as a device's corrections.
func (s *Society) everLinked(one, other string) bool { return s.formerOwners.join(one, other) }

// Devices implements ledger.Society.
func (s *Society) Devices() int {
	count := 0
	for did, owner := range s.formerOwners {
		if did != owner {
			count++
		}
	}
	return count
}

// LinkDevice says that another agent is the same person's.
func LinkDevice(tx *ledger.Tx, did string) error {
	s := Of(tx)
	var returns []*store.Record
	for _, admission := range slices.Concat(s.known(tx.Self()).admissions, s.known(did).admissions) {
		if len(admission.Follows) > 0 {
			returns = append(returns, admission.Record)
		}
	}
	for _, link := range s.known(tx.Self()).links {
		if link.Says.Agent == did && !slices.ContainsFunc(returns, func(r *store.Record) bool { return !slices.Contains(link.Follows, r.ID) }) {
			return nil
		}
	}
	_, err := DeviceLinks.Write(tx, DeviceLink{Agent: did}, store.Mesh, returns...)
	return err
}
