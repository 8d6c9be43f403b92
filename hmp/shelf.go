package hmp

import (
	"context"
	"slices"
	"strings"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

func (n inside) Shelf(space string) wiring.Shelf { return shelf{n.ledger, "shelf " + space} }

func (n inside) Cache(space string) wiring.Shelf { return shelf{n.ledger, ledger.CacheSpace + space} }

type erasuresKey struct{}

func (n inside) Quoting(ctx context.Context) (context.Context, error) {
	var erasures uint64
	err := n.ledger.View(ctx, ledger.System, func(tx *ledger.Tx) error {
		erasures = tx.Erasures()
		return nil
	})
	return context.WithValue(ctx, erasuresKey{}, erasures), err
}

type shelf struct {
	ledger *ledger.Ledger
	space  string
}

func (s shelf) Get(ctx context.Context, name string) (value []byte, err error) {
	err = s.ledger.View(ctx, ledger.System, func(tx *ledger.Tx) error {
		value = tx.State().Local(s.space, name)
		return nil
	})
	return value, err
}

func (s shelf) Put(ctx context.Context, name string, value []byte) error {
	return s.ledger.Update(ctx, ledger.System, func(tx *ledger.Tx) error {
		before, quoting := ctx.Value(erasuresKey{}).(uint64)
		if !quoting || before == tx.Erasures() || !strings.HasPrefix(s.space, ledger.CacheSpace) {
			tx.State().SetLocal(s.space, name, value)
		}
		return nil
	})
}

func (s shelf) Delete(ctx context.Context, names ...string) error {
	return s.ledger.Update(ctx, ledger.System, func(tx *ledger.Tx) error {
		for _, name := range names {
			tx.State().DeleteLocal(s.space, name)
		}
		return nil
	})
}

func (s shelf) All(ctx context.Context) (values [][]byte, err error) {
	err = s.ledger.View(ctx, ledger.System, func(tx *ledger.Tx) error {
		values = slices.Collect(tx.State().Locals(s.space))
		return nil
	})
	return values, err
}
