package docs_test

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A step is one statement of a shell block.
type step struct {
	text       string
	background bool
	// remark is the comment at its end.
	remark string
	// calls are the words of each program that it runs.
	calls [][]string
	// shown are the lines of output that the page gives.
	shown []string
}

func parseShell(script string) (steps []step, _ error) {
	file, err := syntax.NewParser(syntax.KeepComments(true), syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	for _, statement := range file.Stmts {
		end := statement.End()
		if statement.Background {
			end = statement.Semicolon
		}
		s := step{background: statement.Background}
		syntax.Walk(statement, func(node syntax.Node) bool {
			if redirect, is := node.(*syntax.Redirect); is && redirect.Hdoc != nil && redirect.Hdoc.End().After(end) {
				end = redirect.Hdoc.End()
			}
			if call, is := node.(*syntax.CallExpr); is && len(call.Args) > 0 {
				s.calls = append(s.calls, wordsOf(call))
			}
			return true
		})
		for _, comment := range statement.Comments {
			if comment.Pos().After(statement.Pos()) {
				s.remark = comment.Text
			}
		}
		s.text = script[statement.Pos().Offset():end.Offset()]
		steps = append(steps, s)
	}
	return steps, nil
}

// wordsOf takes off the quotes. What the shell would substitute becomes "$".
func wordsOf(call *syntax.CallExpr) (words []string) {
	var join func([]syntax.WordPart) string
	join = func(parts []syntax.WordPart) (text string) {
		for _, part := range parts {
			switch part := part.(type) {
			case *syntax.Lit:
				text += part.Value
			case *syntax.SglQuoted:
				text += part.Value
			case *syntax.DblQuoted:
				text += join(part.Parts)
			default:
				text += "$"
			}
		}
		return text
	}
	for _, word := range call.Args {
		words = append(words, join(word.Parts))
	}
	return words
}

var prompt = regexp.MustCompile(`^\w*\$ `)

// steps reads a block. "go run ." is the program itself.
func (b block) steps() (steps []step, _ error) {
	text := strings.ReplaceAll(b.text, "go run . ", "meshbridge ")
	if b.language != "console" {
		return parseShell(text)
	}
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for at := 0; at < len(lines); at++ {
		if !prompt.MatchString(lines[at]) && len(steps) > 0 {
			steps[len(steps)-1].shown = append(steps[len(steps)-1].shown, lines[at])
			continue
		}
		command := prompt.ReplaceAllString(lines[at], "")
		for strings.HasSuffix(command, `\`) && at < len(lines)-1 {
			at++
			command += "\n" + lines[at]
		}
		parsed, err := parseShell(command)
		if err != nil {
			return nil, err
		}
		steps = append(steps, parsed...)
	}
	return steps, nil
}

// skips reports whether a step is marked "not run: WHY", or "not run (ITS FIRST WORDS): WHY".
func (b block) skips(s step) bool {
	return slices.ContainsFunc(b.marks, func(mark string) bool {
		only, partial := strings.CutPrefix(mark, "not run (")
		only, _, _ = strings.Cut(only, "):")
		return strings.HasPrefix(mark, "not run:") || (partial && strings.HasPrefix(s.text, only))
	})
}

// flagValue returns what a call gives for a flag.
func flagValue(call []string, flag string) (value string, given bool) {
	for i, word := range call {
		if value, joined := strings.CutPrefix(word, flag+"="); joined {
			return value, true
		}
		if word == flag && i+1 < len(call) {
			return call[i+1], true
		}
	}
	return "", false
}
