package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

func newRememberCommand(a *app) *cobra.Command {
	command := newSaveCommand(a, "remember", "Keep facts about a concept, for yourself")
	command.SuggestFor = []string{"add", "save", "store", "note"}
	return command
}

func newPublishCommand(a *app) *cobra.Command {
	return newSaveCommand(a, "publish", "Share facts about a concept with your mesh")
}

func newSaveCommand(a *app, verb, short string) *cobra.Command {
	var links, more []string
	command := &cobra.Command{
		Use: verb + " CONCEPT [FACT...]", Short: short, Args: takes(1, many),
		Example: fmt.Sprintf(`  meshbridge %[1]s Login "tokens expire after 15 minutes" "refresh tokens last a week"
  meshbridge %[1]s API --description "Our public interface" --relation depends-on=Login
  meshbridge %[1]s Login "tokens expire after 10 minutes" --replaces FACT_ID`, verb),
		RunE: func(command *cobra.Command, words []string) error {
			relations, err := parseRelations(links)
			if err != nil {
				return err
			}
			if isUnquoted(words[1:]) {
				return invalid("this would save each word as a fact; put quotes round the fact, as in %s %q %q, or give each with --fact",
					verb, words[0], strings.Join(words[1:], " "))
			}
			facts := slices.Concat(words[1:], more)
			arguments := fields{"name": words[0], "facts": facts, "relations": relations}
			arguments.withFlags(command, "description", "replaces", "snapshot", "tags", "project", "visibility")
			return a.run(command.Context(), "concept_"+verb, arguments, func(p printer, saved gjson.Result) {
				if printSaved(p, saved); len(facts)+len(links) == 0 && arguments["description"] == nil && arguments["tags"] == nil && arguments["snapshot"] == nil {
					p.line("That is only a concept's name. Facts follow it: meshbridge %s CONCEPT \"FACT\"", verb)
				}
			})
		},
	}
	command.Flags().StringP("description", "d", "", "`text` that says what the concept is")
	command.Flags().StringArrayVar(&more, "fact", nil, "a further `fact`; may be repeated")
	command.Flags().StringArrayVar(&links, "relation", nil, "a link to another concept, as `TYPE=TARGET`; may be repeated")
	command.Flags().StringSlice("replaces", nil, "the `ids` of facts that these correct, with commas")
	command.Flags().Bool("snapshot", false, "these facts are the whole list: retract your others")
	addWriteFlags(command)
	return command
}

// isUnquoted reports whether facts look like one sentence that the shell has split.
func isUnquoted(facts []string) bool {
	return len(facts) >= 3 && !slices.ContainsFunc(facts, func(fact string) bool { return len(strings.Fields(fact)) != 1 })
}

func parseRelations(links []string) (relations []fields, _ error) {
	for _, link := range links {
		kind, target, found := strings.Cut(link, "=")
		if !found {
			return nil, invalid("--relation: write %.80q as TYPE=TARGET, such as depends-on=Login", link)
		}
		relations = append(relations, fields{"type": kind, "target": target})
	}
	return relations, nil
}

func printSaved(p printer, saved gjson.Result) {
	changes := counted(saved.Get("facts_added").Int(), "new fact")
	if added := saved.Get("relations_added").Int(); added > 0 {
		changes += ", " + counted(added, "new relation")
	}
	if retired := saved.Get("facts_retired").Int(); retired > 0 {
		changes += ", " + counted(retired, "fact") + " retired"
	}
	p.line("Saved %s: %s.", title(saved), changes)
	printAudience(p, saved)
	for _, note := range saved.Get("notes").Array() {
		p.line("  %s", note)
	}
}

func newShowCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "show CONCEPT", Short: "Show a concept's facts and relations, and who stated them", Args: takes(1, many),
		SuggestFor: []string{"get", "read"},
		Example:    "  meshbridge show Login\n  meshbridge show Login --as-of 2026-01-31",
		RunE: func(command *cobra.Command, words []string) error {
			return a.read(command, "concept_get", fields{"concept": strings.Join(words, " ")}.withFlags(command, "as-of"), printConcept)
		},
	}
	addMomentFlag(command, "as-of", ago, "show it as it stood at this `time`")
	addReadFlags(command)
	return command
}

func printConcept(p page, concept gjson.Result) {
	p.line("%s", title(concept))
	p.text("  ", concept.Get("description").Str)
	if tags := texts(concept.Get("tags")); len(tags) > 0 {
		p.line("  tags %s", strings.Join(tags, ", "))
	}
	p.line("  %s\n  id %s", p.attribution(concept), concept.Get("id"))
	for _, fact := range p.section("Facts", concept.Get("facts")) {
		p.statement(fact.Get("text").Str, fact)
	}
	for _, relation := range p.section("Relations", concept.Get("relations")) {
		p.statement(relation.Get("type").Str+" -> "+relation.Get("target").Str, relation)
	}
	for _, relation := range p.section("Relations to it", concept.Get("incoming")) {
		p.statement(relation.Get("source").Str+" -> "+relation.Get("type").Str, relation)
	}
	for _, dispute := range p.section("Disputes", concept.Get("disputes")) {
		p.line("  - %s: %s", dispute.Get("kind"), dispute.Get("statement"))
		p.line("      by %s, %s", p.agent(dispute.Get("by")), joinPresent(", ", when(dispute.Get("time")), dispute.Get("reason").Str))
		for _, rival := range dispute.Get("instead").Array() {
			p.line("      instead %s", rival)
		}
	}
}

// section returns a list's items, and prints their heading if there are any.
func (p page) section(heading string, list gjson.Result) []gjson.Result {
	items := list.Array()
	if len(items) > 0 {
		p.line("\n%s", heading)
	}
	return items
}

func newHistoryCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "history CONCEPT", Short: "List all that was ever said of a concept, newest first", Args: takes(1, many),
		Example: "  meshbridge history Login\n  meshbridge history Login --contains expire",
		RunE: func(command *cobra.Command, words []string) error {
			return a.read(command, "concept_history", fields{"concept": strings.Join(words, " ")}.withFlags(command, "contains"), printHistory)
		},
	}
	command.Flags().String("contains", "", "only statements that hold this `text`")
	addReadFlags(command)
	return command
}

func printHistory(p page, concept gjson.Result) {
	p.line("%s", title(concept))
	for _, said := range concept.Get("history").Array() {
		p.statement(joinPresent(": ", said.Get("kind").Str, said.Get("name").Str, said.Get("text").Str), said)
		if retired := said.Get("retired"); retired.Exists() {
			p.line("      %s by %s, %s", said.Get("standing"), p.agent(retired.Get("by")), joinPresent(": ", when(retired.Get("time")), retired.Get("reason").Str))
		}
	}
}
