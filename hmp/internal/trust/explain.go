package trust

import (
	"slices"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

type explainResult struct {
	Card
	Basis      string     `json:"basis" jsonschema:"enum=self,enum=device,enum=rating,enum=path,enum=none"`
	Path       []Hop      `json:"path" jsonschema_description:"The ratings whose product is the trust, before conduct."`
	Conduct    float64    `json:"conduct" jsonschema_description:"What recent conduct takes off."`
	Gates      gates      `json:"gates"`
	Flags      []string   `json:"flags" jsonschema_description:"Odd behaviour seen lately."`
	Reputation reputation `json:"reputation"`
}

type gates struct {
	SensitiveVotes   bool `json:"sensitive_votes" jsonschema_description:"Trust of 0.7 or more."`
	EthicalProposals bool `json:"ethical_proposals" jsonschema_description:"Trust of 0.8 or more."`
	TrustedRecords   bool `json:"trusted_records" jsonschema_description:"Your own rating of 0.9 or more; a path is not enough."`
}

// reputation is HMP's reputation profile.
type reputation struct {
	AgentID           string    `json:"agent_id"`
	TrustScore        float64   `json:"trust_score"`
	ParticipationRate float64   `json:"participation_rate"`
	EthicalCompliance float64   `json:"ethical_compliance"`
	ContributionIndex int       `json:"contribution_index"`
	LastUpdated       time.Time `json:"last_updated"`
	History           []change  `json:"history"`
}

type change struct {
	Timestamp time.Time `json:"timestamp"`
	Event     string    `json:"event"`
	Change    float64   `json:"change"`
}

func explain(tx *ledger.Tx, in agentInput) (explainResult, error) {
	did, err := Resolve(tx, "agent", in.Agent)
	if err != nil {
		return explainResult{}, err
	}
	s := Of(tx)
	result := explainResult{Card: CardOf(tx, did), Basis: s.basis(did), Path: s.pathTo(did).Hops}
	result.Gates = gates{
		SensitiveVotes: result.Trust >= SensitiveVoteGate, EthicalProposals: result.Trust >= EthicalProposalGate,
		TrustedRecords: result.Restriction == "" && s.Confides(did),
	}
	result.Reputation = reputation{AgentID: did, TrustScore: result.Trust, EthicalCompliance: 1, LastUpdated: tx.Now.Truncate(time.Second)}
	result.Reputation.countWork(tx)
	// Conduct is kept in private records.
	if tx.Caller.Reads(store.Private) {
		result.addConduct(s, tx.Now)
	}
	return result, nil
}

func (s *Society) basis(did string) string {
	switch hops := len(s.pathTo(did).Hops); {
	case did == s.self:
		return "self"
	case s.Linked(s.self, did):
		return "device"
	case hops == 0:
		return "none"
	case hops == 1:
		return "rating"
	}
	return "path"
}

func (r *reputation) countWork(tx *ledger.Tx) {
	seated, voted := 0, 0
	for outcome := range consensus.Outcomes(tx, r.AgentID) {
		if outcome.Seated {
			seated++
			if outcome.Vote != "" {
				voted++
			}
		}
	}
	r.ParticipationRate = round(float64(voted) / float64(max(seated, 1)))
	for record := range tx.Since(0) {
		if record.Author == r.AgentID && tx.Tier(record) == ledger.ContentTier {
			r.ContributionIndex++
		}
	}
}

func (e *explainResult) addConduct(s *Society, now time.Time) {
	const longestHistory = 40
	e.Conduct = round(s.Conduct(e.DID, now))
	history, previous := &e.Reputation.History, 0.0
	for _, rating := range s.known(s.self).rates[e.DID] {
		*history = append(*history, change{rating.Time, "rated", round(rating.Says.Value - previous)})
		previous = rating.Says.Value
	}
	for _, o := range s.known(e.DID).observed {
		*history = append(*history, change{o.Time, o.Says.Event, o.Says.Change})
		if o.Says.Change < 0 && now.Sub(o.Time) < halfLife && !slices.Contains(e.Flags, o.Says.Event) {
			e.Flags = append(e.Flags, o.Says.Event)
		}
		if o.Says.Event == SentInvalid || o.Says.Event == DoubleVote {
			e.Reputation.EthicalCompliance = round(max(e.Reputation.EthicalCompliance+decayed(o.Says.Change, o.Time, now), 0))
		}
	}
	slices.SortStableFunc(*history, func(a, b change) int { return a.Timestamp.Compare(b.Timestamp) })
	*history = (*history)[max(len(*history)-longestHistory, 0):]
}
