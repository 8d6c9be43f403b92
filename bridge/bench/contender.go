package main

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/internal/testkit"
)

// A task is one kind of timed call.
type task int

const (
	rareWordTask task = iota
	questionTask
	writeTask
	getTask
	taskCount
)

var taskNames = [taskCount]string{"rare word", "question", "write", "get"}

// An invocation is a tool's name and its arguments.
type invocation struct {
	tool      string
	arguments map[string]any
}

// A contender is a memory server under measurement.
type contender struct {
	name    string
	command func() *exec.Cmd
	search  func(query string) invocation
	write   func(note) invocation
	// found is the path, in a search's result, of the names of the notes.
	found string
	// samples is how many calls of each task to time.
	samples [taskCount]int

	client   *mcpClient
	notes    *noteMaker
	times    [taskCount]timings
	answered int   // questions that found something
	peak     int64 // the most memory that one of its stdio processes took
}

func peerScript(name string) (string, error) {
	// The FTS5 server does nothing if it is started by way of a link.
	script, err := filepath.EvalSymlinks(filepath.Join(testkit.Root(), "bridge/bench/peers/node_modules", name, "dist/index.js"))
	if err != nil {
		return "", fmt.Errorf("%s needs Node and \"npm ci --prefix bridge/bench/peers\": %w", name, err)
	}
	return script, nil
}

// newReference gives the reference memory server its notes as a file, since it rewrites them all at every call.
func newReference(w *workspace, concepts int) (*contender, error) {
	script, err := peerScript("@modelcontextprotocol/server-memory")
	if err != nil {
		return nil, err
	}
	file := filepath.Join(w.dir, fmt.Sprint("reference-", concepts, ".jsonl"))
	c := &contender{
		name: "server-memory", notes: newNoteMaker(), found: "entities.#.name", samples: [taskCount]int{20, 10, 20},
		command: func() *exec.Cmd {
			command := w.command("node", script)
			command.Env = append(command.Env, "MEMORY_FILE_PATH="+file)
			return command
		},
		search: func(query string) invocation { return invocation{"search_nodes", map[string]any{"query": query}} },
		write: func(n note) invocation {
			return invocation{"create_entities", map[string]any{"entities": []any{n.entity()}}}
		},
	}
	return c, writeMemoryFile(file, c.notes.take(concepts))
}

func newFTS5(w *workspace, concepts int) (*contender, error) {
	script, err := peerScript("@ai-devkit/memory")
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(w.dir, fmt.Sprint("fts5-", concepts))
	c := &contender{
		name: "FTS5", notes: newNoteMaker(), found: "results.#.title", samples: [taskCount]int{1000, 50, 1000},
		command: func() *exec.Cmd {
			command := w.command("node", script)
			command.Env = append(command.Env, "HOME="+dir, "USERPROFILE="+dir)
			return command
		},
		search: func(query string) invocation {
			return invocation{"memory_searchKnowledge", map[string]any{"query": query, "limit": 10}}
		},
		write: func(n note) invocation {
			return invocation{"memory_storeKnowledge", map[string]any{"title": n.name, "content": n.text()}}
		},
	}
	if err := c.start(); err != nil {
		return nil, err
	}
	for i := 0; i < concepts && err == nil; i++ {
		_, _, err = c.call(c.write(c.notes.next()))
	}
	return c, errors.Join(err, c.stop())
}

func newMeshbridge(h *home) *contender {
	return &contender{
		name: "meshbridge", notes: newNoteMaker(), found: "results.#.name", samples: [taskCount]int{1000, 1000, 1000, 1000},
		command: func() *exec.Cmd { return h.command("mcp") },
		search: func(query string) invocation {
			return invocation{"iqp_query", map[string]any{"query": query, "limit": 10}}
		},
		write: func(n note) invocation {
			return invocation{"concept_remember", map[string]any{"name": n.name, "facts": n.facts}}
		},
	}
}

func (c *contender) start() (err error) {
	c.client, err = startMCP(c.command())
	return err
}

// stop ends the stdio process, if there is one, having noted its memory.
func (c *contender) stop() error {
	client := c.client
	if c.client = nil; client == nil {
		return nil
	}
	used, err := memoryOf(client.pid())
	c.peak = max(c.peak, used.largest())
	return errors.Join(err, client.close())
}

func (c *contender) call(call invocation) (gjson.Result, time.Duration, error) {
	return c.client.call(call.tool, call.arguments)
}

// do times one task, and fails unless a search or a get gives the note that is sought.
func (c *contender) do(t task, sought note) (took time.Duration, err error) {
	var result gjson.Result
	name := sought.name
	switch t {
	case rareWordTask:
		result, took, err = c.call(c.search(sought.rareWord))
		name = result.Get(c.found + "|0").Str
	case questionTask:
		if result, took, err = c.call(c.search(c.notes.question())); result.Get(c.found + "|0").Exists() {
			c.answered++
		}
	case writeTask:
		_, took, err = c.call(c.write(c.notes.next()))
	case getTask:
		result, took, err = c.call(invocation{"concept_get", map[string]any{"concept": sought.name}})
		name = result.Get("name").Str
	}
	if name != sought.name {
		err = cmp.Or(err, fmt.Errorf("%s: the %s gave %q instead of %s", c.name, taskNames[t], name, sought.name))
	}
	return took, err
}

// timeTasks interleaves the contenders in rounds, so that a busy moment slows them all.
// Each holds at least its first so many notes.
func timeTasks(contenders []*contender, stored []int) error {
	const rounds, stride = 10, 7919 // a prime, to spread the notes sought
	for round := range rounds {
		for t := range taskCount {
			for at, c := range contenders {
				for i := round; i < c.samples[t]; i += rounds {
					took, err := c.do(t, noteNumbered(1+(i+int(t)*c.samples[t])*stride%stored[at]))
					if err != nil {
						return err
					}
					c.times[t] = append(c.times[t], took)
				}
			}
		}
	}
	return nil
}

// timeStart is the median time from starting the process to holding its first search result.
func (c *contender) timeStart(before func() error) (time.Duration, error) {
	var times timings
	for i := range 7 {
		if err := inTurn(c.stop, before); err != nil {
			return 0, err
		}
		started := time.Now()
		if err := inTurn(c.start, func() error { _, err := c.do(rareWordTask, noteNumbered(1+i)); return err }); err != nil {
			return 0, err
		}
		times = append(times, time.Since(started))
	}
	return times.percentile(50), nil
}
