package textindex

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func indexOf(docs ...Doc) *Index {
	x := New()
	for i, d := range docs {
		d.Seq = uint64(i + 1)
		x.Add(d)
	}
	return x
}

func top(x *Index, q Query, n int) (hits []Hit) {
	for hit := range x.Search(q) {
		if hits = append(hits, hit); len(hits) == n {
			break
		}
	}
	return hits
}

func found(x *Index, q Query) (seqs []uint64) {
	for hit := range x.Search(q) {
		seqs = append(seqs, hit.Seq)
	}
	return seqs
}

func hiding(project string) func(Class) float64 {
	return func(c Class) float64 {
		if c.Project == project {
			return 0
		}
		return 1
	}
}

func day(text string) time.Time {
	t, err := time.Parse(time.DateOnly, text)
	if err != nil {
		panic(err)
	}
	return t
}

func TestWhatMatches(t *testing.T) {
	for text, queries := range map[string][]string{
		"tokens expire after 15 minutes":    {"when do our login tokens expire?", "expiring", "token's", "15", "tokns", "exprie"},
		"she bought shoes for the children": {"buy", "buying", "child"},
		"Café Zoë, Straße, Łódź":            {"cafe", "ZOE", "strasse", "lodz", "cafe\u0301", "ｃａｆｅ"},
		"naive resume":                      {"naïve", "résumé"},
		"call getUserByID in HTTPServer":    {"user", "get_user_by_id", "getuserbyid", "http server", "ID"},
		"raise max_retry_count":             {"maxRetryCount", "retries", "max-retry-count"},
		"see internal/ledger/erase.go":      {"ledger", "erase.go", "internal/ledger"},
		"send an e-mail about the login":    {"email", "mail", "log in"},
		"PostgreSQL authentication":         {"postgres", "gresql", "sql", "auth", "aut", "authetnication", "autentcation"},
		"edit the config":                   {"configuration", "cnofig", "eidt"},
		"api depends-on cache":              {"depends_on", "what does it depend on", "dependsOn"},
		"a road trip with SHA-512":          {"roadtrip", "sha512"},
		"they anonymised it":                {"anonymization"},
		"written in C++":                    {"c++"},
		"commit 3f9a27c1 is 1.24.3":         {"3f9a27", "1.24.3"},
		"令牌在十五分钟后过期":                        {"令牌什么时候过期", "分钟", "牌"},
		"データベースの接続":                         {"データベース", "ﾃﾞｰﾀ", "接続する"},
		"ฐานข้อมูลล่ม":                      {"ข้อมูล"},
		"서버가 느립니다":                          {"서버는"},
		"Новые серверы ещё работают":        {"новый сервер", "еще"},
		"shipped 🚀":                         {"🚀"},
		"to be or not to be":                {"not to be"},
		"ask IT":                            {"who is in IT department"},
	} {
		x := indexOf(Doc{Text: "unrelated filler on gardening in C"}, Doc{Text: text})
		for _, query := range queries {
			if got := found(x, Query{Text: query}); len(got) == 0 || got[0] != 2 {
				t.Errorf("%q found %v, not %q first", query, got, text)
			}
		}
	}
}

func TestWhatDoesNotMatch(t *testing.T) {
	for text, queries := range map[string][]string{
		"the port is 8080":     {"8081", "808", "sort", "what is the colour", "", "?!", "\xff\x00"},
		"we know the location": {"what do we know about zebras", "cat"},
		"we won the cup":       {"won't budge", "cap"},
		"データベースの接続":            {"猫の名前"},
		"build a1b2c3 runs":    {"a1b2c4"},
	} {
		x := indexOf(Doc{Text: text})
		for _, query := range queries {
			if got := found(x, Query{Text: query}); got != nil {
				t.Errorf("%q found %q", query, text)
			}
		}
	}
}

