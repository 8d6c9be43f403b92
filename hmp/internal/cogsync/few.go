package cogsync

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// mostListed bounds every list of objects in a peer's message.
const mostListed = 128

// few is a list that is refused as it is read, since a frame of empty objects would take many times its size.
type few[T any] []T

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (f *few[T]) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() != '[' {
		return json.UnmarshalDecode(in, (*[]T)(f)) // null, or the usual error
	}
	_, err := in.ReadToken()
	for *f = nil; err == nil && in.PeekKind() != ']'; {
		if len(*f) == mostListed {
			return fmt.Errorf("a list may hold at most %d items", mostListed)
		}
		var item T
		err = json.UnmarshalDecode(in, &item)
		*f = append(*f, item)
	}
	if err == nil {
		_, err = in.ReadToken()
	}
	return err
}
