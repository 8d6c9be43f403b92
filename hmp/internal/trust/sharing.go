package trust

import (
	"slices"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// MayErase implements ledger.Society. An expelled device, such as a stolen one,
// can no longer erase for the others.
func (s *Society) MayErase(tombstone *store.Record, author string) bool {
	then := s.judging(tombstone)
	return (s.everLinked(tombstone.Author, author) || then.everLinked(tombstone.Author, author)) && then.HonoursID(tombstone.Author, tombstone.ID)
}

// MayRetire implements ledger.Society.
func (s *Society) MayRetire(retirement *store.Record, author string) bool {
	then := s.judging(retirement)
	rating, _ := last(then.known(author).rates[retirement.Author])
	return s.everLinked(retirement.Author, author) || then.everLinked(retirement.Author, author) ||
		rating.Says.Value >= CloseGate || slices.Contains(rating.Says.Honours, retirement.ID)
}

// Rating returns one agent's own rating of another, if it has given one.
func (s *Society) Rating(by, of string) (float64, bool) {
	rating, ok := last(s.known(by).rates[of])
	return rating.Says.Value, ok
}

// A Class is all of a record's header that decides who may hold it.
type Class struct {
	Author     string
	Key        string
	Mesh       store.ID
	Visibility store.Visibility
	Tombstone  bool
	Retirement bool
	// Lasting records are honoured whatever becomes of their author.
	Lasting bool
}

// ClassOf returns a record's class.
func ClassOf(r *store.Record) Class {
	return Class{
		Author: r.Author, Key: string(r.Key), Mesh: r.Mesh, Visibility: r.Visibility,
		Tombstone: r.Kind == ledger.Tombstones.Name(), Retirement: r.Kind == ledger.Retirements.Name(), Lasting: outlastsExpulsion(r),
	}
}

// Keeps reports whether a record has outlasted any expulsion and revocation, and so is still passed on.
func (s *Society) Keeps(class Class, id store.ID) bool {
	return (class.Lasting || s.HonoursID(class.Author, id)) && !s.keys.VoidsID(class.Author, class.Key, id)
}

// KeepsAll reports whether Keeps is true of every record of a class.
func (s *Society) KeepsAll(class Class) bool {
	return (class.Lasting || s.known(class.Author).honours == nil) && !s.keys.Revoked(class.Author, []byte(class.Key))
}

// Shares reports whether records of a class pass between two members. Both
// work it out from records that both hold, so they agree on what to compare.
func (s *Society) Shares(class Class, one, other string) bool {
	if !s.known(class.Author).admitted {
		return false
	}
	// A tombstone has to reach whoever was ever sent the record.
	devices := s.Linked(one, other) || (class.Tombstone && s.everLinked(one, other))
	if class.Visibility == store.Public || (devices && s.everLinked(one, class.Author)) {
		return true
	}
	if class.Mesh != s.mesh || class.Visibility != store.Trusted {
		return class.Mesh == s.mesh && class.Visibility == store.Mesh
	}
	return s.passesTrusted(class, one, other) || s.passesTrusted(class, other, one)
}

// passesTrusted lets a trusted record go from its author to those that it rates
// highly. A device's corrections go by way of the devices that they correct.
func (s *Society) passesTrusted(class Class, from, to string) bool {
	ratings := s.known(from).rates[to]
	if !class.Tombstone { // which has to reach whoever was ever sent the record
		ratings = ratings[max(len(ratings)-1, 0):]
	}
	speaksFor := class.Author == from || ((class.Tombstone || class.Retirement) && s.everLinked(class.Author, from))
	return speaksFor && slices.ContainsFunc(ratings, func(r ledger.Statement[Rating]) bool { return r.Says.Value >= CloseGate })
}

// Confides implements ledger.Society.
func (s *Society) Confides(did string) bool {
	return s.Member(did) && (s.Linked(s.self, did) || s.Level(did) == store.Trusted)
}

// Accepts implements ledger.Society.
func (s *Society) Accepts(r *store.Record, from string) bool {
	return s.keys.Speaks(r) && s.Shares(ClassOf(r), s.self, from) && (r.Author == s.self || s.Honours(r))
}

// Level returns the most private level at which a peer's queries are answered.
func (s *Society) Level(peer string) store.Visibility {
	if !s.Member(peer) {
		return store.Public
	}
	if rating, _ := s.Rating(s.self, peer); rating >= CloseGate {
		return store.Trusted
	}
	return store.Mesh
}