func TestRanking(t *testing.T) {
	march, june := day("2025-03-08"), day("2025-06-20")
	for name, c := range map[string]struct {
		docs  []Doc
		query string
		want  []uint64 // how the results start
	}{
		"a word beats its completion": {[]Doc{{Text: "auth"}, {Text: "auth"}, {Text: "author"}}, "auth", []uint64{2, 1, 3}},
		"a name beats a mention":      {[]Doc{{Name: "Redis", Text: "cache"}, {Name: "API", Text: "redis"}}, "redis", []uint64{1, 2}},
		"the named speaker": {[]Doc{{Speaker: "Ann", Thread: "a", Text: "chess"}, {Speaker: "Bo", Thread: "b", Text: "Ann, chess"}},
			"does Ann play chess", []uint64{1, 2}},
		"the first of two speakers": {[]Doc{{Speaker: "Will", Thread: "a", Text: "chess"}, {Speaker: "Bo", Thread: "b", Text: "chess"}},
			"what did Will tell Bo about chess", []uint64{1, 2}},
		"a speaker alone": {[]Doc{{Speaker: "Ann Lee", Text: "hello"}, {Speaker: "Bo", Text: "hi"}}, "what did Ann say", []uint64{1}},
		"a named date":    {[]Doc{{Text: "outage", Time: march}, {Text: "outage", Time: june}}, "outage in March", []uint64{1, 2}},
		"a date alone":    {[]Doc{{Text: "rain", Time: june}, {Text: "sun", Time: march}}, "what happened yesterday", []uint64{1}},
		"a date in the text": {[]Doc{{Text: "outage on 8 March 2025", Time: june}, {Text: "lunch", Time: march}},
			"outage on March 8, 2025", []uint64{1, 2}},
		"a time for when": {[]Doc{{Text: "backups run Sunday"}, {Text: "backups run fine"}}, "when do backups run", []uint64{1, 2}},
		"the reply to a question": {[]Doc{{Thread: "t", Text: "Which editor is best?"}, {Thread: "u", Text: "lunch"}, {Thread: "t", Text: "Helix."}},
			"best editor", []uint64{3, 1}},
		"a conversation with no thread": {[]Doc{{Speaker: "Ann", Text: "Which editor?"}, {Speaker: "Bo", Text: "Helix."}}, "editor", []uint64{2, 1}},
		"a sibling's words": {[]Doc{{Name: "A", Text: "port 1", Links: []string{"a"}}, {Name: "B", Text: "port 2", Links: []string{"b"}},
			{Name: "A", Text: "billing", Links: []string{"a"}}}, "billing port", []uint64{3, 1, 2}},
		"a related thing": {[]Doc{{Name: "A", Text: "timeout", Links: []string{"a"}}, {Name: "B", Text: "timeout", Links: []string{"b"}},
			{Text: "billing uses A", Links: []string{"billing", "a"}}}, "billing timeout", []uint64{3, 1, 2}},
		"a tag as a word": {[]Doc{{Text: "x", Tags: []string{"security"}}}, "security", []uint64{1}},
	} {
		got := found(indexOf(c.docs...), Query{Text: c.query, Now: june.AddDate(0, 0, 1)})
		if !slices.Equal(got[:min(len(got), len(c.want))], c.want) {
			t.Errorf("%s: got %v, want it to start %v", name, got, c.want)
		}
	}
}

func TestAWordStandsForItsAbbreviationButNotForACommonWord(t *testing.T) {
	docs := append([]Doc{{Text: "database configuration"}, {Text: "config"}}, slices.Repeat([]Doc{{Text: "data"}}, 9)...)
	if got := found(indexOf(docs...), Query{Text: "database configuration"}); !slices.Equal(got, []uint64{1, 2}) {
		t.Errorf("got %v", got)
	}
}

func TestUnthreadedNotesLendNothing(t *testing.T) {
	if got := found(indexOf(Doc{Text: "zebra"}, Doc{Text: "lunch"}), Query{Text: "zebra"}); !slices.Equal(got, []uint64{1}) {
		t.Errorf("got %v", got)
	}
}

