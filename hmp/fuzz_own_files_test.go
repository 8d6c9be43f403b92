package hmp

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"filippo.io/age/armor"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp/internal/identity"
	"github.com/meshbridge/meshbridge/hmp/internal/keys"
	"github.com/meshbridge/meshbridge/hmp/internal/rules"
	"github.com/meshbridge/meshbridge/hmp/internal/vault"
	"github.com/meshbridge/meshbridge/internal/files"
)

// A parser is sound inputs, and what must hold of any input.
type parser struct {
	seeds [][]byte
	try   func(t *testing.T, input []byte)
}

// FuzzOwnFiles covers the files that the program writes for itself, and rule files. They share a target to share its time.
func FuzzOwnFiles(f *testing.F) {
	n := furnishedNode(f)
	parsers := slices.Concat(vaultParsers(f), keyParsers(f, n), []parser{ruleParser(f), certificateParser(f, n)})
	for i, p := range parsers {
		for _, seed := range p.seeds {
			f.Add(uint8(i), seed)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, input []byte) { parsers[int(which)%len(parsers)].try(t, input) })
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func ownersResult(t testing.TB, n *Node, operation, arguments string) gjson.Result {
	t.Helper()
	return gjson.ParseBytes(must(n.Call(t.Context(), Request{Operation: operation, Arguments: []byte(arguments), Caller: Owner()}))(t))
}

// vaultParsers hold that damage never yields other text, and that only a log may end early with no error.
// Keys differ in each process, so an input for a file is a list of damages to it.
func vaultParsers(f *testing.F) []parser {
	const table, log, header = "/a/store/1.sst", "/a/store/2.log", "/a/encryption.json"
	disk, secret := vfs.NewMem(), Secret{KeyFile: "/key"}
	check(f, files.Write(disk, secret.KeyFile, bytes.Repeat([]byte("k"), 32)))
	check(f, vault.Change(disk, "/a", Secret{}, secret))
	sealed, text := must(vault.Open(disk, "/a", secret))(f), bytes.Repeat([]byte("all that is kept "), 1100)
	check(f, files.Write(sealed, table, text))
	file := must(sealed.Create(log, vfs.WriteCategoryUnspecified))(f)
	for part := range slices.Chunk(text, 3000) {
		must(file.Write(slices.Clone(part)))(f)
		check(f, file.Sync())
	}
	check(f, file.Close())
	damaged := func(path string) parser {
		sound := must(files.Read(disk, path))(f)
		return parser{[][]byte{{}, {0, 0, 60, 1}, {1, 32, 96, 0}, {2, 0, 48, 200}, {3, 12, 0, 40}}, func(t *testing.T, damages []byte) {
			check(t, files.Write(disk, path, damage(sound, damages)))
			file := must(sealed.Open(path))(t)
			defer file.Close()
			got, err := io.ReadAll(file)
			if !bytes.HasPrefix(text, got) || (len(got) < len(text) && (len(damages) == 0 || (err == nil && path == table))) {
				t.Errorf("%s gave %d of its %d bytes, or others, and %v", path, len(got), len(text), err)
			}
		}}
	}
	soundHeader, soundTable := must(files.Read(disk, header))(f), must(files.Read(disk, table))(f)
	return []parser{damaged(table), damaged(log), {[][]byte{soundHeader}, func(t *testing.T, content []byte) {
		check(t, errors.Join(files.Write(disk, header, content), files.Write(disk, table, soundTable)))
		// A secret with no passphrase keeps Argon2 out of it.
		if status, err := vault.Describe(disk, "/a"); err == nil && status.Method == "" {
			t.Fatal("an encrypted agent passed for a plain one")
		} else if err == nil && vault.Check(disk, "/a", Secret{KeyFile: table}) == nil {
			t.Error("another key unlocked it")
		}
	}}}
}

// damage reads four bytes for each change: its sort, its place and its size.
func damage(sound, damages []byte) []byte {
	content := slices.Clone(sound)
	for ; len(damages) >= 4 && len(content) > 0; damages = damages[4:] {
		at := (int(damages[1])<<8 | int(damages[2])) % len(content)
		end := min(at+int(damages[3])*40, len(content))
		switch damages[0] % 4 {
		case 0:
			content[at] ^= damages[3]
		case 1:
			content = content[:at]
		case 2:
			content = slices.Delete(content, at, end)
		case 3:
			clear(content[at:end])
		}
	}
	return content
}

// bare is an age recipient and identity with no slow step.
type bare struct{}

func (bare) Wrap(key []byte) ([]*age.Stanza, error) {
	return []*age.Stanza{{Type: "bare", Body: key}}, nil
}

func (bare) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	if len(stanzas) == 0 || len(stanzas[0].Body) != 16 {
		return nil, age.ErrIncorrectIdentity
	}
	return stanzas[0].Body, nil
}

func sealTo(t testing.TB, to age.Recipient, content []byte) []byte {
	var sealed bytes.Buffer
	armoured := armor.NewWriter(&sealed)
	encrypted := must(age.Encrypt(armoured, to))(t)
	must(encrypted.Write(content))(t)
	check(t, errors.Join(encrypted.Close(), armoured.Close()))
	return sealed.Bytes()
}

func unsealBy(t testing.TB, by age.Identity, sealed []byte) []byte {
	return must(io.ReadAll(must(age.Decrypt(armor.NewReader(bytes.NewReader(sealed)), by))(t)))(t)
}

