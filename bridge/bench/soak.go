package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/meshbridge/meshbridge/internal/sleep"
)

const (
	// One errand in writeEvery replaces the only fact of its client's concept, so what is live stays the same size.
	writeEvery = 20
	// redialEvery errands a client hangs up and comes back, which is where leaks tend to be.
	redialEvery = 30
	soakPeers   = 2
	// A peer stays for peerStay on average, and is away for half as long.
	peerStay = 20 * time.Second
)

type soak struct {
	house             *house
	pace              time.Duration
	errands, arrivals atomic.Int64
	// lull is held by each errand, and alone by each reading, so that calls that queue on a busy machine are not taken for a leak.
	lull sync.RWMutex
}

func soakBenchmark(flags *flag.FlagSet) func(*workspace) error {
	length := flags.Duration("time", 10*time.Minute, "how long to run")
	clients := flags.Int("clients", 64, "how many clients to spread over the doors")
	pace := flags.Duration("pace", time.Second, "a client's mean pause between errands")
	return func(w *workspace) (err error) {
		if *clients < 1 || *pace <= 0 || *length < 10*time.Second {
			return errors.New("it needs a client, a pace and at least ten seconds")
		}
		s := &soak{pace: *pace}
		if s.house, err = openHouse(w, ""); err != nil {
			return err
		}
		defer s.house.stop()
		node, peers := &member{home: s.house.home}, make([]*member, soakPeers)
		if err := node.arrive(); err != nil {
			return err
		}
		defer node.client.close()
		if err := stock(node); err != nil {
			return err
		}
		for i := range peers {
			peers[i] = &member{home: w.newHome()}
			defer peers[i].leave() //nolint:errcheck // the workspace stops its daemon in any case
			if err := errors.Join(peers[i].arrive(), peers[i].join(node)); err != nil {
				return err
			}
		}
		readings, err := s.run(*length, *clients, peers)
		fmt.Printf("load      %d errands by %d clients over %d doors; peers came back %d times\n", s.errands.Load(), *clients, len(s.house.doors()), s.arrivals.Load())
		if err != nil {
			return err
		}
		fmt.Printf("errors    none in %v\n", *length)
		return errors.Join(readings.report(s.errands.Load()), agree(node, peers))
	}
}

// stock gives the searches something to find that the writes do not add to.
func stock(node *member) error {
	facts := make([]string, 100)
	for i := range facts {
		facts[i] = fmt.Sprintf("The level of tank %d is normal", i)
	}
	_, _, err := node.client.call("concept_publish", object{"name": "Tanks", "facts": facts})
	return err
}

// run ends at the first error.
func (s *soak) run(length time.Duration, clients int, peers []*member) (taken readings, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), length)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	doors := s.house.doors()
	for i := range clients {
		group.Go(func() error { return s.client(ctx, doors[i%len(doors)], fmt.Sprint("Client ", i)) })
	}
	for _, peer := range peers {
		group.Go(func() error { return s.comeAndGo(ctx, peer) })
	}
	group.Go(func() (err error) {
		taken, err = s.house.watch(ctx, length/soakReadings, &s.lull)
		return err
	})
	// An event stream waits for a write, so they go on until every client has stopped.
	stopBystander, err := s.house.startBystander(time.Second)
	if err != nil {
		cancel()
		return nil, errors.Join(err, group.Wait())
	}
	err = group.Wait()
	return taken, errors.Join(err, stopBystander())
}

func (s *soak) client(ctx context.Context, d door, concept string) error {
	for sleep.For(ctx, rand.N(2*s.pace)) {
		l, err := d.dial()
		if err != nil {
			return fmt.Errorf("%s: %w", d.name, err)
		}
		for i := 0; i < redialEvery && err == nil && sleep.For(ctx, rand.N(2*s.pace)); i++ {
			e := errand{text: fmt.Sprint("the level is ", rand.N(100))}
			if rand.N(writeEvery) == 0 {
				e = errand{concept: concept, text: fmt.Sprint("reading ", rand.N(100))}
			}
			s.lull.RLock()
			err = d.ask(l, e)
			s.lull.RUnlock()
			s.errands.Add(1)
		}
		if err := errors.Join(err, l.close()); err != nil {
			return err
		}
	}
	return nil
}

// comeAndGo stops a peer's daemon and starts it again, with a write each time. It leaves the peer online.
func (s *soak) comeAndGo(ctx context.Context, peer *member) error {
	for sleep.For(ctx, peerStay/2+rand.N(peerStay)) {
		if err := peer.leave(); err != nil {
			return err
		}
		sleep.For(ctx, rand.N(peerStay))
		if err := peer.arrive(); err != nil {
			return err
		}
		if _, _, err := peer.client.call(errand{concept: "Peer " + peer.did, text: fmt.Sprint("arrival ", s.arrivals.Add(1))}.operation()); err != nil {
			return err
		}
	}
	return nil
}

func agree(node *member, peers []*member) error {
	// The second round sees that what one peer brought has reached the other.
	for range 2 {
		for _, peer := range peers {
			if err := node.awaitSync(peer); err != nil {
				return err
			}
		}
	}
	fmt.Printf("digests   equal with each of %d peers, over %d records\n", len(peers), node.shared)
	return nil
}
