package store

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"
)

// The bytes of a record, integers big-endian:
//
//	header     version(1) key(32) mesh(32) bodyHash(32) unixNanos(8) visibility(1)
//	           length(1) kind  length(1) author  count(2) follows(32 each)
//	signature  Ed25519 over the id (64)
//	body       salt(16) length(1) caller  content
//
// The id is the SHA-256 of idDomain and the header, and bodyHash is the SHA-256
// of the body. An erased record ends after its signature. These bytes are signed
// and relayed for ever, so a change of layout needs a new version number.
const (
	recordVersion = 1
	idDomain      = "meshbridge record\x00"
	saltSize      = 16

	// MaxBody is the most content that one record may hold, in bytes.
	MaxBody = 4 << 20
	// MaxFollows is the most records that one record may follow.
	MaxFollows = 1024
)

var errMalformed = errors.New("record is cut short or malformed")

// A Header is the part of a record that survives erasure. It says nothing of
// what the record is about.
type Header struct {
	Kind       string
	Author     string
	Key        ed25519.PublicKey
	Visibility Visibility
	Mesh       ID
	Time       time.Time
	Follows    []ID
}

// A Record is one signed statement. Treat it as read-only.
type Record struct {
	Header
	ID ID
	// Seq is the record's position in this store; other stores number it differently.
	Seq uint64
	// Caller names who asked the author to make the record.
	Caller string
	Body   []byte
	Erased bool

	raw      []byte
	bodyAt   int
	bodyHash [sha256.Size]byte
	// sign fills in raw's signature, once. It is nil if raw came with one.
	sign func()
}

// Seal makes a record. sign must sign with the private half of h.Key. It is
// called once, on any goroutine, by the time the record's bytes are needed: the
// id does not depend on it, so a large batch can be signed on every core.
func Seal(h Header, caller string, content []byte, sign func(message []byte) []byte) (*Record, error) {
	if max(len(h.Kind), len(h.Author), len(caller)) > math.MaxUint8 || len(h.Follows) > MaxFollows {
		return nil, errMalformed
	}
	body := make([]byte, saltSize, saltSize+1+len(caller)+len(content))
	rand.Read(body)
	body = append(appendShort(body, caller), content...)
	bodyHash := sha256.Sum256(body)

	raw := make([]byte, 0, 256+len(h.Follows)*len(ID{})+len(body))
	raw = append(raw, recordVersion)
	raw = append(raw, h.Key...)
	raw = append(raw, h.Mesh[:]...)
	raw = append(raw, bodyHash[:]...)
	raw = binary.BigEndian.AppendUint64(raw, uint64(h.Time.UnixNano()))
	raw = append(raw, byte(h.Visibility))
	raw = appendShort(appendShort(raw, h.Kind), h.Author)
	raw = binary.BigEndian.AppendUint16(raw, uint16(len(h.Follows)))
	for _, id := range h.Follows {
		raw = append(raw, id[:]...)
	}
	raw = append(raw, make([]byte, ed25519.SignatureSize)...)
	r, err := decode(append(raw, body...))
	if err != nil {
		return nil, err
	}
	id, signature := r.ID, r.signature()
	r.sign = sync.OnceFunc(func() { copy(signature, sign(id[:])) })
	return r, nil
}

func (r *Record) checkBody() error {
	if !r.Erased && sha256.Sum256(r.raw[r.bodyAt:]) != r.bodyHash {
		return fmt.Errorf("record %s: the body is not the one that was signed", r.ID)
	}
	return nil
}

// decodeWhole makes every check but the signature's, which costs far more.
func decodeWhole(raw []byte) (*Record, error) {
	r, err := decode(raw)
	if err != nil {
		return nil, err
	}
	return r, r.checkBody()
}

// PeekID returns the id of a record's bytes without checking its body or signature.
func PeekID(raw []byte) (ID, error) {
	r, err := decode(raw)
	if err != nil {
		return ID{}, err
	}
	return r.ID, nil
}

// Bytes returns the record exactly as its author made it, less an erased body.
func (r *Record) Bytes() []byte {
	if r.sign != nil {
		r.sign()
	}
	return r.raw
}

// WithoutBody returns the record as erasure leaves it.
func (r *Record) WithoutBody() *Record {
	return &Record{Header: r.Header, ID: r.ID, Seq: r.Seq, Erased: true, raw: r.Bytes()[:r.bodyAt], bodyAt: r.bodyAt}
}

func decode(raw []byte) (*Record, error) {
	if len(raw) == 0 || raw[0] == 0 {
		return nil, errMalformed
	} else if raw[0] > recordVersion {
		return nil, NewerFormat("the record", "record", int(raw[0]), recordVersion)
	}
	in := fieldReader{rest: raw}
	in.take(1)
	r := &Record{raw: raw}
	r.Key = in.take(ed25519.PublicKeySize)
	r.Mesh = ID(in.take(len(ID{})))
	r.bodyHash = [sha256.Size]byte(in.take(sha256.Size))
	r.Time = time.Unix(0, int64(binary.BigEndian.Uint64(in.take(8)))).UTC()
	r.Visibility = Visibility(in.take(1)[0])
	r.Kind, r.Author = in.short(), in.short()
	follows := int(binary.BigEndian.Uint16(in.take(2)))
	if follows > MaxFollows {
		return nil, errMalformed
	}
	for range follows {
		r.Follows = append(r.Follows, ID(in.take(len(ID{}))))
	}
	r.ID = headerID(raw[:len(raw)-len(in.rest)])
	in.take(ed25519.SignatureSize)
	r.bodyAt = len(raw) - len(in.rest)
	if r.Erased = len(in.rest) == 0; !r.Erased {
		in.take(saltSize)
		r.Caller = in.short()
		r.Body = in.rest
	}
	if in.cutShort || r.Kind == "" || r.Author == "" || r.Visibility < Private || r.Visibility > Public {
		return nil, errMalformed
	}
	if len(r.Body) > MaxBody {
		return nil, fmt.Errorf("record holds %d bytes; the limit is %d", len(r.Body), MaxBody)
	}
	return r, nil
}

func headerID(header []byte) ID {
	var buffer [256]byte
	return sha256.Sum256(append(append(buffer[:0], idDomain...), header...))
}

func appendShort(raw []byte, text string) []byte {
	return append(append(raw, byte(len(text))), text...)
}

// fieldReader hands out zeros once the input runs out, so that decode checks only once.
type fieldReader struct {
	rest     []byte
	cutShort bool
}

func (f *fieldReader) take(n int) []byte {
	if len(f.rest) < n {
		f.cutShort = true
		return make([]byte, n)
	}
	field := f.rest[:n:n]
	f.rest = f.rest[n:]
	return field
}

func (f *fieldReader) short() string { return string(f.take(int(f.take(1)[0]))) }
