package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/ndp"
	"github.com/meshbridge/meshbridge/internal/files"
	"github.com/meshbridge/meshbridge/internal/wiring"
	"github.com/meshbridge/meshbridge/store"
)

// A Reader is a backup whose manifest and files have been read. The rest can be read once.
type Reader struct {
	Manifest
	parts *partReader
	home  map[string][]byte
	keys  map[string][]byte
	first part // the first of the store's entries
}

var keyFileName = regexp.MustCompile(`^\w[\w.-]{0,99}$`)

// Read starts on a backup.
func Read(in io.Reader) (*Reader, error) {
	const mostFiles, largestFile = 1000, 16 << 20
	parts, err := newPartReader(in)
	if err != nil {
		return nil, err
	}
	r := &Reader{parts: parts, home: map[string][]byte{}, keys: map[string][]byte{}}
	for count, size := 0, 0; ; count++ {
		p, err := parts.next()
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		name := string(p.name)
		switch size += len(p.content); {
		case p.kind == entryPart && len(r.keys) > 0 && r.home[charterFile] != nil:
			r.first = p
			return r, ndp.CheckCharter("the backup's "+charterFile, r.home[charterFile])
		case count > mostFiles || size > largestFile || (count == 0) != (p.kind == manifestPart):
			return nil, errNotAnAgent
		case p.kind == manifestPart && codec.Unmarshal(p.content, &r.Manifest) == nil:
		case p.kind == homeFilePart && slices.Contains(homeFiles, name):
			r.home[name] = bytes.Clone(p.content)
		case p.kind == keyFilePart && keyFileName.MatchString(name):
			r.keys[name] = bytes.Clone(p.content)
		default:
			return nil, errNotAnAgent
		}
	}
}

var errNotAnAgent = refusal("the backup has been altered: its parts are not those of an agent; use another copy")

// rest visits the store's entries and the parts of the blackboard.
func (r *Reader) rest(ctx context.Context, visit func(part) error) (err error) {
	for p := r.first; err == nil; p, err = r.parts.next() {
		if p.kind != entryPart && (p.kind != boardPart || !boardFileName.Match(p.name)) {
			return errNotAnAgent
		}
		if err := errors.Join(ctx.Err(), visit(p)); err != nil {
			return err
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Check reads the backup to its end, and says why it is not whole. It writes nothing.
func (r *Reader) Check(ctx context.Context) error {
	return r.rest(ctx, func(part) error { return nil })
}

// RestoreOptions say what a restore may do.
type RestoreOptions struct {
	// Replace allows an agent that is there already to be destroyed.
	Replace bool
	// Exclusively, if set, runs the last step, and must see that the agent is not running meanwhile.
	Exclusively func(step func() error) error
}

// Restore makes the backup's agent in a folder beside the present one, checks
// it, and only then puts it in its place.
func Restore(ctx context.Context, a Agent, r *Reader, options RestoreOptions) error {
	if err := r.mayRestore(a, options.Replace); err != nil {
		return err
	}
	return a.withDraft(func(draft string) error {
		if err := r.draft(ctx, a, draft); err != nil {
			return err
		}
		commit := func() error {
			// It took a while, and someone may have started an agent here.
			if err := r.mayRestore(a, options.Replace); err != nil {
				return err
			}
			return a.commit(draft)
		}
		if options.Exclusively == nil {
			return commit()
		}
		return options.Exclusively(commit)
	})
}

func (r *Reader) draft(ctx context.Context, a Agent, draft string) error {
	// Even an empty folder takes the place of the present agent's board.
	board := &boardWriter{fs: a.FS, dir: a.FS.PathJoin(draft, wiring.BoardFolder)}
	err := store.Build(ctx, a.FS.PathJoin(draft, "store"), a.Store, func(put func(key, value []byte) error) error {
		return r.rest(ctx, func(p part) error {
			if p.kind == boardPart {
				return board.write(p)
			}
			return put(p.name, p.content)
		})
	})
	if err := errors.Join(err, board.close(), files.MakeDir(a.FS, board.dir)); err != nil {
		return err
	}
	for folder, contents := range map[string]map[string][]byte{"keys": r.keys, "home": r.home} {
		for name, content := range contents {
			if err := a.writeIn(draft, folder, name, content); err != nil {
				return err
			}
		}
	}
	return a.amend(ctx, draft, func(tx *ledger.Tx) error {
		if tx.Self() != r.DID || tx.Head() < r.Records {
			return errNotAnAgent
		}
		tx.SetRestored(true)
		return nil
	})
}

func (r *Reader) mayRestore(a Agent, replace bool) error {
	conflict := func(format string, args ...any) error {
		return fault.New(fault.Conflict, "%s; nothing was changed", fmt.Sprintf(format, args...))
	}
	if err := ndp.CheckHome(a.FS, a.Home); err != nil {
		return err
	}
	names, err := a.FS.List(a.FS.PathDir(a.Dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	differs := r.differsFromHome(a)
	for _, name := range names {
		if name == a.Name || !a.holdsAgent(a.FS.PathJoin(a.FS.PathDir(a.Dir), name)) {
			continue
		}
		if differs {
			return conflict("the backup is from another home or mesh than agent %q, which is in %s; restore it to an empty folder, named with --home", name, a.Home)
		}
		if card, _ := files.Read(a.FS, a.FS.PathJoin(a.Home, "peers", name+".json")); gjson.GetBytes(card, "did").Str == r.DID {
			return conflict("the backup is of the agent that this home calls %q; restore it with --name %s", name, name)
		}
	}
	switch {
	case replace:
	case a.holdsAgent(a.Dir):
		return conflict("agent %q exists in %s; give --force to destroy it and all that it holds, or restore to an empty folder, named with --home", a.Name, a.Home)
	case differs:
		return conflict("%s has the %s or %s of another home; give --force to replace them, or restore to an empty folder, named with --home", a.Home, charterFile, homeKeyFile)
	}
	return nil
}

func (r *Reader) differsFromHome(a Agent) bool {
	secret, secretErr := files.Read(a.FS, a.FS.PathJoin(a.Home, homeKeyFile))
	charter, charterErr := files.Read(a.FS, a.FS.PathJoin(a.Home, charterFile))
	mesh := func(charter []byte) string { return gjson.GetBytes(charter, "first_roll|@ugly").Raw }
	return secretErr == nil && !bytes.Equal(bytes.TrimSpace(secret), bytes.TrimSpace(r.home[homeKeyFile])) ||
		charterErr == nil && mesh(charter) != mesh(r.home[charterFile])
}
