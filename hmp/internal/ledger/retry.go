package ledger

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
)

// CacheSpace opens the names of the local spaces that may quote records, and that any erasure empties.
const CacheSpace = "cache "

// A retry key is kept for the rest of its day and all of the next. Each day has
// its own spaces, so that expiry is one range deletion. Results are kept apart
// from the keys because they can quote records, and so must go at an erasure.
// The request's digest goes with them, since it would confirm a guess at the text.
const (
	retryPeriod  = 24 * time.Hour
	keysSpace    = "retry key "
	resultsSpace = CacheSpace + "retry result "
)

func (tx *Tx) retryDays() [2]string {
	today := tx.Now.Unix() / int64(retryPeriod.Seconds())
	return [2]string{strconv.FormatInt(today, 10), strconv.FormatInt(today-1, 10)}
}

// Once runs write unless this caller has used the key before, in which case it
// returns the earlier result. The key commits with write's records, so a write
// is applied exactly once however often it is sent. request identifies what
// the key was first used for.
func (tx *Tx) Once(key string, request []byte, write func() ([]byte, error)) ([]byte, error) {
	name := tx.Caller.Name + "\x00" + key
	digest := sha256.Sum256(request)
	days := tx.retryDays()
	kept := tx.keptDays()
	for _, day := range days {
		if !slices.Contains(kept, day) {
			continue
		}
		if tx.records.Local(keysSpace+day, name) == nil {
			continue
		}
		first := tx.records.Local(resultsSpace+day, name)
		if first == nil {
			return nil, fault.New(fault.Conflict, "a request with this retry key was applied already, and a later erasure dropped its result; do not send it again")
		}
		if result, same := bytes.CutPrefix(first, digest[:]); same {
			return result, nil
		}
		return nil, fault.New(fault.Conflict, "this retry key was used for a different request; give each request its own key")
	}
	result, err := write()
	if err != nil {
		return nil, err
	}
	tx.expireRetries(days)
	tx.records.SetLocal(keysSpace+days[0], name, []byte{1})
	tx.records.SetLocal(resultsSpace+days[0], name, append(digest[:], result...))
	return result, nil
}

// keptDays lists the days that have spaces, whatever the clock has done since.
func (tx *Tx) keptDays() []string {
	return strings.Fields(string(tx.records.Local(nodeSpace, "retry days")))
}

func (tx *Tx) expireRetries(days [2]string) {
	kept := tx.keptDays()
	if len(kept) > 0 && kept[0] == days[0] {
		return
	}
	still := []string{days[0]}
	for _, day := range kept {
		if day == days[1] {
			still = append(still, day)
		} else if day != days[0] {
			tx.records.DropLocals(keysSpace + day)
			tx.records.DropLocals(resultsSpace + day)
		}
	}
	tx.records.SetLocal(nodeSpace, "retry days", []byte(strings.Join(still, " ")))
}

// forgetResults drops the results kept here, and lets caches elsewhere know to drop theirs.
func (tx *Tx) forgetResults() {
	tx.records.EraseLocals(CacheSpace)
	tx.records.SetLocal(nodeSpace, "erasures", binary.AppendUvarint(nil, tx.Erasures()+1))
}

// Erasures rises with each erasure. A result from before a rise may quote erased text.
func (tx *Tx) Erasures() uint64 {
	count, _ := binary.Uvarint(tx.records.Local(nodeSpace, "erasures"))
	return count
}
