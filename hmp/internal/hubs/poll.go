package hubs

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/internal/wiring"
)

const (
	viaHub  = "hub"
	viaMesh = "mesh"

	// mostAsked is what a hub lets one source have in flight.
	mostAsked = 100
	// hubPatience is how long the hubs have to themselves, at most.
	hubPatience  = 250 * time.Millisecond
	largestProof = 4 << 10
)

// A poll collects one escalation's votes.
type poll struct {
	validators []string
	decided    context.CancelFunc

	mu sync.Mutex // guards the rest
	tally
	asked  map[string]bool
	closed bool
}

// poll asks the agents with a capability until the outcome is known, all have
// answered, or the task's time is up. Validators that the hubs are slow to
// reach, or can't, are asked over the mesh.
func (d *Desk) poll(ctx context.Context, self wiring.HubStatus, capability string, task wiring.HubTask, start tally) tally {
	ctx, cancel := context.WithTimeout(ctx, task.Timeout)
	defer cancel()
	p := &poll{validators: self.Validators, decided: cancel, tally: start, asked: map[string]bool{}}
	hubsDone := make(chan struct{})
	go func() {
		defer close(hubsDone)
		d.pollHubs(ctx, p, self, capability, task)
	}()
	select {
	case <-hubsDone:
	case <-time.After(min(task.Timeout/3, hubPatience)):
	}
	if ctx.Err() == nil {
		d.askMembers(ctx, task, func(agent wiring.HubStatus) bool {
			return (capability == task.Command || slices.Contains(agent.Capabilities, capability)) && p.awaits(agent.Address)
		}, func(agent wiring.HubStatus, result wiring.HubResult, err error) {
			p.take(agent.Name, viaMesh, result, err)
		})
	}
	<-hubsDone
	if p.Outcome = p.outcome(); p.Outcome == undecided && len(p.Votes)+len(p.Uncounted) == 0 {
		p.Uncounted = []string{fmt.Sprintf("anyone: no agent offers %.80q", capability)}
	}
	return p.tally
}

func (d *Desk) pollHubs(ctx context.Context, p *poll, self wiring.HubStatus, capability string, task wiring.HubTask) {
	labels, _ := labelsOf(self, task.Hub) // With no hub there is still the mesh.
	var asking sync.WaitGroup
	for _, label := range labels {
		asking.Go(func() {
			agents, err := d.port.Agents(ctx, label, capability)
			if err != nil {
				p.take("hub "+label, viaHub, wiring.HubResult{}, err)
			}
			for _, agent := range agents {
				own := task
				if own.Hub, own.Target = label, targetOf(agent); p.first(own.Target) {
					asking.Go(func() {
						result, err := d.port.Send(ctx, own)
						p.take(own.Target, viaHub, result, err)
					})
				}
			}
		})
	}
	asking.Wait()
}

// first reports whether an agent is still to be asked. Federated hubs list each other's.
func (p *poll) first(target string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.asked[target] || len(p.asked) == mostAsked {
		return false
	}
	p.asked[target] = true
	return true
}

func (p *poll) awaits(address string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Contains(p.validators, address) && !p.hasVoted(address)
}

func (p *poll) hasVoted(address string) bool {
	return slices.ContainsFunc(p.Votes, func(b ballot) bool { return b.Signer == address })
}

// take counts an answer, if it is a listed validator's first signed vote.
func (p *poll) take(agent, via string, result wiring.HubResult, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	output, why := gjson.ParseBytes(result.Output), ""
	switch agent = fmt.Sprintf("%.256s", agent); {
	case p.closed || p.hasVoted(result.Signer):
		return
	case err != nil:
		why = err.Error()
	case result.Status != success:
		why = result.Status + ": " + result.Error
	case result.Signer == "":
		why = "its answer is not signed"
	case !slices.Contains(p.validators, result.Signer):
		why = result.Signer + " is not a validator in manifold.signers"
	case !isVote(output.Get("vote").Str) || len(result.Output)+len(result.Payload) > largestProof:
		why = "its answer must have a vote of block, allow or abstain, and take under 4 KiB"
	}
	if why != "" {
		p.Uncounted = append(p.Uncounted, fmt.Sprintf("%s: %.300s", agent, why))
		return
	}
	p.Votes = append(p.Votes, ballot{
		Agent: agent, Signer: result.Signer, Via: via,
		verdict: verdict{Vote: output.Get("vote").Str, Reason: output.Get("reason").Str, Profile: output.Get("profile").Str},
		Proof:   &proof{Output: string(result.Output), Payload: result.Payload, Signature: result.Signature},
	})
	if p.closed = p.outcome() != undecided || len(p.Votes) == p.Validators; p.closed {
		p.decided()
	}
}
