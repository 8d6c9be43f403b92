package config

import (
	"fmt"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/meshbridge/meshbridge/hmp"
)

func voteSettings(v *hmp.Voting) map[string]setter {
	return map[string]setter{
		"vote.mode": choice(&v.Mode, "ask", "rules", "core"),
		"vote.seat": boolean(&v.Seat),
		"vote.see":  word(&v.Sees),
	}
}

// decodeVote refuses rules with no mode, since the default one would pass over them in silence.
func (c *Config) decodeVote(keys section) func(string, *yaml.Node) error {
	keys["rules"] = c.decodeVoteRules
	return func(path string, node *yaml.Node) error {
		if err := keys.decode(path, node); err != nil || len(c.Vote.Rules) == 0 {
			return err
		}
		if _, mode := entryIn(node, "mode"); mode != nil {
			return nil
		}
		return fmt.Errorf(`line %d: %s: has rules but no mode; add "mode: rules", or "mode: ask" to use them only under serve --vote rules`, node.Line, path)
	}
}

func (c *Config) decodeVoteRules(path string, node *yaml.Node) error {
	if node.Kind != yaml.SequenceNode || len(node.Content) == 0 {
		return fmt.Errorf("line %d: %s: expected a list of rules, each starting with \"- when:\"; remove the key to get the built-in ones", node.Line, path)
	}
	for i, item := range node.Content {
		var rule hmp.VoteRule
		path := fmt.Sprintf("%s[%d]", path, i)
		err := section{
			"when":   oneValue(text(&rule.When)),
			"vote":   oneValue(choice(&rule.Vote, "yes", "no", "abstain", "ask")),
			"reason": oneValue(text(&rule.Reason)),
			"confidence": oneValue(func(value string) (err error) {
				if rule.Confidence, err = strconv.ParseFloat(value, 64); err != nil || !(rule.Confidence > 0 && rule.Confidence <= 1) {
					return fmt.Errorf("%.40q is not a number above 0 and up to 1, such as 0.8", value)
				}
				return nil
			}),
		}.needs("when", "vote")(path, resolve(item))
		if err != nil {
			return err
		}
		if _, when := entryIn(resolve(item), "when"); when.Style&yaml.TaggedStyle != 0 {
			return fmt.Errorf("line %d: %s: YAML takes a leading ! for a tag; put the condition in quotes", when.Line, path)
		}
		if err := rule.Check(); err != nil {
			return fmt.Errorf("line %d: %s: %w", item.Line, path, err)
		}
		c.Vote.Rules = append(c.Vote.Rules, rule)
	}
	return nil
}
