package hmp

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/cogsync"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// FuzzRecord signs what it is given, or no change would get past the signature.
func FuzzRecord(f *testing.F) {
	for _, r := range recordsOf(f, furnishedNode(f)) {
		f.Add(r.Bytes(), r.Kind, r.Caller, r.Body, r.Time.UnixNano())
		f.Add(r.WithoutBody().Bytes(), r.Kind, "", []byte{}, int64(-1))
	}
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	f.Fuzz(func(t *testing.T, raw []byte, kind, caller string, body []byte, nanos int64) {
		peeked, peekErr := store.PeekID(raw)
		if r, err := store.Parse(raw); err == nil && (peekErr != nil || peeked != r.ID || !bytes.Equal(r.Bytes(), raw)) {
			t.Errorf("a record was read as %s, peeked at as %s (%v), or changed", r.ID, peeked, peekErr)
		}
		header := store.Header{Kind: kind, Author: "did:hmp:a", Key: key.Public().(ed25519.PublicKey), Visibility: Mesh, Time: time.Unix(0, nanos).UTC(), Follows: []store.ID{peeked}}
		sealed, err := store.Seal(header, caller, body, func(message []byte) []byte { return ed25519.Sign(key, message) })
		if err != nil {
			return
		}
		read, err := store.Parse(sealed.Bytes())
		if err != nil || read.ID != sealed.ID || !reflect.DeepEqual(read.Header, header) || read.Caller != caller || !bytes.Equal(read.Body, body) {
			t.Fatalf("sealed %+v and read %+v: %v", sealed, read, err)
		}
		altered := bytes.Clone(sealed.Bytes())
		altered[uint64(nanos)%uint64(len(altered))] ^= 1
		if _, err := store.Parse(altered); err == nil {
			t.Error("an altered record was accepted")
		}
	})
}

// receive has a node take a soundly signed record with any body, as if from its own other device.
func receive(t *testing.T, n *Node, kind string, level Visibility, body []byte, outcome error) (receipt ledger.Receipt) {
	err := n.ledger.Update(t.Context(), ledger.System, func(tx *ledger.Tx) error {
		header := store.Header{Kind: kind, Author: tx.Self(), Key: tx.SigningKey().Public(), Visibility: level, Mesh: tx.Mesh(), Time: tx.Now}
		r, err := store.Seal(header, "owner", body, tx.SigningKey().Sign)
		if err == nil {
			r.Bytes()
			tx.Receive(tx.Self(), []*store.Record{r}, &receipt)
		}
		return outcome
	})
	if !errors.Is(err, outcome) {
		t.Fatalf("one %s record failed its whole batch: %v", kind, err)
	}
	return receipt
}

// FuzzRecordBody holds that no record that a node accepts can break a view.
func FuzzRecordBody(f *testing.F) {
	judge, known := furnishedNode(f), map[string]bool{}
	for _, kind := range kinds() {
		known[kind.Name()] = true
		f.Add(kind.Name(), uint8(Mesh), []byte(`{}`))
	}
	for _, r := range recordsOf(f, judge) {
		known[r.Kind] = true
		f.Add(r.Kind, uint8(r.Visibility), r.Body)
	}
	undo := errors.New("undo")
	f.Fuzz(func(t *testing.T, kind string, level uint8, body []byte) {
		if !known[kind] || receive(t, judge, kind, Visibility(level), body, undo).Stored == 0 {
			return
		}
		n := furnishedNode(t)
		receive(t, n, kind, Visibility(level), body, nil)
		for _, call := range survey {
			answer(t, n, Owner(), call[0], []byte(call[1]))
		}
	})
}

