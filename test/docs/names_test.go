package docs_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/internal/testkit"
)

// A command is what --help says of one.
type command struct {
	path     string
	flags    []string
	examples string
	children map[string]*command
	// takesWords is false for one that only holds others.
	takesWords bool
}

var (
	helpFlag     = regexp.MustCompile(`(?m)^ {2,6}(?:(-\w), )?(--[\w-]+)`)
	helpChild    = regexp.MustCompile(`(?m)^  ([a-z][a-z0-9-]*) +[A-Z]`)
	helpExamples = regexp.MustCompile(`(?s)\nExamples:\n(.*?)\n\n`)
	helpUsage    = regexp.MustCompile(`(?s)\nUsage:\n(.*?)\n(.*)`)
)

// A product is every name that the built binary answers to.
type product struct {
	root       *command
	commands   []*command
	operations map[string]gjson.Result
	// subjects are the first words of the operations' names.
	subjects map[string]bool
	binary   []byte
}

func readProduct(t *testing.T) *product {
	t.Helper()
	box, p := testkit.NewSandbox(t, "home"), &product{operations: map[string]gjson.Result{}, subjects: map[string]bool{}}
	p.root = p.readCommand(box, nil)
	for _, operation := range gjson.Get(box.Run("operations", "--json"), "operations").Array() {
		name := operation.Get("name").Str
		subject, _, _ := strings.Cut(name, "_")
		p.operations[name], p.subjects[subject] = operation.Get("input_schema"), true
	}
	var err error
	if p.binary, err = os.ReadFile(testkit.Binary(t)); err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *product) readCommand(box *testkit.Sandbox, path []string) *command {
	help := box.Run(slices.Concat(path, []string{"--help"})...)
	usage := helpUsage.FindStringSubmatch(help)
	c := &command{path: strings.Join(append([]string{"meshbridge"}, path...), " "), children: map[string]*command{}}
	p.commands = append(p.commands, c)
	if examples := helpExamples.FindStringSubmatch(help); examples != nil {
		c.examples = examples[1]
	}
	for _, flag := range helpFlag.FindAllStringSubmatch(usage[2], -1) {
		c.flags = append(c.flags, flag[1], flag[2])
	}
	for _, child := range helpChild.FindAllStringSubmatch(helpExamples.ReplaceAllString(usage[2], "\n"), -1) {
		c.children[child[1]] = p.readCommand(box, slices.Concat(path, child[1:]))
	}
	c.takesWords = len(c.children) == 0 || len(strings.Fields(usage[1])) > len(path)+2
	return c
}

var (
	commandWord = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	flagWord    = regexp.MustCompile(`^[\[(]?(--[a-z][\w-]*|-[a-z]$)`)
	route       = regexp.MustCompile(`/v1/([a-z0-9]+_\w+)`)
)

// checkCommand judges the words after "meshbridge". They may hold placeholders and brackets.
func (p *product) checkCommand(words []string) error {
	c := p.root
	var flags, rest []string
	for at := 0; at < len(words); at++ {
		word := words[at]
		switch flag := flagWord.FindStringSubmatch(word); {
		case word == "--name" || word == "--home":
			at++
		case flag != nil:
			flags = append(flags, flag[1])
		case len(rest) == 0 && c.children[word] != nil:
			c = c.children[word]
		case len(rest) == 0 && !c.takesWords && commandWord.MatchString(word):
			return fmt.Errorf("%s has no command %q", c.path, word)
		default:
			rest = append(rest, word)
		}
	}
	for _, flag := range flags {
		if !slices.Contains(c.flags, flag) {
			return fmt.Errorf("%s has no flag %s", c.path, flag)
		}
	}
	if c.path == "meshbridge call" && len(rest) > 0 && rest[0] != strings.ToUpper(rest[0]) {
		return p.checkOperation(rest[0], strings.Trim(strings.Join(rest[1:], " "), "'"))
	}
	return nil
}

func (p *product) checkOperation(name, arguments string) error {
	schema, known := p.operations[name]
	switch {
	case !known:
		return fmt.Errorf("there is no operation %s", name)
	case !strings.HasPrefix(arguments, "{"):
		return nil
	case !gjson.Valid(arguments):
		return fmt.Errorf("the arguments of %s are not JSON", name)
	}
	return checkKeys(name, gjson.Parse(arguments), schema)
}

func checkKeys(place string, value, schema gjson.Result) (err error) {
	properties := schema.Get("properties").Map()
	for key, member := range value.ForEach {
		property, known := properties[key.Str]
		switch {
		case value.IsArray():
			err = errors.Join(err, checkKeys(place, member, schema.Get("items")))
		case known:
			err = errors.Join(err, checkKeys(place+"."+key.Str, member, property))
		case value.IsObject() && len(properties) > 0:
			err = errors.Join(err, fmt.Errorf("%s has no argument %s", place, key))
		}
	}
	return err
}

// checkMessage judges JSON that names an operation, as an A2A data part or a Manifold task does.
func (p *product) checkMessage(text string) error {
	for name, arguments := range map[string]string{"operation": "arguments", "command": "args"} {
		if message := gjson.Parse(text); message.Get(name).Exists() {
			return p.checkOperation(message.Get(name).Str, message.Get(arguments).Raw)
		}
	}
	return nil
}

