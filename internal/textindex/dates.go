package textindex

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// yearsBack is how far a date without a year is looked for.
const yearsBack = 15

// A period is a stretch of time that a query names, from its start to just
// before its end.
type period struct{ start, end time.Time }

// A dateReader finds the dates in a query's words.
type dateReader struct {
	words []string
	now   time.Time
}

// readDates returns the periods that words name, and which words name them.
func readDates(words []string, now time.Time) (periods []period, used []string) {
	r := dateReader{words, now}
	for i := 0; i < len(words); {
		found, n := r.calendarDate(i)
		if n == 0 && !now.IsZero() {
			found, n = r.relativeDate(i)
		}
		periods, used = append(periods, found...), append(used, words[i:i+n]...)
		i += max(n, 1)
	}
	return periods, used
}

func (r dateReader) word(i int) string {
	if i < 0 || i >= len(r.words) {
		return ""
	}
	return r.words[i]
}

// number reads word i as a number from low to high, or returns zero.
func (r dateReader) number(i, low, high int) int {
	word := r.word(i)
	if word == "" || !isDigit(rune(word[0])) {
		return 0
	}
	for _, ordinal := range []string{"st", "nd", "rd", "th"} {
		word = strings.TrimSuffix(word, ordinal)
	}
	if n, err := strconv.Atoi(word); err == nil && low <= n && n <= high {
		return n
	}
	return 0
}

func (r dateReader) day(i int) int  { return r.number(i, 1, 31) }
func (r dateReader) year(i int) int { return r.number(i, 1900, 2199) }

var monthNames = strings.Fields("january february march april may june july august september october november december")

func (r dateReader) month(i int) int {
	word := r.word(i)
	return 1 + slices.IndexFunc(monthNames, func(name string) bool { return word == name || word == name[:3] })
}

// introduced reports whether the word before i leads one to expect a date,
// which tells the month from the verb "may", and a year from a port number.
func (r dateReader) introduced(i int) bool {
	return slices.Contains([]string{"in", "during", "of", "since", "from", "until", "by", "early", "mid", "late", "last", "this"}, r.word(i-1))
}

// calendarDate reads 2024-03-08, 8 March 2024, March 8th, March 2024, March
// or 2024 at word i, and returns how many words it took.
func (r dateReader) calendarDate(i int) ([]period, int) {
	var day, month, n int
	switch {
	case r.year(i) > 0 && len(r.word(i+1)) == 2 && r.number(i+1, 1, 12) > 0:
		day = r.day(i + 2)
		return r.periods(r.year(i), r.number(i+1, 1, 12), day), 2 + min(day, 1)
	case r.day(i) > 0 && r.month(i+1) > 0:
		day, month, n = r.day(i), r.month(i+1), 2
	case r.day(i) > 0 && r.word(i+1) == "of" && r.month(i+2) > 0:
		day, month, n = r.day(i), r.month(i+2), 3
	case r.month(i) > 0 && r.day(i+1) > 0:
		day, month, n = r.day(i+1), r.month(i), 2
	case r.month(i) > 0 && (r.year(i+1) > 0 || r.introduced(i)):
		month, n = r.month(i), 1
	case r.year(i) == 0 || !r.introduced(i):
		return nil, 0
	}
	year := r.year(i + n)
	return r.periods(year, month, day), n + min(year, 1)
}

// periods returns what a date covers. Any of its parts may be zero, for unsaid.
func (r dateReader) periods(year, month, day int) []period {
	first, last := year, year
	if year == 0 {
		first, last = r.now.Year()-yearsBack, r.now.Year()
	}
	unit := "day"
	if month == 0 {
		unit = "year"
	} else if day == 0 {
		unit = "month"
	}
	var periods []period
	for y := first; y <= last; y++ {
		periods = append(periods, around(time.Date(y, time.Month(max(month, 1)), max(day, 1), 0, 0, 0, 0, r.now.Location()), unit, 0))
	}
	return periods
}

var (
	units    = []string{"day", "week", "month", "year"}
	weekdays = strings.Fields("sunday monday tuesday wednesday thursday friday saturday")
	numerals = map[string]int{"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
)

// relativeDate reads today, yesterday, last week, on Friday, 3 days ago or
// past 3 days at word i, and returns how many words it took.
func (r dateReader) relativeDate(i int) ([]period, int) {
	count := func(i int) int { return max(r.number(i, 1, 999), numerals[r.word(i)]) }
	unit := func(i int) string { return strings.TrimSuffix(r.word(i), "s") }
	word, isUnit := r.word(i), slices.Contains(units, unit(i+1))
	back := word == "last" || word == "past"
	switch weekday := slices.Index(weekdays, r.word(i+1)); {
	case word == "today":
		return []period{around(r.now, "day", 0)}, 1
	case word == "yesterday":
		return []period{around(r.now, "day", -1)}, 1
	case word == "this" && isUnit:
		return []period{around(r.now, unit(i+1), 0)}, 2
	case back && isUnit:
		return []period{around(r.now, unit(i+1), -1)}, 2
	case (back || word == "on") && weekday >= 0:
		return []period{around(r.now, "day", -1-(int(r.now.Weekday())+6-weekday)%7)}, 2
	case count(i) > 0 && isUnit && r.word(i+2) == "ago":
		return []period{around(r.now, unit(i+1), -count(i))}, 3
	case back && count(i+1) > 0 && slices.Contains(units, unit(i+2)):
		return []period{{around(r.now, unit(i+2), -count(i+1)).start, r.now}}, 3
	}
	return nil, 0
}

// around returns the calendar day, week, month or year that is offset from the one holding t.
func around(t time.Time, unit string, offset int) period {
	year, month, day := t.Date()
	start := func(n int) time.Time {
		switch unit {
		case "year":
			return time.Date(year+n, 1, 1, 0, 0, 0, 0, t.Location())
		case "month":
			return time.Date(year, month+time.Month(n), 1, 0, 0, 0, 0, t.Location())
		case "week":
			return time.Date(year, month, day-(int(t.Weekday())+6)%7+7*n, 0, 0, 0, 0, t.Location())
		}
		return time.Date(year, month, day+n, 0, 0, 0, 0, t.Location())
	}
	return period{start(offset), start(offset + 1)}
}
