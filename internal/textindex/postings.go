package textindex

import "slices"

// A docID is a document's position in the index. Ids are never reused.
type docID uint32

// A posting says that a document has a term. From the top, its bits are the
// docID, whether the term is in the name, whether the text has it only in
// questions, and how often the text has it. Lists are sorted by document.
type posting uint32

const (
	countMask posting = 1<<3 - 1
	onlyAsked posting = 1 << 3
	inName    posting = 1 << 4
	usageBits         = 5
	usageMask posting = 1<<usageBits - 1

	maxDocs = 1<<(32-usageBits) - 1
)

func postingOf(doc docID, usage posting) posting { return posting(doc)<<usageBits | usage }

func (p posting) doc() docID { return docID(p >> usageBits) }

// plus combines two postings of one document.
func (p posting) plus(q posting) posting {
	asked := p & q & onlyAsked
	count := min(p&countMask+q&countMask, countMask)
	return p&^usageMask | (p|q)&inName | asked | count
}

// seek drops the postings before doc. It gallops, so that stepping through a
// list costs no more than scanning it, and far less when the steps are long.
func seek(list []posting, doc docID) []posting {
	target := postingOf(doc, 0)
	if len(list) == 0 || list[0] >= target {
		return list
	}
	step := 1
	for step <= len(list) && list[step-1] < target {
		list = list[step:]
		step *= 2
	}
	i, _ := slices.BinarySearch(list[:min(step-1, len(list))], target)
	return list[i:]
}

// position finds doc in a list.
func position(list []posting, doc docID) (int, bool) {
	i, _ := slices.BinarySearch(list, postingOf(doc, 0))
	return i, i < len(list) && list[i].doc() == doc
}

func has(list []posting, doc docID) bool {
	_, found := position(list, doc)
	return found
}

// union merges lists. The result may be one of them, so it is not to be changed.
func union(lists [][]posting) []posting {
	switch len(lists) {
	case 0:
		return nil
	case 1:
		return lists[0]
	}
	a, b := union(lists[:len(lists)/2]), union(lists[len(lists)/2:])
	out := make([]posting, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].doc() < b[0].doc():
			out, a = append(out, a[0]), a[1:]
		case b[0].doc() < a[0].doc():
			out, b = append(out, b[0]), b[1:]
		default:
			out, a, b = append(out, a[0].plus(b[0])), a[1:], b[1:]
		}
	}
	return append(append(out, a...), b...)
}
