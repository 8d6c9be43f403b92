package consensus

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/meshbridge/meshbridge/hmp/internal/consensus/agree"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/store"
)

type metricsInput struct {
	Last int `json:"last,omitempty" jsonschema:"minimum=1,maximum=10000" jsonschema_description:"How many of the newest proposals to look at; default 200."`
	reply.Size
}

type metricsResult struct {
	Proposals     int            `json:"proposals"`
	ByStatus      map[string]int `json:"by_status"`
	LatencyP50MS  *float64       `json:"latency_p50_ms,omitempty" jsonschema_description:"From a proposal to its deciding ballot, by their signers' clocks."`
	LatencyP95MS  *float64       `json:"latency_p95_ms,omitempty"`
	Participation *float64       `json:"participation,omitempty" jsonschema_description:"The share of seats that voted, on proposals that are over."`
	Agreement     *float64       `json:"agreement,omitempty" jsonschema_description:"The share of ballots that were for the final result."`
	DoubleVotes   int            `json:"double_votes"`
	Seats         []seatMetrics  `json:"seats"`
	Franchise
	reply.More
}

type seatMetrics struct {
	DID           string   `json:"did"`
	Participation *float64 `json:"participation,omitempty"`
	Agreement     *float64 `json:"agreement,omitempty"`
}

// A showing counts how seats took part.
type showing struct{ asked, voted, judged, agreed int }

func share(part, whole int) *float64 {
	if whole == 0 {
		return nil
	}
	return new(math.Round(1000*float64(part)/float64(whole)) / 1000)
}

func (s *showing) add(vote, status string) {
	s.asked++
	if vote == "" {
		return
	}
	if s.voted++; Final(status) {
		s.judged++
	}
	if (vote == agree.Yes && status == Accepted) || (vote == agree.No && status == Rejected) {
		s.agreed++
	}
}

func metrics(tx *ledger.Tx, in metricsInput) (metricsResult, error) {
	if !tx.Caller.Reads(store.Mesh) {
		return metricsResult{}, fault.New(fault.Forbidden, "votes are the mesh's, and this caller sees only what is public")
	}
	roll, err := CurrentRoll(tx)
	result := metricsResult{ByStatus: map[string]int{}, Franchise: roll.Franchise(tx)}
	var latencies []float64
	var all showing
	seats := map[string]*showing{}
	for r := range newest(tx, store.LastPlace) {
		if result.Proposals == cmp.Or(in.Last, 200) {
			break
		}
		status := r.Status(tx.Now)
		result.Proposals++
		result.ByStatus[status]++
		result.DoubleVotes += len(r.doubleVotes())
		if at, decided := r.decidedAt(); decided {
			latencies = append(latencies, max(float64(at.Sub(r.Time).Microseconds())/1000, 0))
		}
		if status == Open || status == Provisional || r.Stranded() {
			continue
		}
		for _, seat := range r.term.Seats {
			seats[seat.DID] = cmp.Or(seats[seat.DID], &showing{})
			seats[seat.DID].add(r.voteOf(seat.DID), status)
			all.add(r.voteOf(seat.DID), status)
		}
	}
	if slices.Sort(latencies); len(latencies) > 0 {
		result.LatencyP50MS, result.LatencyP95MS = &latencies[len(latencies)/2], &latencies[len(latencies)*95/100]
	}
	result.Participation, result.Agreement = share(all.voted, all.asked), share(all.agreed, all.judged)
	budget := in.Budget()
	for _, did := range slices.Sorted(maps.Keys(seats)) {
		s := seats[did]
		if row := (seatMetrics{did, share(s.voted, s.asked), share(s.agreed, s.judged)}); budget.Offer(row) {
			result.Seats = append(result.Seats, row)
		}
	}
	result.More = budget.More("")
	return result, err
}
