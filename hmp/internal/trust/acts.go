package trust

import (
	"maps"
	"math"
	"slices"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// Admit makes an agent a member, or a member again. departures are the agent's
// own word on when it left, which may not have arrived here yet.
func Admit(tx *ledger.Tx, did string, departures []store.ID) error {
	s := Of(tx)
	if s.Remains(did, departures) {
		return nil
	}
	ended := s.unanswered(did, departures)
	for _, expulsion := range s.known(did).expulsions {
		ended = append(ended, expulsion.Record)
	}
	if _, err := Admissions.Write(tx, Admission{Agent: did}, store.Mesh, ended...); err != nil {
		return err
	}
	if !Of(tx).Member(did) {
		return fault.New(fault.Forbidden, "this agent can't admit %s: it is not a member itself, or a more senior member expelled that one", did)
	}
	return nil
}

// Remains reports whether an agent is a member even by its own word on when it left.
func (s *Society) Remains(did string, departures []store.ID) bool {
	return s.Member(did) && len(s.unanswered(did, departures)) == 0
}

func (s *Society) unanswered(did string, departures []store.ID) (records []*store.Record) {
	for _, id := range slices.Concat(departures, s.Departures(did)) {
		if departure := (&store.Record{ID: id, Header: store.Header{Visibility: store.Mesh}}); !s.known(did).readmittedAfter(departure, math.MaxInt) {
			records = append(records, departure)
		}
	}
	return records
}

// Rate records how far this agent trusts another. Lowering a rating through
// CloseGate keeps the corrections that the other has made so far.
func Rate(tx *ledger.Tx, did string, value float64) error {
	s := Of(tx)
	earlier := s.known(tx.Self()).rates[did]
	latest, rated := last(earlier)
	if rated && latest.Says.Value == value {
		return nil
	}
	rating := Rating{Agent: did, Value: value}
	if value < CloseGate {
		all := tx.Unfiltered()
		for retirement := range ledger.Retirements.Find(all, ledger.Retirements.All()) {
			own := func(target *store.Record) bool { return target.Author == tx.Self() }
			if retirement.Author == did && s.MayRetire(retirement.Record, tx.Self()) && slices.ContainsFunc(all.GetAll(retirement.Says.Targets), own) {
				rating.Honours = append(rating.Honours, retirement.ID)
			}
		}
	}
	_, err := Ratings.Write(tx, rating, store.Mesh, ledger.Heads(earlier, store.Mesh)...)
	return err
}

// expel ends the membership of an agent and, unless it is this agent's own
// sibling, of its whole home, which could otherwise just use another name.
func expel(tx *ledger.Tx, did, reason string) ([]string, error) {
	const honouredPerRecord = 20_000
	s := Of(tx)
	if s.known(did).depth <= s.known(tx.Self()).depth || !s.Member(tx.Self()) {
		return nil, fault.At(fault.Forbidden, "agent", "only a member nearer to the mesh's founder can expel it, such as the one that invited it; trust_restrict blocks it for you alone")
	}
	honours := map[string][]store.ID{did: nil}
	for _, other := range s.Admitted() {
		if s.SameHome(did, other) && !s.SameHome(did, tx.Self()) && s.Status(other) != Expelled {
			honours[other] = nil
		}
	}
	for r := range tx.Raw().Since(0) {
		if _, expelled := honours[r.Author]; expelled && !r.Erased && s.Honours(r) {
			honours[r.Author] = append(honours[r.Author], r.ID)
		}
	}
	expelled := slices.Sorted(maps.Keys(honours))
	for _, agent := range expelled {
		// At least one record, even for an agent that has written nothing.
		for ids, first := honours[agent], true; first || len(ids) > 0; first = false {
			part := ids[:min(len(ids), honouredPerRecord)]
			if _, err := Expulsions.Write(tx, Expulsion{Agent: agent, Honours: part, Reason: reason}, store.Mesh); err != nil {
				return nil, err
			}
			ids = ids[len(part):]
		}
	}
	return expelled, nil
}
