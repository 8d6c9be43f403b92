package boards

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/graph"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/internal/wiring"
	"github.com/meshbridge/meshbridge/store"
)

// mostNamed keeps each list of a result short.
const mostNamed = 100

type eraseInput struct {
	Indexes []uint32 `json:"indexes,omitempty" jsonschema:"maxItems=1000,minimum=0,maximum=4294967295" jsonschema_description:"Posts, which take their objects along."`
	Objects []string `json:"objects,omitempty" jsonschema:"maxItems=1000" jsonschema_description:"The ids of objects that no post links to."`
}

type eraseResult struct {
	Erased     int        `json:"erased" jsonschema_description:"How many posts."`
	SharedWith []uint32   `json:"shared_with" jsonschema_description:"Other posts with the same payload, which stays until they are erased too. At most 100."`
	Entries    []store.ID `json:"entries" jsonschema_description:"Diary entries that keep the posts; record_erase removes those. At most 100."`
}

func erasing(port wiring.Boards) func(*op.Call, eraseInput) (eraseResult, error) {
	return func(call *op.Call, in eraseInput) (result eraseResult, err error) {
		indexes := slices.Compact(slices.Sorted(slices.Values(in.Indexes)))
		switch {
		case !call.Caller.Reads(store.Mesh):
			return result, errPublicOnly
		case !call.Caller.Person:
			return result, fault.Ask(fmt.Sprintf("This destroys for good the posts %v and the objects %.64q on this node's blackboard.", indexes, in.Objects),
				"erasing destroys posts for good, so a person must agree to it; use the meshbridge command")
		case len(indexes)+len(in.Objects) == 0:
			return result, fault.Field("indexes", "is missing; give the posts to erase, or objects")
		case port == nil || port.Kept() == nil:
			return result, fault.New(fault.NotFound, "this agent has no blackboard of its own open, and only its owner can erase on another")
		}
		sharers, err := port.Kept().Erase(indexes, in.Objects)
		if err != nil {
			return result, err
		}
		result.Erased, result.SharedWith = len(indexes), sharers[:min(len(sharers), mostNamed)]
		return result, call.Update(func(tx *ledger.Tx) error {
			tx.ForgetQuotes() // an A2A task may have read the posts
			result.Entries = entriesOf(tx, indexes)
			return nil
		})
	}
}

// entriesOf finds the diary entries that keep some posts of the node's own board.
func entriesOf(tx *ledger.Tx, indexes []uint32) (ids []store.ID) {
	for s := range graph.Entries.Find(tx, ledger.Diary(threadOf(wiring.OwnBoard))) {
		number, _, _ := strings.Cut(strings.TrimPrefix(s.Says.OutsideID, outsidePrefix(wiring.OwnBoard)), "/")
		index, err := strconv.ParseUint(number, 10, 32)
		if _, listed := slices.BinarySearch(indexes, uint32(index)); err == nil && listed && s.Author == tx.Self() && len(ids) < mostNamed {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

func threadOf(board string) string      { return "blackboard " + board }
func outsidePrefix(board string) string { return "blackboard:" + board + "/" }