func TestFilters(t *testing.T) {
	x := indexOf(
		Doc{Text: "plan", Tags: []string{"Ops", "db"}, Time: day("2025-01-01")},
		Doc{Text: "plan", Tags: []string{"ops"}, Time: day("2025-02-01"), Class: Class{Project: "p"}},
		Doc{Text: "plan", Time: day("2025-03-01")},
	)
	favour := func(c Class) float64 { return 1 + float64(len(c.Project)) }
	for _, c := range []struct {
		query Query
		want  []uint64
	}{
		{Query{Tags: []string{"OPS"}}, []uint64{2, 1}},
		{Query{Tags: []string{"ops", "db"}}, []uint64{1}},
		{Query{Tags: []string{"none"}}, nil},
		{Query{From: day("2025-02-01"), To: day("2025-02-01")}, []uint64{2}},
		{Query{MaxSeq: 1}, []uint64{1}},
		{Query{Weight: hiding("")}, []uint64{2}},
		{Query{Weight: favour}, []uint64{2, 3, 1}},
	} {
		c.query.Text = "plan"
		if got := found(x, c.query); !slices.Equal(got, c.want) {
			t.Errorf("%+v found %v, want %v", c.query, got, c.want)
		}
	}
}

func TestRepeatingAStatementDoesNotRaiseIt(t *testing.T) {
	for _, thread := range []string{"", "t"} {
		rival := Doc{Name: "API", Text: "port 80", Same: "a", Links: []string{"api"}}
		said := Doc{Name: "API", Text: "port 81", Same: "b", Links: []string{"api"}, Thread: thread}
		docs := append([]Doc{rival}, slices.Repeat([]Doc{said}, 300)...)
		once := top(indexOf(rival, said), Query{Text: "api port"}, 2)
		often := top(indexOf(docs...), Query{Text: "api port"}, 2)
		if often[0].Seq != 1 || often[1].Score > once[1].Score {
			t.Errorf("thread %q: said once gives %v, said often %v", thread, once, often)
		}
	}
}

func TestReadingOnYieldsEveryMatchOnceInOrder(t *testing.T) {
	x, z, matches := New(), newZipf(3, 50), 0
	for i := range 3000 {
		text := z.text(1 + i%9)
		x.Add(Doc{Seq: uint64(i + 1), Text: text})
		if strings.Contains(text, z.words[0]) {
			matches++
		}
	}
	seen, previous := map[uint64]bool{}, Hit{Score: 1e9}
	for hit := range x.Search(Query{Text: z.words[0]}) {
		if seen[hit.Seq] || hit.Score > previous.Score {
			t.Fatalf("%v came after %v", hit, previous)
		}
		seen[hit.Seq], previous = true, hit
		// This would deadlock if a lock were held, and never end if it were found.
		x.Add(Doc{Seq: uint64(5000 + len(seen)), Text: z.words[0]})
	}
	if len(seen) != matches {
		t.Errorf("got %d hits of %d matches", len(seen), matches)
	}
}

func TestDates(t *testing.T) {
	now := day("2025-06-18") // a Wednesday
	for text, want := range map[string]string{
		"on 2024 03 08": "2024-03-08 2024-03-09", "8th of march 2024": "2024-03-08 2024-03-09",
		"mar 8 2024": "2024-03-08 2024-03-09", "8 may": "2025-05-08 2025-05-09", "in may": "2025-05-01 2025-06-01",
		"december 2023": "2023-12-01 2024-01-01", "in 2022": "2022-01-01 2023-01-01",
		"yesterday": "2025-06-17 2025-06-18", "last week": "2025-06-09 2025-06-16", "this month": "2025-06-01 2025-07-01",
		"last wednesday": "2025-06-11 2025-06-12", "on monday": "2025-06-16 2025-06-17",
		"two years ago": "2023-01-01 2024-01-01", "past 3 days": "2025-06-15 2025-06-18",
		"we may go": "", "port 2020": "", "the last one": "",
	} {
		got := ""
		if periods, _ := readDates(strings.Fields(text), now); periods != nil {
			last := periods[len(periods)-1]
			got = last.start.Format(time.DateOnly) + " " + last.end.Format(time.DateOnly)
		}
		if got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}
