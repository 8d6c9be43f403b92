package store

import (
	"crypto/sha256"
	"encoding/binary"
	"hash/crc32"

	"github.com/cockroachdb/pebble/v2"
)

// Pebble's keys. None holds user text: names are hashed with the store's secret.
//
//	i id(32)                    -> seq
//	l space 0x00 hash(16)       -> local state, which is never shared
//	m name                      -> facts about the store itself
//	r seq(8)                    -> the record's bytes
//	x hash(16) order(8) seq(8)  -> nothing; an index entry. Key.Near sets the first 4 bytes of the hash
const (
	idPrefix     = 'i'
	localPrefix  = 'l'
	recordPrefix = 'r'
	indexPrefix  = 'x'

	nameHashSize    = 16
	indexPrefixSize = 1 + nameHashSize
)

var (
	formatKey       = []byte("mformat")
	secretKey       = []byte("msecret")
	indexVersionKey = []byte("mindex")
	scrubKey        = []byte("mscrub")
)

// comparer makes an index entry's name its prefix, so that Bloom filters can
// answer the commonest question: "is there anything under this name?"
var comparer = func() *pebble.Comparer {
	c := *pebble.DefaultComparer
	c.Name = "meshbridge.v1"
	c.Split = func(key []byte) int {
		if len(key) > indexPrefixSize && key[0] == indexPrefix {
			return indexPrefixSize
		}
		return len(key)
	}
	return &c
}()

// A Key is a name under which records are indexed.
type Key struct {
	Space, Name string
	// Near, if set, keeps the key on disk beside the others that are near the same
	// thing, so that one read fetches them all. It is part of the key.
	Near string
	// Order sorts the records under one name; equal orders keep arrival order.
	Order int64
}

// At returns the key with its Order set.
func (k Key) At(order int64) Key {
	k.Order = order
	return k
}

func idKey(id ID) []byte { return append([]byte{idPrefix}, id[:]...) }

func recordKey(seq uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{recordPrefix}, seq)
}

func trailingSeq(key []byte) uint64 { return binary.BigEndian.Uint64(key[len(key)-8:]) }

func (s *Store) appendNameHash(key []byte, space, name string) []byte {
	var buffer [192]byte
	input := append(append(buffer[:0], s.secret...), space...)
	sum := sha256.Sum256(append(append(input, 0), name...))
	return append(key, sum[:nameHashSize]...)
}

func (s *Store) indexName(k Key) []byte {
	name := s.appendNameHash(append(make([]byte, 0, indexPrefixSize+16), indexPrefix), k.Space, k.Name)
	if k.Near != "" {
		binary.BigEndian.PutUint32(name[1:], crc32.Update(crc32.ChecksumIEEE(s.secret), crc32.IEEETable, []byte(k.Near)))
	}
	return name
}

func (s *Store) indexKey(k Key, seq uint64) []byte {
	// Flipping the sign bit sorts negative orders first.
	key := binary.BigEndian.AppendUint64(s.indexName(k), uint64(k.Order)^(1<<63))
	return binary.BigEndian.AppendUint64(key, seq)
}

func (s *Store) localKey(space, name string) []byte {
	start, _ := localBounds(space)
	return s.appendNameHash(start, space, name)
}

func localBounds(space string) (start, end []byte) {
	prefix := string(localPrefix) + space
	return []byte(prefix + "\x00"), []byte(prefix + "\x01")
}

func prefixBounds(prefix byte) *pebble.IterOptions {
	return &pebble.IterOptions{LowerBound: []byte{prefix}, UpperBound: []byte{prefix + 1}}
}
