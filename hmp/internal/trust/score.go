package trust

import (
	"maps"
	"math"
	"slices"
	"time"
)

const (
	maxHops = 3
	// halfLife is how quickly conduct is forgotten.
	halfLife = 30 * 24 * time.Hour
)

// A Hop is one rating along a path of trust.
type Hop struct {
	From   string  `json:"from"`
	To     string  `json:"to"`
	Rating float64 `json:"rating"`
}

// A Path leads from this agent to another. Its value is the product of its ratings.
type Path struct {
	Hops  []Hop
	Value float64
}

func (s *Society) pathTo(did string) Path {
	s.pathsOnce.Do(s.findPaths)
	return s.paths[did]
}

// findPaths keeps the best path to each member. This agent's own rating beats
// any path, so nobody can vouch around it.
func (s *Society) findPaths() {
	s.paths = map[string]Path{s.self: {Value: 1}}
	own := s.known(s.self).rates
	for hop := range maxHops {
		reached := maps.Clone(s.paths)
		for _, from := range slices.Sorted(maps.Keys(reached)) {
			if from != s.self && (!s.Member(from) || s.Blocks(from)) {
				continue
			}
			for to := range s.known(from).rates {
				rating, rated := s.Rating(from, to)
				value := reached[from].Value * rating
				best, known := s.paths[to]
				if rated && (hop == 0 || len(own[to]) == 0) && (!known || value > best.Value) {
					s.paths[to] = Path{Hops: append(slices.Clip(reached[from].Hops), Hop{from, to, rating}), Value: value}
				}
			}
		}
	}
}

// Conduct returns what an agent's recent conduct takes off its trust: zero or
// less. Good conduct only makes up for bad, so that no gate can be farmed open.
func (s *Society) Conduct(did string, now time.Time) float64 {
	sum := 0.0
	for _, observation := range s.known(did).observed {
		sum += decayed(observation.Says.Change, observation.Time, now)
	}
	return min(sum, 0)
}

func decayed(change float64, then, now time.Time) float64 {
	return change * math.Exp2(-max(now.Sub(then), 0).Hours()/halfLife.Hours())
}

// Trust implements ledger.Society.
func (s *Society) Trust(did string, now time.Time) float64 {
	switch status := s.Status(did); {
	case did == s.self:
		return 1
	case status == Expelled || status == Stranger || s.Restriction(did, now) != Clear:
		return 0
	case s.Linked(s.self, did):
		return 1
	}
	return round(max(s.pathTo(did).Value+s.Conduct(did, now), 0))
}

// round keeps 0.9 × 0.8 at 0.72, so that gates compare as people expect.
func round(value float64) float64 { return math.Round(value*1e4) / 1e4 }

// TrustedThrough lists the members whose best path of trust leads through an agent.
func (s *Society) TrustedThrough(did string) []string {
	return slices.DeleteFunc(s.Members(), func(member string) bool {
		return did == s.self || !slices.ContainsFunc(s.pathTo(member).Hops, func(hop Hop) bool { return hop.From == did })
	})
}
