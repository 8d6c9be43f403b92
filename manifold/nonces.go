package manifold

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/meshbridge/meshbridge/internal/wiring"
)

// A nonce is one use of a signature. Erasure can't reach it, so nothing that is saved may confirm a guess at a task's text.
type nonce struct {
	Name string `json:"name"`
	// Seal is the digest of a signature that covers the arguments; one that does not is good only once.
	Seal string `json:"seal,omitempty"`
	// Expires is when it can be forgotten, in Unix seconds; zero is never.
	Expires int64 `json:"expires,omitempty"`
}

// nonces remembers signatures until they expire, across restarts.
type nonces struct {
	shelf wiring.Shelf

	mu    sync.Mutex // guards the rest
	spent map[string]nonce
	swept time.Time
}

// spend puts a nonce on disk before its task runs. A second use fails, unless
// it is of the same task and that is repeatable.
func (n *nonces) spend(ctx context.Context, use nonce, repeatable bool) error {
	first, expired, err := n.note(ctx, use)
	if err != nil {
		return err
	}
	if first != nil {
		if repeatable && use.Seal != "" && first.Seal == use.Seal {
			return nil
		}
		return unauthenticated("this nonce has been used; sign again with a new one. Only a write with an %s may be sent again as it is", keyArgument)
	}
	encoded, _ := json.Marshal(use) // plain data
	// The nonce is spent in memory already, so the task's deadline must not keep it off the disk.
	ctx = context.WithoutCancel(ctx)
	if err := n.shelf.Put(ctx, use.Name, encoded); err != nil || len(expired) == 0 {
		return err
	}
	return n.shelf.Delete(ctx, expired...)
}

// note returns the nonce's earlier use, or else takes it and, now and then, drops those that have expired.
func (n *nonces) note(ctx context.Context, use nonce) (first *nonce, expired []string, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.spent == nil {
		if n.spent, err = n.load(ctx); err != nil {
			return nil, nil, err
		}
	}
	now := time.Now()
	if earlier, used := n.spent[use.Name]; used {
		return &earlier, nil, nil
	}
	if now.Sub(n.swept) > time.Minute {
		n.swept = now
		for name, old := range n.spent {
			// The extra minute covers a task that was checked just before it expired.
			if old.Expires != 0 && old.Expires < now.Add(-time.Minute).Unix() {
				expired = append(expired, name)
				delete(n.spent, name)
			}
		}
	}
	n.spent[use.Name] = use
	return nil, expired, nil
}

func (n *nonces) load(ctx context.Context) (map[string]nonce, error) {
	values, err := n.shelf.All(ctx)
	if err != nil {
		return nil, err
	}
	spent := make(map[string]nonce, len(values))
	for _, value := range values {
		var use nonce
		if err := json.Unmarshal(value, &use); err != nil {
			return nil, err
		}
		spent[use.Name] = use
	}
	return spent, nil
}