func FuzzPack(f *testing.F) {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	records := recordsOf(f, furnishedNode(f))
	f.Add(cogsync.Pack(records[:3]))
	f.Add([]byte("\x03one\x00\x03two"))
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Add(encoder.EncodeAll(make([]byte, 6<<20), nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		// The second form gets past the decompressor.
		for _, pack := range [][]byte{data, encoder.EncodeAll(data, nil)} {
			raws, err := cogsync.Unpack(pack)
			if err != nil {
				continue
			}
			if size := len(slices.Concat(raws...)); len(raws) > 8192 || size > store.MaxBody+2<<20 {
				t.Fatalf("a pack gave %d records in %d bytes", len(raws), size)
			}
			var sound []*store.Record
			for _, raw := range raws {
				if r, err := store.Parse(raw); err == nil {
					sound = append(sound, r)
				}
			}
			again, err := cogsync.Unpack(cogsync.Pack(sound))
			if err != nil || !slices.EqualFunc(again, sound, func(raw []byte, r *store.Record) bool { return bytes.Equal(raw, r.Bytes()) }) {
				t.Errorf("%d records were packed and %d came back: %v", len(sound), len(again), err)
			}
		}
	})
}

// ask hands a link a request as a peer's session does, and returns the reply's JSON.
func ask[In, Out any](t *testing.T, handle func(context.Context, In) (Out, error), request []byte) []byte {
	var in In
	if codec.Unmarshal(request, &in) != nil {
		return nil
	}
	out, err := handle(t.Context(), in)
	if err != nil {
		return nil
	}
	reply, err := codec.Marshal(out)
	check(t, err)
	return reply
}

// FuzzSync plays a peer that sends any request and gives any reply. It has no
// key, so nothing that it says may add a record.
func FuzzSync(f *testing.F) {
	f.Add([]byte(`[{"n":0}]`), []byte(`[{"parts":[{"to":"Aw==","n":1},{"n":9}]}]`), []byte(`{}`))
	f.Add([]byte(`[{"from":"Aw==","to":"AA==","n":-1},{"n":99}]`), []byte(`[{"listed":true,"ids":"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}]`), []byte(`{"pack":"","done":7}`))
	f.Add([]byte(`{"pack":"KLUv/QQAIQAAA29uZQ==","errands":[{"n":9,"to":"AAAAAAA=","gather":true},{"n":-1}]}`), []byte(`[]`), []byte(`{"done":-1}`))
	f.Add([]byte(`"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"`), []byte(`[{"listed":true}]`), []byte(`null`))
	n := furnishedNode(f)
	engine := cogsync.NewEngine(n.ledger, cogsync.Options{StorageQuota: 1 << 30, Disclosed: func(string, []*store.Record) {}, Logger: n.options.Logger})
	f.Fuzz(func(t *testing.T, request, verdicts, fetched []byte) {
		checks, calls := 0, 0
		link := engine.NewLink(cogsync.Peer{DID: n.DID(), Heard: func() {},
			Call: func(_ context.Context, method string, _, result any) error {
				if calls++; calls > 8 || (method == cogsync.MethodCheck && checks > 0) {
					return errors.New("hung up")
				}
				if method == cogsync.MethodCheck {
					checks++
					return codec.Unmarshal([]byte(`{"n":1000}`), result)
				}
				return codec.Unmarshal(map[string][]byte{cogsync.MethodCompare: verdicts, cogsync.MethodFetch: fetched}[method], result)
			}})
		if err := link.Run(t.Context(), time.Millisecond); err == nil || link.State().InSync {
			t.Errorf("the link ended with %v, in the state %+v", err, link.State())
		}
		for _, reply := range [][]byte{ask(t, link.AnswerCheck, request), ask(t, link.AnswerCompare, request), ask(t, link.AnswerFetch, request)} {
			if len(reply) > 1<<20 {
				t.Errorf("a node of a few records replied with %d bytes", len(reply))
			}
		}
		var receipt ledger.Receipt
		if json.Unmarshal(ask(t, link.AnswerPush, request), &receipt) == nil && receipt.Stored > 0 {
			t.Errorf("a push stored %d records", receipt.Stored)
		}
	})
}