// keyParsers seal and sign their inputs, so that a change gets past age and the signature.
func keyParsers(f *testing.F, n *Node) []parser {
	machine := must(age.GenerateX25519Identity())(f)
	exported := ownersResult(f, n, "key_export", `{"to":"`+machine.Recipient().String()+`"}`).Get("sealed").Str
	kit := must(keys.OpenKit([]byte(exported), machine))(f)
	pem := must(kit.Root())(f)
	root := must(identity.Decode(pem))(f)[0]
	request := ownersResult(f, n, "key_rotate", `{"offline":true}`).Get("request").Raw
	signed, _, err := kit.Sign([]byte(request))
	check(f, err)
	kits := parser{[][]byte{pem, unsealBy(f, machine, []byte(exported))}, func(t *testing.T, content []byte) {
		for _, text := range [][]byte{content, sealTo(t, bare{}, content)} {
			opened, err := keys.OpenKit(text, bare{})
			if err != nil {
				continue
			}
			if sealed, err := opened.Seal(bare{}); err == nil && must(keys.OpenKit(sealed, bare{}))(t).DID() != opened.DID() {
				t.Error("a kit came back as another agent's")
			}
		}
	}}
	requests := parser{[][]byte{[]byte(request), signed}, func(t *testing.T, content []byte) {
		if _, effects, err := kit.Sign(content); err == nil && !strings.Contains(effects[0], kit.DID()) {
			t.Errorf("the root key signed %q", effects)
		} else if err != nil && AsError(err).Kind == KindInternal {
			t.Errorf("the refusal is %v", err)
		}
		if gjson.GetBytes(content, "records").Exists() {
			answer(t, n, Owner(), "key_accept", slices.Concat([]byte(`{"signed":`), content, []byte(`}`)))
		}
	}}
	return []parser{kits, requests, shareParser(f, kit, root)}
}

// shareParser holds that whatever stands in for a share, the keys come back right or not at all.
func shareParser(f *testing.F, kit *keys.Kit, root identity.Key) parser {
	place := keys.Place{FS: vfs.NewMem(), Home: "/", Dir: "/a"}
	machine := must(age.ParseX25519Recipient(must(place.RecoveryCode())(f)))(f)
	roster := must(json.Marshal(map[string]string{"mesh": strings.Repeat("ab", 32), "time": "2026-03-01T10:00:00Z"}))(f)
	_, shares, err := kit.Entrust(roster, []age.Recipient{bare{}, machine}, 2)
	check(f, err)
	var file struct {
		Format    string `json:"format"`
		Root      []byte `json:"root"`
		Share     []byte `json:"share"`
		Signature []byte `json:"signature"`
	}
	whole := unsealBy(f, bare{}, shares[0])
	check(f, json.Unmarshal(whole, &file))
	sound := file.Share
	return parser{[][]byte{sound, whole}, func(t *testing.T, content []byte) {
		isSound := bytes.Equal(content, sound)
		if !gjson.GetBytes(content, "format").Exists() {
			file.Share, file.Signature = content, root.Sign(slices.Concat([]byte(file.Format+"\x00"), content))
			content = must(json.Marshal(file))(t)
		}
		recovered, err := place.Recover(map[string][]byte{"one": sealTo(t, machine, content), "two": shares[1]})
		if (err == nil && recovered.DID() != kit.DID()) || (err != nil && (isSound || AsError(err).Kind != KindInvalid)) {
			t.Errorf("recovered %v, with %v", recovered, err)
		}
	}}
}

// ruleParser holds that every problem has a place, and that a rule which can't be applied is reported and forbids nothing.
func ruleParser(f *testing.F) parser {
	path := filepath.Join(f.TempDir(), "rules.yaml")
	seeds := [][]byte{
		[]byte("- id: a\n  action: block\n  condition: action.confidence < 0.5 && action.description.matches('f.re')\n  message: '{stakes} is risky'\n"),
		[]byte("guardrails:\n- {id: b, scope: [p], condition_confidence: '< 0.9', requires_review: true, requires: {files: '>= 2'}}\n- {id: c, condition: {files_gte: 5, phase: record}}\n"),
	}
	facts := rules.Facts{"description": "fire", "stakes": "high", "confidence": 0.2, "files": int64(7), "tags": []any{"x"}, "project": "p"}
	return parser{seeds, func(t *testing.T, content []byte) {
		check(t, os.WriteFile(path, content, 0o600))
		set := (&rules.Folders{Paths: []string{path}}).Load()
		verdict, _ := set.Evaluate(facts)
		for _, problem := range slices.Concat(verdict.Problems, set.Doubts()) {
			if problem.File != path || problem.Message == "" {
				t.Errorf("a problem lacks its place or cause: %+v", problem)
			}
		}
		for _, finding := range verdict.Violations {
			if finding.Rule.Broken != nil || finding.Rule.Action != rules.Block {
				t.Errorf("%s forbade something", finding.Rule.JSON)
			}
		}
	}}
}

// certificateParser holds that no change to a certificate makes it prove anything else under this node's roll.
func certificateParser(f *testing.F, n *Node) parser {
	id := ownersResult(f, n, "consensus_propose", `{"title":"Open the trail"}`).Get("id").Str
	ownersResult(f, n, "consensus_vote", `{"proposal_id":"`+id+`","vote":"yes"}`)
	sound := ownersResult(f, n, "consensus_certificate", `{"proposal_id":"`+id+`"}`).Raw
	return parser{[][]byte{[]byte(sound)}, func(t *testing.T, arguments []byte) {
		result := gjson.ParseBytes(answer(t, n, Owner(), "consensus_verify", arguments))
		proves := result.Get("proposal_id").Str == id && result.Get("status").Str == "accepted"
		if !proves && (result.Get("own_roll").Bool() || string(arguments) == sound) {
			t.Errorf("it proves %s", result.Raw)
		}
	}}
}
