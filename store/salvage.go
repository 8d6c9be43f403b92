package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/cockroachdb/pebble/v2"
)

// DamagedDir, inside a store's folder, is the place for files that a repair has
// set aside. Any erasure removes it, since they may hold the text.
const DamagedDir = "damaged"

// ErrDamaged is wrapped by errors that a repair can deal with.
var ErrDamaged = errors.New(`the store is damaged, so run "meshbridge repair"`)

// firstLine leaves off the details that Pebble appends for its own use.
func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return fmt.Sprintf("%.300s", line)
}

// A Salvage says what was saved of a store.
type Salvage struct {
	Kept int `json:"kept"`
	// Lost counts the records that were damaged or missing.
	Lost int `json:"lost"`
	// Unreadable names the files that could not be read in full. What they held may be lost without trace.
	Unreadable []string `json:"unreadable,omitempty"`
	// Erasing means that an erasure was unfinished. The new store's first Open
	// finishes it, but the old files may hold the text, and are not to be kept.
	Erasing bool `json:"erasing,omitempty"`
}

type salvager struct {
	Salvage
	*builder
	ids    map[uint64]ID   // by position, from the old index
	erased map[uint64]bool // for each position that has been found
}

// Rescue makes a new store in the folder to, from whatever is sound in the
// folder from, which it does not change. Records keep their positions. The
// caller holds the old store's Lock.
func Rescue(ctx context.Context, from, to string, options Options) (Salvage, error) {
	options = options.withDefaults()
	if err := CheckFormat(options.FS, from); err != nil {
		return Salvage{}, err
	}
	s := &salvager{ids: map[uint64]ID{}, erased: map[uint64]bool{}}
	err := build(to, options, func(b *builder) error {
		s.builder = b
		locals, err := s.readThroughPebble(ctx, from, options)
		if errors.Is(err, ErrNewer) || errors.Is(err, fs.ErrPermission) || ctx.Err() != nil {
			return err
		} else if err != nil {
			s.Unreadable = append(s.Unreadable, firstLine(err))
			if locals, err = s.readFiles(ctx, from, options); err != nil {
				return err
			}
		}
		if plan := locals[string(scrubKey)]; plan != nil {
			delete(locals, string(scrubKey))
			if s.Erasing, err = true, b.set(scrubKey, plan); err != nil {
				return err
			}
		}
		// Without the secret, no local value can be found by its name.
		if locals[string(secretKey)] != nil {
			for key, value := range locals {
				if err := b.put([]byte(key), value); err != nil {
					return err
				}
			}
		}
		return b.finish(ctx, s.mend)
	})
	if s.builder != nil {
		s.Kept = int(s.last) - s.Lost
	}
	return s.Salvage, err
}

func (s *salvager) mend(seq uint64, _ error) (*Record, error) {
	s.Lost++
	if id, known := s.ids[seq]; known {
		return newGap(id)
	}
	return newGap()
}

func isLocal(key []byte) bool {
	return bytes.HasPrefix(key, []byte{localPrefix}) || bytes.Equal(key, secretKey) || bytes.Equal(key, scrubKey)
}

func (s *salvager) readThroughPebble(ctx context.Context, dir string, options Options) (map[string][]byte, error) {
	settings := pebbleOptions(options.FS, options)
	settings.ReadOnly = true
	db, err := pebble.Open(dir, settings)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	locals := map[string][]byte{}
	// The index comes too, so that damage there is reported.
	for _, prefix := range []byte{idPrefix, localPrefix, secretKey[0], recordPrefix, indexPrefix} {
		err := each(ctx, db, prefix, func(key, value []byte) error {
			if isLocal(key) {
				locals[string(key)] = bytes.Clone(value)
			}
			return s.take(key, value)
		})
		if err != nil {
			return nil, err
		}
	}
	return locals, nil
}

// take keeps a record, or notes an id. A position's only change is erasure, so they may come in any order.
func (s *salvager) take(key, value []byte) error {
	if len(key) == len(idKey(ID{})) && key[0] == idPrefix && len(value) == 8 {
		seq := trailingSeq(value)
		s.ids[seq] = ID(key[1:])
		if seq < 1<<27 { // no store is so large, and every position below the last is filled
			s.last = max(s.last, seq)
		}
		return nil
	}
	if len(key) != len(recordKey(0)) || key[0] != recordPrefix {
		return nil
	}
	seq := trailingSeq(key)
	s.last = max(s.last, seq)
	r, fault := decodeWhole(value)
	if erased, found := s.erased[seq]; fault == nil && (!found || r.Erased && !erased) {
		s.erased[seq] = r.Erased
		return s.put(key, value)
	}
	return nil
}
