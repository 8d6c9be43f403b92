package daemon

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"sync"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/meshbridge/meshbridge/bridge/internal/hasty"
	"github.com/meshbridge/meshbridge/hmp"
)

// The methods. Binaries of different ages meet here, so the frames, hello and
// stop must never change.
const (
	methodHello    = "hello"    // answered with Info
	methodStop     = "stop"     // a notice
	methodFailed   = "failed"   // a notice from the daemon, with failedParams
	methodCancel   = "cancel"   // a notice, with the call's id
	methodProgress = "progress" // a notice from the daemon, with progressParams
)

type callParams struct {
	Operation     string     `json:"operation"`
	Caller        hmp.Caller `json:"caller"`
	RetryKey      string     `json:"retry_key"`
	WantsProgress bool       `json:"wants_progress,omitempty"`
}

type progressParams struct {
	Call uint64 `json:"call"`
	hmp.Progress
}

type failedParams struct {
	Call  uint64     `json:"call"`
	Error *hmp.Error `json:"error"`
}

// MaxAttachment is the most bytes in a call's arguments or its result.
const MaxAttachment = 1 << 30

const (
	frameHeaderSize = 12
	maxFrame        = MaxAttachment + 1<<20 // with room for callParams
)

// A stream carries frames: a call's id (8 bytes), a length (4 bytes) and that
// many bytes. With id 0 they are a JSON-RPC message. Otherwise they are a call
// (a line of callParams, then the arguments) or, from the daemon, its result.
// Calls travel so because jsonrpc2 decodes and encodes a message several times
// over, which would take most of a small call's time and many copies of a large one.
type stream struct {
	conn   net.Conn
	reader *bufio.Reader
	// receive takes each frame that is not a message, in its turn among the messages.
	receive func(call uint64, content []byte)

	writeMu sync.Mutex
	writer  *bufio.Writer
}

func newStream(conn net.Conn, receive func(uint64, []byte)) *stream {
	const bufferSize = 16 << 10 // holds an ordinary reply
	quick := hasty.Conn(conn)
	return &stream{conn: conn, receive: receive, reader: bufio.NewReaderSize(quick, bufferSize), writer: bufio.NewWriterSize(quick, bufferSize)}
}

// send writes one frame. It relies on bufio.Writer keeping its first error for Flush.
func (s *stream) send(call uint64, start, rest []byte) error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	header := binary.BigEndian.AppendUint64(s.writer.AvailableBuffer(), call)
	_, _ = s.writer.Write(binary.BigEndian.AppendUint32(header, uint32(len(start)+len(rest))))
	_, _ = s.writer.Write(start)
	_, _ = s.writer.Write(rest)
	return s.writer.Flush()
}

func (s *stream) notify(method string, params any) error {
	notice := &jsonrpc2.Request{Method: method, Notif: true}
	if err := notice.SetParams(params); err != nil {
		return err
	}
	return s.WriteObject(notice)
}

// WriteObject implements jsonrpc2.ObjectStream.
func (s *stream) WriteObject(message any) error {
	content, err := message.(json.Marshaler).MarshalJSON()
	if err != nil {
		return err
	}
	return s.send(0, content, nil)
}

// ReadObject implements jsonrpc2.ObjectStream.
func (s *stream) ReadObject(message any) error {
	for {
		var header [frameHeaderSize]byte
		if _, err := io.ReadFull(s.reader, header[:]); err != nil {
			return err
		}
		call, size := binary.BigEndian.Uint64(header[:]), binary.BigEndian.Uint32(header[8:])
		if size > maxFrame {
			return errors.New("a frame is over the size limit")
		}
		content := make([]byte, size)
		if _, err := io.ReadFull(s.reader, content); err != nil {
			return err
		}
		if call == 0 {
			return message.(json.Unmarshaler).UnmarshalJSON(content)
		}
		s.receive(call, content)
	}
}

// Close implements jsonrpc2.ObjectStream.
func (s *stream) Close() error { return s.conn.Close() }

// quiet stops jsonrpc2 reporting hang-ups and late replies, which are routine here.
var quiet = jsonrpc2.SetLogger(log.New(io.Discard, "", 0))

func decodeParams(request *jsonrpc2.Request, params any) error {
	if request.Params == nil {
		return errors.New("the message has no params")
	}
	return json.Unmarshal(*request.Params, params)
}

func tooLarge(what string) *hmp.Error {
	return &hmp.Error{Kind: hmp.KindTooLarge, Message: what + " over the limit of 1 GiB for one call; split the work"}
}
