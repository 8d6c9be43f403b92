package textindex

import (
	"cmp"
	"hash/fnv"
	"iter"
	"math"
	"sort"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Index is a set of searchable documents.
type Index struct {
	// saving keeps Remove out while a checkpoint is written or grams are made. Add only appends,
	// so it goes on meanwhile. It is taken before mu.
	saving sync.RWMutex

	mu       sync.RWMutex // guards the rest
	words    *vocabulary
	classes  []classTotals // by classID
	classIDs map[Class]classID
	// One entry a document, by docID, split by how often a search reads them.
	lengths []uint8 // each brief's, clipped, to fit the processor's cache
	briefs  []brief
	times   []int64 // Unix microseconds
	details column[detail]
	tokens  []token // the writer's scratch space
}

// A classID is a class's position in the index. Ids are never reused, and
// zero is the class of removed documents.
type classID uint32

type classTotals struct {
	class        Class
	docs, length int
}

// A brief is what scoring needs of every document that matches.
type brief struct {
	class  classID
	length uint16 // in words that carry subject matter
	traits trait
}

// A detail is what is needed only of the best documents.
type detail struct {
	seq    uint64
	links  [2]uint64 // hashes of the first Links
	same   uint32    // hash of Same
	thread termID
}

// New returns an empty index.
func New() *Index {
	return &Index{words: newVocabulary(), classes: make([]classTotals, 1), classIDs: map[Class]classID{}}
}

// Add indexes a document. It ignores one whose Seq is not above all earlier
// ones, so replaying from before a checkpoint's end does no harm.
func (x *Index) Add(d Doc) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if n := x.details.len; n > 0 && d.Seq <= x.details.at(n-1).seq {
		return
	}
	if x.details.len == maxDocs {
		panic("textindex: too many documents")
	}
	doc := docID(x.details.len)
	b, det := brief{class: x.internClass(d.Class)}, detail{seq: d.Seq}
	for text, usage := range x.termsOf(d) {
		id := x.words.intern(text)
		x.words.post(id, postingOf(doc, usage))
		t := x.words.term(id)
		if usage&onlyAsked == 0 {
			b.traits |= t.traits &^ grammatical
		}
		if strings.HasPrefix(text, threadPrefix) {
			det.thread = id
		} else if isWord(text) && t.traits&grammatical == 0 && b.length < math.MaxUint16 {
			b.length++
		}
	}
	if d.Speaker != "" {
		b.traits |= spoken
	}
	if d.Same != "" {
		b.traits |= repeatable
		det.same = uint32(hash(d.Same)) | 1
	}
	for i, link := range d.Links[:min(len(d.Links), len(det.links))] {
		det.links[i] = hash(link)
	}
	x.append(b, d.Time.UnixMicro(), det)
}

func (x *Index) append(b brief, at int64, det detail) {
	x.briefs, x.times = append(withSpace(x.briefs, 1), b), append(withSpace(x.times, 1), at)
	x.lengths = append(withSpace(x.lengths, 1), uint8(min(b.length, math.MaxUint8)))
	x.details.add(det)
	x.classes[b.class].docs++
	x.classes[b.class].length += int(b.length)
}

// Remove erases a document, given as it was to Add. Nothing that only it had
// is in any later checkpoint.
func (x *Index) Remove(d Doc) {
	x.saving.Lock()
	defer x.saving.Unlock()
	x.mu.Lock()
	defer x.mu.Unlock()
	doc, found := x.find(d.Seq)
	if !found || x.briefs[doc].class == 0 {
		return
	}
	for text := range x.termsOf(d) {
		x.words.unpost(x.words.id(text), doc)
	}
	totals := &x.classes[x.briefs[doc].class]
	totals.length -= int(x.briefs[doc].length)
	if totals.docs--; totals.docs == 0 {
		delete(x.classIDs, totals.class)
		*totals = classTotals{}
	}
	x.briefs[doc], x.times[doc], *x.detail(doc) = brief{}, 0, detail{seq: d.Seq}
}

// find returns the first document at or after seq, and whether it is at it.
func (x *Index) find(seq uint64) (docID, bool) {
	i, found := sort.Find(x.details.len, func(i int) int { return cmp.Compare(seq, x.details.at(i).seq) })
	return docID(i), found
}

func (x *Index) detail(doc docID) *detail { return x.details.at(int(doc)) }

func (x *Index) internClass(c Class) classID {
	id, ok := x.classIDs[c]
	if !ok {
		id = classID(len(x.classes))
		x.classes = append(x.classes, classTotals{class: c})
		x.classIDs[c] = id
	}
	return id
}

// termsOf yields each use of a term by d.
func (x *Index) termsOf(d Doc) iter.Seq2[string, posting] {
	return func(yield func(string, posting) bool) {
		words := func(prefix, text string, usage posting) bool {
			x.tokens = tokenise(x.tokens[:0], text)
			defer clear(x.tokens)
			for _, t := range x.tokens {
				u := usage
				if t.asked && usage != inName && prefix == "" {
					u |= onlyAsked
				}
				if !yield(prefix+t.text, u) {
					return false
				}
			}
			return true
		}
		if !words("", d.Name, inName) || !words("", d.Text, 1) || !words(speakerPrefix, d.Speaker, 1) ||
			!words("", strings.Join(d.Tags, " "), 1) {
			return
		}
		for _, label := range labelsOf(d) {
			if !yield(label, 1) {
				return
			}
		}
	}
}

// labelsOf lists the terms that group documents, rather than match words.
func labelsOf(d Doc) []string {
	var labels []string
	for _, tag := range d.Tags {
		labels = append(labels, tagTerm(tag))
	}
	switch {
	case d.Thread != "":
		labels = append(labels, threadPrefix+d.Class.Project+"\x00"+d.Thread)
	case d.Speaker != "":
		// What one agent heard said on one day is a conversation, named or not.
		day := strconv.FormatInt(dayOf(d.Time.UnixMicro()), 10)
		labels = append(labels, threadPrefix+d.Class.Project+"\x01"+d.Class.Author+"\x01"+day)
	}
	return labels
}

func tagTerm(tag string) string { return tagPrefix + strings.ToLower(fold(strings.TrimSpace(tag))) }

func dayOf(micros int64) int64 { return micros / (24 * time.Hour).Microseconds() }

func hash(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}
