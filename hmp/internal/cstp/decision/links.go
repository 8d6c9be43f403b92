package decision

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// RelatesTo is the type of the links that "related" and "related_to" imply.
const RelatesTo = "relates_to"

func fromKey(id string) store.Key { return store.Key{Space: "decision from", Name: id} }
func toKey(id string) store.Key   { return store.Key{Space: "decision to", Name: id} }

// A Link joins two decisions by their ids, which need not exist.
type Link struct {
	// Fields are those of LinkShape.
	Fields Fields `json:"fields"`
}

// Ends identify a link: two decisions have at most one of each type.
type Ends struct{ Source, Target, Type string }

// Ends returns what identifies the link.
func (l Link) Ends() Ends {
	return Ends{l.Fields.Text("source_id"), l.Fields.Text("target_id"), l.Fields.Text("edge_type")}
}

// Compare orders links by source, target and type.
func (e Ends) Compare(other Ends) int {
	return cmp.Or(strings.Compare(e.Source, other.Source), strings.Compare(e.Target, other.Target), strings.Compare(e.Type, other.Type))
}

// Weight returns the link's weight, which is 1 unless it says otherwise.
func (l Link) Weight() float64 { return cmp.Or(l.Fields.Get("weight").Num, 1) }

// Check implements ledger.Body.
func (l Link) Check(*store.Header) error {
	if flaw := LinkShape(gjson.ParseBytes(l.Fields.JSON())); flaw != nil {
		return errors.New("link" + flaw.Path + " " + flaw.Cause)
	}
	return nil
}

// Keys implements ledger.Keyed.
func (l Link) Keys() []store.Key {
	ends := l.Ends()
	return []store.Key{fromKey(ends.Source), toKey(ends.Target), endsKey(ends)}
}

func endsKey(e Ends) store.Key {
	return store.Key{Space: "decision link", Name: e.Source + " " + e.Target + " " + e.Type}
}

// standingLinks returns one link for each Ends under a key: this agent's
// before another's, and then the oldest that has not been replaced.
func standingLinks(tx *ledger.Tx, key store.Key) []ledger.Statement[Link] {
	standing := map[Ends]ledger.Statement[Link]{}
	for s := range Links.Live(tx, key) {
		ends := s.Says.Ends()
		if earlier, seen := standing[ends]; !seen || (s.Author == tx.Self() && earlier.Author != tx.Self()) {
			standing[ends] = s
		}
	}
	links := make([]ledger.Statement[Link], 0, len(standing))
	for _, ends := range slices.SortedFunc(maps.Keys(standing), Ends.Compare) {
		links = append(links, standing[ends])
	}
	return links
}

// AllLinks returns every link that was made explicitly.
func AllLinks(tx *ledger.Tx) []ledger.Statement[Link] { return standingLinks(tx, Links.All()) }

// FindLink returns the explicit link with those ends.
func FindLink(tx *ledger.Tx, ends Ends) (ledger.Statement[Link], bool) {
	if links := standingLinks(tx, endsKey(ends)); len(links) > 0 {
		return links[0], true
	}
	return ledger.Statement[Link]{}, false
}

// WriteLink stores a link in place of any with the same ends that the caller may change.
func WriteLink(tx *ledger.Tx, link Link, level store.Visibility) (*store.Record, error) {
	var outdated []*store.Record
	for s := range Links.Live(tx, endsKey(link.Ends())) {
		if s.Author == tx.Self() && tx.MayChange(s.Record) {
			outdated = append(outdated, s.Record)
		}
	}
	written, err := Links.Write(tx, link, level, outdated...)
	if err == nil {
		_, err = tx.Retire(outdated, []*store.Record{written.Record}, "")
	}
	return written.Record, err
}

// RelatedIDs returns, once each, the ids in "related" and then in "related_to".
func RelatedIDs(f Fields) []string {
	ids := f.Texts("related")
	for _, entry := range f.Get("related_to").Array() {
		ids = append(ids, entry.Get("id").Str)
	}
	return Distinct(ids)
}

// Distinct drops repeats from a list, in place.
func Distinct(texts []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(texts, func(text string) bool {
		repeat := seen[text]
		seen[text] = true
		return repeat
	})
}

// Outgoing returns the links from an id, explicit and implied.
func Outgoing(tx *ledger.Tx, id string) []Link {
	var implied []Link
	if d, ok := Find(tx, id); ok {
		implied = slices.DeleteFunc(d.impliedLinks(), func(l Link) bool {
			_, exists := Find(tx, l.Ends().Target)
			return !exists
		})
	}
	return mergeLinks(standingLinks(tx, fromKey(id)), implied)
}

// Incoming returns the links to an id, explicit and implied.
func Incoming(tx *ledger.Tx, id string) []Link {
	var implied []Link
	if _, exists := Find(tx, id); exists {
		for s := range Versions.Find(tx, mentionKey(id)) {
			if d, ok := standing(tx, s); ok {
				implied = append(implied, slices.DeleteFunc(d.impliedLinks(), func(l Link) bool { return l.Ends().Target != id })...)
			}
		}
	}
	return mergeLinks(standingLinks(tx, toKey(id)), implied)
}

// mergeLinks adds the implied links that say something new. A bare id in
// "related" says nothing that any explicit link does not.
func mergeLinks(explicit []ledger.Statement[Link], implied []Link) []Link {
	var links []Link
	taken := map[Ends]bool{}
	for _, s := range explicit {
		ends := s.Says.Ends()
		links, taken[ends], taken[Ends{ends.Source, ends.Target, ""}] = append(links, s.Says), true, true
	}
	for _, link := range implied {
		ends := link.Ends()
		if !link.Fields.Has("weight") {
			ends.Type = ""
		}
		if !taken[ends] {
			links = append(links, link)
		}
	}
	return links
}

func (d Decision) impliedLinks() []Link {
	f := d.Version.Says.Fields
	distances := map[string]float64{}
	for _, entry := range f.Get("related_to").Array() {
		distances[entry.Get("id").Str] = entry.Get("distance").Num
	}
	var links []Link
	for _, target := range RelatedIDs(f) {
		link := FieldsOf(map[string]string{
			"source_id": d.ID, "target_id": target, "edge_type": RelatesTo, "created_at": Stamp(d.Version.Says.created()), "created_by": "auto-link",
		})
		if distance, measured := distances[target]; measured {
			link.Set("weight", math.Round(min(1, max(0.01, 1-distance))*1000)/1000)
		}
		links = append(links, Link{link})
	}
	return links
}

// LinkLevel returns how visible a link is to be: no more than either decision,
// and private by default if either is unknown. It also counts the known ones.
func LinkLevel(tx *ledger.Tx, ends Ends, asked store.Visibility) (level store.Visibility, known int) {
	level = cmp.Or(asked, alongside(tx, store.Public))
	for _, id := range []string{ends.Source, ends.Target} {
		if d, found := Find(tx, id); found {
			level, known = min(level, d.Version.Visibility), known+1
		} else {
			level = min(level, tx.KeepLevel(asked, ""))
		}
	}
	return level, known
}
