package keys_test

import (
	"bytes"
	"encoding/json"
	"io"
	"testing"

	"filippo.io/age"
	"filippo.io/age/armor"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/custody"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

func newMachine() custody.Place { return custody.Place{Home: "/home", FS: vfs.NewMem()} }

func TestABackupBringsAnAgentBackIntoItsMesh(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	nodes := net.Mesh(2)
	peer, lost := nodes[0], nodes[1]
	lock := must(age.NewScryptRecipient("correct horse"))
	lock.SetWorkFactor(2)
	backup := must(exportKeys(lost).Seal(lock))
	lost.Do("key_rotate", `{}`)
	publish(lost, "after the backup")
	settle(nodes...)
	if err := lost.Close(); err != nil {
		t.Fatal(err)
	}

	_, err := custody.OpenKeys(backup, must(age.NewScryptIdentity("wrong")))
	mentions(t, err, "passphrase is wrong")
	_, err = custody.OpenKeys(backup[:len(backup)-100], must(age.NewScryptIdentity("correct horse")))
	mentions(t, err, "damaged")
	machine := newMachine()
	must(custody.RestoreKeys(machine, must(custody.OpenKeys(backup, must(age.NewScryptIdentity("correct horse"))))))

	alone := nodetest.New(t, from(machine.FS))
	mentions(t, alone.Refuses(hmp.KindUnavailable, "key_revoke", `{"received": "keep"}`), "not synced")
	if err := alone.Close(); err != nil {
		t.Fatal(err)
	}
	back := net.Node(from(machine.FS))
	settle(back, peer)
	back.Do("key_revoke", `{"received": "keep"}`)
	publish(back, "from the new machine")
	settle(back, peer)
	awaitFacts(`["after the backup","from the new machine"]`, back, peer)
	expect(t, peer.Do("mesh_members", `{}`), member(lost, "[status,trust]"), `["member",0.7]`)
	expect(t, peer.Do("did_document", `{"agent": %s}`, lost.DID()), "authentication.#", `1`)
}

// entrust returns the shares of the outsiders.
func entrust(t *testing.T, n *node, members []string, outsiders ...*age.X25519Identity) [][]byte {
	t.Helper()
	var recipients []age.Recipient
	for _, outsider := range outsiders {
		recipients = append(recipients, outsider.Recipient())
	}
	answer, shares, err := exportKeys(n).Entrust([]byte(n.Do("key_guardians", `{"members": %s}`, members).Raw), recipients, 3)
	if err != nil {
		t.Fatal(err)
	}
	n.Do("key_accept", `{"signed": %s}`, json.RawMessage(answer))
	return shares
}

// altered returns a share with one byte of its value changed, sealed as before.
func altered(share []byte, guardian *age.X25519Identity) []byte {
	content := must(io.ReadAll(must(age.Decrypt(armor.NewReader(bytes.NewReader(share)), guardian))))
	var file struct {
		Format    string `json:"format"`
		Root      []byte `json:"root"`
		Share     []byte `json:"share"`
		Signature []byte `json:"signature"`
	}
	must(0, json.Unmarshal(content, &file))
	file.Share[bytes.Index(file.Share, []byte(`"value":"`))+10] ^= 1
	var sealed bytes.Buffer
	armoured := armor.NewWriter(&sealed)
	must(io.Copy(armoured, must(age.EncryptReader(bytes.NewReader(must(json.Marshal(file))), guardian.Recipient()))))
	must(0, armoured.Close())
	return sealed.Bytes()
}

func TestAnyThreeOfFiveGuardiansRecoverAnAgent(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	nodes := net.Mesh(3)
	owner, members := nodes[0], []string{nodes[1].DID(), nodes[2].DID()}
	outsiders := []*age.X25519Identity{must(age.GenerateX25519Identity()), must(age.GenerateX25519Identity()), must(age.GenerateX25519Identity())}
	owner.Refuses(hmp.KindInvalid, "key_guardians", `{"members": ["me"]}`)
	earlier, foreign := entrust(t, owner, members, outsiders...), entrust(t, nodes[1], []string{}, outsiders...)
	files := entrust(t, owner, members, outsiders...)
	settle(nodes...)
	nodes[1].Do("key_rotate", `{}`)
	expect(t, nodes[2].Do("key_status", `{}`), "guarding.#.[did,threshold,shares]", `[["`+owner.DID()+`",3,5]]`)
	if err := owner.Close(); err != nil {
		t.Fatal(err)
	}

	machine := newMachine()
	code := must(custody.RecoveryCode(machine))
	release := func(share []byte, guardian *age.X25519Identity) []byte {
		_, released, err := custody.ReleaseShare(share, code, guardian)
		return must(released, err)
	}
	var shares [][]byte
	for i, outsider := range outsiders {
		shares = append(shares, release(files[i], outsider))
	}
	for _, guardian := range nodes[1:] {
		shares = append(shares, []byte(guardian.Do("key_release", `{"agent": %s, "to": %s}`, owner.DID(), code).Get("sealed").Str))
	}
	nodes[2].Refuses(hmp.KindNotFound, "key_release", `{"agent": %s, "to": %s}`, nodes[1].DID(), code)
	_, _, err := custody.ReleaseShare(files[0], code, outsiders[1])
	mentions(t, err, "another key")
	_, _, err = custody.ReleaseShare(altered(files[0], outsiders[0]), code, outsiders[0])
	mentions(t, err, "not what its owner signed")

	for want, third := range map[string][]byte{
		"needs 3 of its 5, and you have 2; c is the same share as a": shares[0],
		"c of another made at": release(earlier[2], outsiders[2]),
		"c for " + members[0]:  release(foreign[2], outsiders[2]),
		"c: it is damaged":     shares[2][:len(shares[2])/2],
		"c was not released":   files[2],
	} {
		_, err := custody.RecoverKeys(machine, map[string][]byte{"a": shares[0], "b": shares[1], "c": third})
		mentions(t, err, want)
	}
	var keys custody.Keys
	for i := range shares {
		for j := range i {
			for k := range j {
				if keys = must(custody.RecoverKeys(machine, map[string][]byte{"a": shares[i], "b": shares[j], "c": shares[k]})); keys.DID() != owner.DID() {
					t.Errorf("shares %d, %d and %d gave %s", i, j, k, keys.DID())
				}
			}
		}
	}
	must(custody.RestoreKeys(machine, keys))
	back := net.Node(from(machine.FS))
	settle(back, nodes[1], nodes[2])
	proposal := back.Do("consensus_propose", `{"title": "the seat is kept"}`).Get("id")
	back.Do("consensus_vote", `{"proposal_id": %s, "vote": "yes"}`, proposal)
	nodes[2].Await("status", `"accepted"`, "consensus_status", `{"proposal_id": %s}`, proposal)
}
