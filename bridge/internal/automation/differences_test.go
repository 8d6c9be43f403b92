package automation_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
	"github.com/meshbridge/meshbridge/internal/testkit"
)

const devices = `list: {http: {url: %q}, publish: {concept: Devices, each: devices, facts: "{{name}}", seen: seen, visibility: %s}}`

func TestOnlyDifferencesAreWritten(t *testing.T) {
	t.Parallel()
	source := newPage(t, `{"devices": [{"name": "printer"}, {"name": "phone"}, {"name": "phone"}]}`)
	r := newRig(t, devices, source.URL, "mesh")
	empty := r.records()
	nodetest.Expect(t, r.Do("automation_run", `{"name": "LIST", "dry_run": true}`), "[dry_run,changed,added]", `[true,true,["printer","phone"]]`)
	if r.records() != empty || r.status("list").Get("state").Str != "waiting" {
		t.Errorf("a dry run left a trace: %s", r.status("list").Raw)
	}
	nodetest.Expect(t, r.run("list"), "[changed,added,visibility]", `[true,["printer","phone"],"mesh"]`)
	r.Do("concept_publish", `{"name": "Devices", "description": "mine", "facts": ["a note of my own"]}`)

	written := r.records()
	source.say(`{"devices": [{"name": "phone", "signal": -60}, {"name": " printer", "seen": "2026-03-01T10:00:00+01:00"}]}`)
	nodetest.Expect(t, r.run("list"), "[changed,counts.unchanged]", `[false,2]`)
	if r.records() != written {
		t.Errorf("an unchanged reading wrote %d records", r.records()-written)
	}

	r.restart()
	source.say(`{"devices": [{"name": "phone"}, {"name": "laptop"}]}`)
	nodetest.Expect(t, r.run("list"), "[added,retracted]", `[["laptop"],["printer"]]`)
	nodetest.Expect(t, r.Do("concept_history", `{"concept": "Devices", "contains": "printer"}`), "history.#.[standing,caller,retired.reason]",
		`[["retracted","automation:list","gone from the source; last seen 2026-03-01T09:00:00Z"]]`)
	source.say(`{"devices": []}`)
	r.run("list")
	r.awaitFacts("Devices", "a note of my own")
	source.say(`{"devices": [{"name": "printer"}]}`)
	r.run("list")
	r.awaitFacts("Devices", "a note of my own; printer")
}

