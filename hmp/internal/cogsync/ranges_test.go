package cogsync

import (
	"strings"
	"testing"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
)

func TestALongListIsRefusedAsItIsRead(t *testing.T) {
	list := func(count int) string { return "[" + strings.Repeat("{},", count-1) + "{}]" }
	for text, fits := range map[string]bool{
		"null": true, "[]": true, list(mostListed): true, `[{"parts":` + list(fanOut) + `}]`: true,
		list(mostListed + 1): false, `[{"parts":` + list(mostListed+1) + `}]`: false, "{}": false, "[{},": false,
	} {
		var verdicts few[verdict]
		if err := codec.Unmarshal([]byte(text), &verdicts); (err == nil) != fits {
			t.Errorf("%.40s gave %v", text, err)
		}
	}
}

func TestRangesThatOverlapAreNotWorkedThrough(t *testing.T) {
	s := shelf{items: make([]item, 1), places: []uint32{0}}
	if verdicts, err := s.judge([]span{{}}); err != nil || !verdicts[0].Listed {
		t.Fatalf("one range gave %v, %v", verdicts, err)
	}
	if _, err := s.judge([]span{{}, {}}); err == nil {
		t.Error("the same range was judged twice")
	}
	differing := Digest{Count: 7}
	for name, parts := range map[string]few[span]{
		"backwards":    {{To: key{5}, Digest: differing}, {To: key{4}, Digest: differing}},
		"past the end": {{To: key{5}, Digest: differing}, {To: key{10}, Digest: differing}},
		"endless":      {{To: key{5}, Digest: differing}, {Digest: differing}},
		"too long":     {{To: key{5}, Digest: differing}, {To: append(key{6}, make(key, keySize)...), Digest: differing}},
	} {
		var c comparison
		if c.learn(s, []span{{From: key{1}, To: key{9}}}, []verdict{{Parts: parts}}); len(c.open) != 1 {
			t.Errorf("%s: it would go on to ask about %v", name, c.open)
		}
	}
}