func (p *product) checkSteps(steps []step, err error) error {
	for _, s := range steps {
		for _, call := range s.calls {
			// It may follow another program, such as ssh or sudo.
			if at := slices.Index(call, "meshbridge"); at >= 0 {
				err = errors.Join(err, p.checkCommand(call[at+1:]))
			}
			body, _ := flagValue(call, "-d")
			if operation := route.FindStringSubmatch(strings.Join(call, " ")); operation != nil {
				err = errors.Join(err, p.checkOperation(operation[1], body))
			} else if call[0] == "curl" {
				err = errors.Join(err, p.checkMessage(body))
			}
		}
	}
	return err
}

// unlisted are the names of other programs, and metrics whose names are put together at run time.
var unlisted = []string{"--strict", "--threads", "mesh_sync", "consensus_latency_p50_seconds", "consensus_latency_p95_seconds"}

var snakeCase = regexp.MustCompile(`^([a-z0-9]+)_[a-z0-9_]+$`)

// checkSpan judges inline code that is a command, a flag, or a name like an operation's.
func (p *product) checkSpan(span string) error {
	words := strings.Fields(span)
	switch {
	case len(words) == 0 || slices.Contains(unlisted, words[0]):
		return nil
	case words[0] == "meshbridge":
		return p.checkCommand(words[1:])
	case p.root.children[words[0]] != nil && strings.Contains(span, "--"):
		return p.checkCommand(words)
	}
	if flag := flagWord.FindStringSubmatch(words[0]); flag != nil && strings.HasPrefix(span, "--") && !strings.HasSuffix(flag[1], "-") {
		if !slices.ContainsFunc(p.commands, func(c *command) bool { return slices.Contains(c.flags, flag[1]) }) {
			return fmt.Errorf("no command has the flag %s", flag[1])
		}
	}
	// What looks like an operation may be a field or a metric, whose name is in the program too.
	if name := snakeCase.FindStringSubmatch(span); name != nil && p.subjects[name[1]] && !p.operations[span].Exists() && !bytes.Contains(p.binary, []byte(span)) {
		return fmt.Errorf("the program knows no %s", span)
	}
	return nil
}

func (p *product) checkPage(page page) (faults []string) {
	note := func(line int, err error) {
		if err != nil {
			faults = append(faults, fmt.Sprintf("%s:%d: %v", page.path, line, err))
		}
	}
	for _, b := range page.blocks {
		switch {
		case b.isShell():
			note(b.line, p.checkSteps(b.steps()))
		case b.language == "json" && !gjson.Valid(b.text):
			note(b.line, errors.New("this is not JSON"))
		case b.language == "json":
			note(b.line, p.checkMessage(b.text))
		}
	}
	page.each(codeSpan, func(line int, span string) { note(line, p.checkSpan(span)) })
	return faults
}

func TestWhatIsNamedExists(t *testing.T) {
	t.Parallel()
	p := readProduct(t)
	t.Run("in the pages", func(t *testing.T) {
		for _, page := range allPages(t) {
			for _, fault := range p.checkPage(page) {
				t.Error(fault)
			}
		}
	})
	t.Run("in help", func(t *testing.T) {
		for _, c := range p.commands {
			if err := p.checkSteps(parseShell(c.examples)); err != nil {
				t.Errorf("%s --help: %v", c.path, err)
			}
		}
	})
	t.Run("in the comments of settings", func(t *testing.T) {
		for _, path := range sampleConfigs(t) {
			for _, line := range regexp.MustCompile(`(?m)^# +(meshbridge .*)`).FindAllStringSubmatch(readFile(t, path), -1) {
				if err := p.checkSteps(parseShell(line[1])); err != nil {
					t.Errorf("%s: %v", filepath.Base(path), err)
				}
			}
		}
	})
	t.Run("and the command line's page names every command", func(t *testing.T) {
		reference := readFile(t, filepath.Join(testkit.Root(), "docs", "cli.md"))
		for name := range p.root.children {
			if !regexp.MustCompile("`"+name+"[ `]").MatchString(reference) && name != "help" {
				t.Errorf("docs/cli.md leaves out %s", name)
			}
		}
	})
	t.Run("and a mistake is caught", func(t *testing.T) {
		for _, text := range []string{
			"`meshbridge serch`", "`meshbridge --name a goal lst`", "`invite [--minutes N]`", "`--wait-seconds`", "`goal_modify`",
			"<!-- not run: why -->\n```sh\nX=$(meshbridge token create --rol read)\n```",
			"```console\n$ meshbridge call concept_publish '{\"relations\": [{\"kind\": \"is-a\"}]}'\n```",
			"```sh\ncurl 127.0.0.1/v1/iqp_query -d '{\"q\": 1}'\n```", "```json\n{\"operation\": \"iqp_search\"}\n```",
		} {
			if faults := p.checkPage(parsePage("page", text)); len(faults) != 1 {
				t.Errorf("%s: got %q", text, faults)
			}
		}
	})
}
