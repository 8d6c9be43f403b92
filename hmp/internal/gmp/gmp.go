// Package gmp is the Goal Management Protocol: goals, their tasks, and who holds each.
//
// Where a task stands is worked out from its records whenever it is read. One
// agent, the grantor, writes its leases, which is what gives a claim one winner.
// All records of a goal have the goal's level, so whoever reads one reads them all.
package gmp

import (
	"cmp"
	"context"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/core"
	"github.com/meshbridge/meshbridge/hmp/internal/egp"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/ndp"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// Options are the timings of tasks. The zero value is usable.
type Options struct {
	// Lease is how long a claim lasts without news, for tasks that set none. Zero means an hour.
	Lease time.Duration
	// OfflineAfter is how long a holder may be out of reach before its task moves on. Zero means five minutes.
	OfflineAfter time.Duration
}

// A Coordinator grants, claims and reallocates tasks for one node.
type Coordinator struct {
	ledger       *ledger.Ledger
	mesh         *ndp.Mesh
	judge        *egp.Judge
	options      Options
	capabilities []string
	contracts    *contracts
	attendance   attendance
}

// NewCoordinator registers GMP's methods on a mesh. capabilities are this node's own.
func NewCoordinator(l *ledger.Ledger, mesh *ndp.Mesh, judge *egp.Judge, options Options, capabilities []string, contractors map[string]wiring.Contractor) *Coordinator {
	options.Lease = min(max(cmp.Or(options.Lease, time.Hour), time.Second), longestLease)
	options.OfflineAfter = cmp.Or(options.OfflineAfter, 5*time.Minute)
	c := &Coordinator{
		ledger: l, mesh: mesh, judge: judge, options: options, capabilities: capabilities,
		contracts: newContracts(l, contractors), attendance: attendance{grace: options.OfflineAfter},
	}
	ndp.Handle(mesh, methodClaim, c.answerClaim)
	return c
}

// Run keeps leases, notices and contractors' work up to date until ctx ends.
func (c *Coordinator) Run(ctx context.Context) {
	k := &keeper{Coordinator: c, ctx: ctx}
	c.ledger.Follow(ctx, watcher, k.work)
	c.contracts.wait()
}

// Busy reports whether a contractor is at work for this node.
func (c *Coordinator) Busy() bool { return c.contracts.busy() }

// Operations returns GMP's rows of the catalogue. c may be nil if they are never run.
func Operations(c *Coordinator, model *core.Client) []op.Operation {
	return []op.Operation{
		op.Write(op.Spec{
			Name: "goal_create", Title: "Create a goal", Toolset: op.Core,
			Description: "Set a goal for the mesh; then add tasks.",
		}, gated(c, createGoal)),
		op.Write(op.Spec{
			Name: "task_create", Title: "Create a task", Toolset: op.Core,
			Description: "Add a task to a goal, for any agent to claim.",
		}, gated(c, c.createTask)),
		op.Direct(op.Spec{
			Name: "task_claim", Title: "Claim a task", Toolset: op.Core,
			Description: "Take a task before working on it, or renew your lease. With no task_id, takes the most urgent ready one.",
		}, c.claim),
		op.Direct(op.Spec{
			Name: "task_update", Title: "Report on a task", Toolset: op.Core,
			Description: "Report progress, which renews your lease, or the outcome.",
		}, c.update),
		op.Read(op.Spec{
			Name: "goal_get", Title: "Show a goal", Toolset: op.Work,
			Description: "Show a goal with its progress, participants, subgoals and tasks.",
		}, getGoal),
		op.Read(op.Spec{
			Name: "goal_list", Title: "List goals", Toolset: op.Work,
			Description: "List goals with their progress, newest first.",
		}, listGoals),
		op.Write(op.Spec{
			Name: "goal_edit", Title: "Change a goal", Toolset: op.Work,
			Description: "Reword, reprioritise, complete, cancel or reopen a goal. For its creator, and agents that the creator rates 0.9 or more.",
		}, gated(c, updateGoal)),
		op.Direct(op.Spec{
			Name: "goal_decompose", Title: "Break a goal into tasks", Toolset: op.Work, OpenWorld: true,
			Description: "Have the Core, a configured model, add tasks with their dependencies to a goal.",
		}, planner{c, model}.decompose),
		op.Direct(op.Spec{
			Name: "task_get", Title: "Show a task", Toolset: op.Work, ReadOnly: true, Idempotent: true,
			Description: "Show a task, who holds it, its result and its history. With wait_seconds, waits until it is completed, failed or cancelled.",
		}, getTask),
		op.Read(op.Spec{
			Name: "task_list", Title: "List tasks", Toolset: op.Work,
			Description: "List unfinished tasks, most urgent first. The status ready gives the queue of what can be claimed now.",
		}, listTasks),
		op.Write(op.Spec{
			Name: "task_edit", Title: "Change a task", Toolset: op.Work,
			Description: "Reword, reprioritise, reorder, cancel or reopen a task. For its creator, and agents that the creator rates 0.9 or more.",
		}, gated(c, editTask)),
		op.Write(op.Spec{
			Name: "task_delegate", Title: "Delegate a task", Toolset: op.Work, OpenWorld: true,
			Description: "Give a task of yours to an agent, or to the best one online by capability, trust and load. It moves on if that agent fails, stalls or disappears.",
		}, gated(c, c.delegate)),
		op.Write(op.Spec{
			Name: "task_assign", Title: "Create and delegate a task", Toolset: op.Work, OpenWorld: true,
			Description: "task_create and task_delegate in one step, so that nothing is left behind if nobody can take it.",
		}, gated(c, c.assign)),
	}
}
