package main

import (
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"time"
)

const crowdTarget = 3 // times the bytes of the small mesh

// A crowd is a mesh of daemons, each in its own home, that the first has invited.
type crowd struct {
	members []*member
	pids    []int
}

// traffic is the bytes that each member sent, for one write or in one second.
type traffic []float64

func (t traffic) mean() (mean float64) {
	for _, bytes := range t {
		mean += bytes / float64(len(t))
	}
	return mean
}

func crowdBenchmark(flags *flag.FlagSet) func(*workspace) error {
	few := flags.Int("few", 5, "the nodes of the small mesh")
	many := flags.Int("many", 50, "the nodes of the large mesh")
	writes := flags.Int("writes", 40, "how many writes to average over")
	idle := flags.Duration("idle", 30*time.Second, "how long to watch each mesh while nothing is written")
	return func(w *workspace) error {
		if min(*few, *many) < 2 || *writes < 1 || *idle <= 0 {
			return errors.New("--few and --many must be at least 2, --writes at least 1, and --idle above zero")
		}
		if _, err := exec.LookPath("ss"); err != nil {
			return errors.New("counting each daemon's bytes takes Linux's ss, from iproute2")
		}
		small, err := measureCrowd(w, *few, *writes, *idle)
		if err != nil {
			return err
		}
		large, err := measureCrowd(w, *many, *writes, *idle)
		if err != nil {
			return err
		}
		fmt.Printf("bytes for one write, %d nodes against %d: %.2f times for the mean node, %.2f for the busiest (target: %d or less)\n",
			*many, *few, large.mean()/small.mean(), slices.Max(large)/slices.Max(small), crowdTarget)
		fmt.Println("    bytes are all that a daemon sent over TCP, with headers, acknowledgements and the heartbeats meanwhile")
		return nil
	}
}

func measureCrowd(w *workspace, nodes, writes int, idle time.Duration) (perWrite traffic, err error) {
	c, started := &crowd{}, time.Now()
	defer func() {
		for _, m := range c.members {
			err = errors.Join(err, m.leave())
		}
	}()
	if err := inTurn(func() error { return c.gather(w, nodes) }, c.converge); err != nil {
		return nil, err
	}
	fmt.Printf("%d nodes  started, joined and in sync in %.1f s\n", nodes, time.Since(started).Seconds())
	perSecond, err := c.count(idle.Seconds(), func() error { time.Sleep(idle); return nil })
	if err != nil {
		return nil, err
	}
	fmt.Printf("    idle       %.0f bytes/s for the mean node, %.0f for the busiest\n", perSecond.mean(), slices.Max(perSecond))
	if perWrite, err = c.count(float64(writes), func() error { return c.write(writes) }); err != nil {
		return nil, err
	}
	fmt.Printf("    one write  %.0f bytes for the mean node, %.0f for the busiest, %.0f for the author\n", perWrite.mean(), slices.Max(perWrite), perWrite[0])
	if err := c.converge(); err != nil {
		return nil, err
	}
	fmt.Printf("    at the end each has a digest equal to every other's, over %d records\n", c.members[0].shared)
	return perWrite, nil
}

func (c *crowd) gather(w *workspace, nodes int) error {
	for i := range nodes {
		m := &member{home: w.newHome()}
		c.members = append(c.members, m)
		if err := m.arrive(); err != nil {
			return err
		}
		pid, err := m.home.daemonPID()
		if c.pids = append(c.pids, pid); err == nil && i > 0 {
			err = m.join(c.members[0])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *crowd) converge() error {
	for _, m := range c.members {
		err := await("every digest to be equal", 250*time.Millisecond, func() (bool, error) {
			status, _, err := m.client.call("mesh_status", map[string]any{"max_bytes": 1_000_000})
			m.shared = status.Get("peers.0.shared").Int()
			return len(status.Get("peers.#(in_sync==true)#").Array()) == len(c.members)-1, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// write lets each reach every member before making the next, so that no two share a message.
func (c *crowd) write(count int) error {
	for _, n := range newNoteMaker().take(count) {
		if _, _, err := c.members[0].client.call("concept_publish", map[string]any{"name": n.name, "facts": n.facts}); err != nil {
			return err
		}
		for _, m := range c.members[1:] {
			if err := await(n.name+" to arrive", 5*time.Millisecond, func() (bool, error) { return m.finds(n.rareWord, n.name) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// count returns what each member sent during work, for each of so many units.
func (c *crowd) count(units float64, work func() error) (traffic, error) {
	before, err := readSockets()
	if err == nil {
		err = work()
	}
	after, afterErr := readSockets()
	if err := errors.Join(err, afterErr); err != nil {
		return nil, err
	}
	for s := range before {
		if _, open := after[s]; !open && slices.Contains(c.pids, s.pid) {
			return nil, fmt.Errorf("the connection to %s closed, and its count is lost", s.to)
		}
	}
	sent := make(traffic, len(c.pids))
	for s, bytes := range after {
		if at := slices.Index(c.pids, s.pid); at >= 0 {
			sent[at] += float64(bytes-before[s]) / units
		}
	}
	return sent, nil
}

type socket struct {
	from, to string
	pid      int
}

var socketLine = regexp.MustCompile(`(\S+) +(\S+) +users:\S*pid=(\d+).* bytes_sent:(\d+).* segs_out:(\d+)`)

// readSockets returns the kernel's count of the bytes sent on each TCP connection. On loopback members use nothing else.
func readSockets() (map[socket]int, error) {
	const headers = 52 // IPv4, and TCP with timestamps
	table, err := output(exec.Command("ss", "--tcp", "--info", "--processes", "--numeric", "--oneline", "state", "established"))
	sent := map[socket]int{}
	for _, fields := range socketLine.FindAllStringSubmatch(string(table), -1) {
		number := func(at int) int { n, _ := strconv.Atoi(fields[at]); return n }
		sent[socket{fields[1], fields[2], number(3)}] = number(4) + headers*number(5)
	}
	if err == nil && len(sent) == 0 {
		err = errors.New("ss listed no connection with its process and its bytes")
	}
	return sent, err
}
