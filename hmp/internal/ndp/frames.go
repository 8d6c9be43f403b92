package ndp

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/sourcegraph/jsonrpc2"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
)

// A frame is one JSON-RPC message after its length in four bytes. libp2p
// encrypts and authenticates the stream, so none can be altered or replayed.
const (
	maxStrangerFrame = 256 << 10
	maxMemberFrame   = 8 << 20
)

// A message is a JSON-RPC request or response.
type message struct {
	Version string          `json:"jsonrpc"`
	ID      *jsonrpc2.ID    `json:"id,omitzero"`
	Method  string          `json:"method,omitzero"`
	Params  jsontext.Value  `json:"params,omitzero"`
	Result  jsontext.Value  `json:"result,omitzero"`
	Error   *jsonrpc2.Error `json:"error,omitzero"`
}

// frames is a jsonrpc2.ObjectStream. The library would decode and encode each
// pack several times over, so parameters and results go round it, through the
// hooks that it calls just before each write and just after each read.
type frames struct {
	stream network.Stream
	in     *bufio.Reader
	limit  atomic.Uint32
	// The connection has one writer at a time, and one reader.
	outgoing message
	payload  json.RawMessage
}

func newFrames(stream network.Stream) *frames {
	f := &frames{stream: stream, in: bufio.NewReader(stream)}
	f.limit.Store(maxStrangerFrame)
	return f
}

func (f *frames) sending(request *jsonrpc2.Request, response *jsonrpc2.Response) {
	switch {
	case request != nil:
		f.outgoing = message{ID: &request.ID, Method: request.Method, Params: jsontext.Value(*request.Params)}
	case response.Error != nil:
		f.outgoing = message{ID: &response.ID, Error: response.Error}
	default:
		f.outgoing = message{ID: &response.ID, Result: jsontext.Value(*response.Result)}
	}
	f.outgoing.Version = "2.0"
}

func (f *frames) WriteObject(any) error {
	content, err := codec.Marshal(f.outgoing)
	f.outgoing = message{}
	if err != nil {
		return err
	}
	_, err = f.stream.Write(append(binary.BigEndian.AppendUint32(make([]byte, 0, 4+len(content)), uint32(len(content))), content...))
	return err
}

func (f *frames) read() ([]byte, error) {
	var length uint32
	if err := binary.Read(f.in, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	if limit := f.limit.Load(); length > limit {
		return nil, fmt.Errorf("a frame of %d bytes is over the limit of %d", length, limit)
	}
	content := make([]byte, length)
	_, err := io.ReadFull(f.in, content)
	return content, err
}

func (f *frames) ReadObject(into any) error {
	content, err := f.read()
	if err != nil {
		return err
	}
	var m message
	if err := codec.Unmarshal(content, &m); err != nil {
		return err
	}
	if m.Method != "" {
		f.payload, m.Params = json.RawMessage(m.Params), nil
	} else if m.Result != nil {
		f.payload, m.Params, m.Result = json.RawMessage(m.Result), nil, jsontext.Value("0")
	}
	if content, err = codec.Marshal(m); err != nil {
		return err
	}
	return into.(json.Unmarshaler).UnmarshalJSON(content)
}

func (f *frames) received(request *jsonrpc2.Request, response *jsonrpc2.Response) {
	payload := f.payload
	switch f.payload = nil; {
	case payload == nil:
	case response != nil:
		response.Result = &payload
	default:
		request.Params = &payload
	}
}

func (f *frames) Close() error { return f.stream.Reset() }