func TestABadReadingLeavesTheListAlone(t *testing.T) {
	t.Parallel()
	const good = `{"devices": [{"name": "printer"}]}`
	source := newPage(t, good)
	r := newRig(t, devices, source.URL, "mesh")
	r.run("list")
	written := r.records()
	for body, problem := range map[string]string{
		``:                                 "is empty",
		`<html>Log in</html>`:              "not JSON",
		`{"devices": [{"name": "pri`:       "not JSON",
		`{"devices": []} {"devices": []}`:  "not JSON",
		`{"error": "busy"}`:                `its keys are ["error"]`,
		`{"devices": null}`:                "a list was expected",
		`{"devices": "none"}`:              "a list was expected",
		`[]`:                               "a list was expected",
		`{"devices": [{"name": "a"}, {}]}`: "item 2 of devices has nothing for {{name}}",
		`{"devices": [{"name": ["a"]}]}`:   "where text was expected",
		`{"devices": [{"name": "caf` + "\xe9" + `"}]}`:                               "not UTF-8",
		`{"devices": [{"name": "a", "seen": "noon"}]}`:                               "neither Unix seconds",
		`{"devices": [` + strings.Repeat(`{"name": "a"},`, 1000) + `{"name": "b"}]}`: "1001 facts; the limit is 1000",
	} {
		source.say(body)
		r.fails("list", problem)
	}
	elsewhere := newPage(t, `{"devices": []}`)
	for problem, answer := range map[string]http.HandlerFunc{
		"answered 503": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"devices": []}`, http.StatusServiceUnavailable)
		},
		"redirected": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, elsewhere.URL, http.StatusFound) },
		"did not arrive whole": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, `{"devices": []}`)
		},
	} {
		source.handle(answer)
		r.fails("list", problem)
	}
	if r.records() != written || elsewhere.asked.Load() > 0 {
		t.Errorf("%d records were written, and the other server was asked %d times", r.records()-written, elsewhere.asked.Load())
	}

	source.say(`{"error": "busy"}`)
	r.fails("list")
	before := r.status("list")
	r.restart()
	if after := r.status("list"); after.Raw != before.Raw || after.Get("state").Str != "failing" || !after.Get("last_success").Exists() {
		t.Errorf("before a restart %s, and after it %s", before.Raw, after.Raw)
	}
	source.say(good)
	r.run("list")
	nodetest.Expect(t, r.status("list"), "[state,last_error.detail]", `["ok","its keys are [\"error\"]"]`)
}

func TestACallerLearnsNothingAboveItsLevel(t *testing.T) {
	t.Parallel()
	source := newPage(t, `{"devices": [{"name": "safe"}]}`)
	r := newRig(t, devices, source.URL, "private")
	r.run("list")
	guest := hmp.Caller{Name: "token:guest", Role: hmp.RoleWrite, Sees: hmp.Mesh}
	for _, arguments := range []string{`{"name": %s}`, `{"name": %s, "dry_run": true}`} {
		hidden := r.As(guest).Refuses(hmp.KindNotFound, "automation_run", arguments, "list").Message
		if absent := r.As(guest).Refuses(hmp.KindNotFound, "automation_run", arguments, "lost").Message; strings.Replace(absent, "lost", "list", 1) != hidden {
			t.Errorf("a hidden automation gives %q, and an absent one %q", hidden, absent)
		}
	}
	nodetest.Expect(t, r.As(guest).Do("automation_list", `{}`), "automations", `[]`)
	nodetest.Expect(t, r.As(guest).Do("automation_run", `{}`), "automations", ``)
	if source.asked.Load() != 1 {
		t.Errorf("the source was asked %d times", source.asked.Load())
	}

	// Once it is widened, what it said in private is still private.
	r.configure(devices, source.URL, "mesh")
	r.restart()
	source.say(`{"devices": [{"name": "printer"}]}`)
	nodetest.Expect(t, r.Do("automation_run", `{"name": "list", "dry_run": true}`), "retracted", `["safe"]`)
	nodetest.Expect(t, r.As(guest).Do("automation_run", `{"name": "list"}`), "[added,retracted,counts.retracted]", `[["printer"],0]`)
	nodetest.Expect(t, r.As(guest).Do("automation_run", `{}`), "automations.#.name", `["list"]`)
	expectText(t, r.As(guest).Refuses(hmp.KindNotFound, "automation_run", `{"name": "wi-fi"}`).Message, "the automations are list")

	source.say(`{"alarm_code_4711": true}`)
	told := r.As(guest).Refuses(hmp.KindUnavailable, "automation_run", `{"name": "list"}`).Message + r.As(guest).Do("automation_list", `{}`).Raw
	if strings.Contains(told+r.read("log"), "4711") || !strings.Contains(r.status("list").Raw, "4711") {
		t.Errorf("the guest got %s, the log %s, and the owner %s", told, r.read("log"), r.status("list").Raw)
	}
	r.Do("record_erase", `{"id": %s}`, r.Do("diary_write", `{"content": "anything"}`).Get("id"))
	if status := r.status("list"); strings.Contains(status.Raw, "4711") || !status.Get("last_error.problem").Exists() {
		t.Errorf("after an erasure: %s", status.Raw)
	}
	guest.Role = hmp.RoleRead
	r.As(guest).Refuses(hmp.KindForbidden, "automation_run", `{"name": "list", "dry_run": true}`)
	r.Refuses(hmp.KindInvalid, "automation_run", `{"name": "list", "url": %s}`, source.URL)
}

func TestKeysKeepListsApartAndTheDiaryNotesChanges(t *testing.T) {
	t.Parallel()
	source := newPage(t, "")
	r := newRig(t, `net: {http: {url: %q}, publish: {concept: List, key: "{{net}}", description: "On {{net}}", facts: "{{who}}", diary: "{{who}} came"}}`, source.URL)
	ids := map[string]string{}
	for _, reading := range [][2]string{{"home", "printer"}, {"café", "till"}, {"home", "printer"}, {"home", "phone"}, {"home", "printer"}} {
		source.say(fmt.Sprintf(`{"net": %q, "who": %q}`, reading[0], reading[1]))
		ids[reading[0]] = r.run("net").Get("concept.id").Str
	}
	r.awaitFacts(ids["home"], "printer")
	r.awaitFacts(ids["café"], "till")
	expectText(t, r.Refuses(hmp.KindInvalid, "concept_get", `{"concept": "List"}`).Message, `"On home"`, `"On café"`, ids["home"])
	var noted []string
	for _, event := range r.Do("events_read", `{"kinds": ["diary"]}`).Get("events.#.text").Array() {
		noted = append(noted, event.Str)
	}
	if got := strings.Join(noted, ", "); got != "printer came, till came, phone came, printer came" {
		t.Errorf("the diary has %s", got)
	}

	r.Do("concept_remember", `{"id": %s, "name": "List", "description": "Ours"}`, ids["home"])
	nodetest.Expect(t, r.run("net"), "changed", `false`)
}

func TestSchedules(t *testing.T) {
	t.Parallel()
	often, seldom, never := newPage(t, `1`), newPage(t, `1`), newPage(t, `1`)
	r := newRig(t, `
often: {every: 100ms, http: {url: %q}, publish: {concept: Often, facts: "{{@this}}"}}
seldom: {every: 24h, dry_run: true, http: {url: %q}, publish: {concept: Seldom, facts: "{{@this}}"}}
theirs: {every: 100ms, agent: other, http: {url: %q}, publish: {concept: Theirs, facts: "{{@this}}"}}`, often.URL, seldom.URL, never.URL)
	r.awaitFacts("Often", "1")
	r.awaitStatus("seldom", "state", "ok")
	r.restart()
	asked := often.asked.Load()
	often.say(`2`)
	r.awaitFacts("Often", "2")
	if !testkit.Eventually(func() bool { return often.asked.Load() > asked+1 }) || seldom.asked.Load() != 1 || never.asked.Load() != 0 || r.facts("Seldom") != "" {
		t.Errorf("asked %d, %d and %d times; the dry run wrote %q", often.asked.Load(), seldom.asked.Load(), never.asked.Load(), r.facts("Seldom"))
	}
	nodetest.Expect(t, r.Do("automation_list", `{}`), "automations.#.when", `["every 100ms","every 24h"]`)
}

func TestARunCountsWhatItsFilterLeftOut(t *testing.T) {
	t.Parallel()
	source := newPage(t, `{"devices": [{"name": "phone", "link": "wifi"}, {"name": "printer", "link": "Wi-Fi"}, {"name": "disk", "link": "cable"}]}`)
	r := newRig(t, `list: {http: {url: %q}, publish: {concept: Devices, each: devices, where: {link: wifi}, facts: "{{name}}", visibility: mesh}}`, source.URL)
	nodetest.Expect(t, r.run("list"), "[added,counts.left_out]", `[["phone"],2]`)
	guest := r.As(hmp.Caller{Name: "token:guest", Role: hmp.RoleWrite, Sees: hmp.Mesh})
	nodetest.Expect(t, guest.Do("automation_run", `{"name": "list"}`), "counts", `{"added":0,"retracted":0,"unchanged":1}`)
}
