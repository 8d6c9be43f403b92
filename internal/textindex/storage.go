package textindex

import (
	"slices"
	"strings"
)

// These hold an index's bulk. They grow without doubling or copying it, and
// give the collector next to nothing to read.

const pageItems = 1 << 10

// A column is a growing list whose items never move. A copy keeps its length.
type column[T any] struct {
	pages []*[pageItems]T
	len   int
}

func (c *column[T]) at(i int) *T { return &c.pages[uint(i)/pageItems][uint(i)%pageItems] }

func (c *column[T]) add(item T) {
	c.reserve(c.len + 1)
	*c.at(c.len) = item
	c.len++
}

func (c *column[T]) reserve(items int) {
	for len(c.pages)*pageItems < items {
		c.pages = append(c.pages, (*[pageItems]T)(touched[T](pageItems)[:pageItems]))
	}
}

const textPageBytes = 1 << 15

// A textPool keeps many short texts end to end.
type textPool struct {
	pages []string
	last  *strings.Builder // never outgrows its room, so its earlier strings share its bytes
}

// A textRef is a text's place in a pool. The zero one is the empty text.
type textRef struct{ page, start, end uint32 }

func (p *textPool) add(text string) textRef {
	if p.last == nil || p.last.Cap()-p.last.Len() < len(text) {
		p.last, p.pages = new(strings.Builder), append(p.pages, "")
		p.last.Grow(max(textPageBytes, len(text)))
	}
	page, start := len(p.pages)-1, p.last.Len()
	p.last.WriteString(text)
	p.pages[page] = p.last.String()
	return textRef{uint32(page), uint32(start), uint32(p.last.Len())}
}

func (p *textPool) at(ref textRef) string {
	if ref.start == ref.end {
		return ""
	}
	return p.pages[ref.page][ref.start:ref.end]
}

// withSpace returns a list with space for n more items. It leaves less unused than append would.
func withSpace[T any](list []T, n int) []T {
	if cap(list)-len(list) >= n {
		return list
	}
	return append(slices.Grow([]T(nil), len(list)+len(list)/8+2*n+4), list...)
}

// touched returns an empty slice whose room the system has already supplied.
func touched[T any](room int) []T {
	items := make([]T, room)
	clear(items)
	return items[:0]
}
