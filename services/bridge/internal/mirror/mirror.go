// Package mirror keeps a table of what a stream holds, and writes to the stream against it.
package mirror

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/services/bridge/internal/gate"
	"keelson.dev/keelson/services/bridge/internal/table"
)

// Bus is the bridge's way to NATS.
type Bus struct {
	*reconcile.Runtime
	Cluster string
	// Fence fails unless this replica may write. It is asked after a write has been decided, so a
	// replica that wakes from a pause cannot act on what it reads of its successor's work.
	Fence func() error
}

// Mirror is the last message of each subject of a source. A write of its own shows in it only when
// the feed brings it back; until then, a second write conflicts and refreshes the key.
type Mirror[V comparable] struct {
	*table.Table[V]
	// Current is open while the table is complete.
	Current *gate.Gate
	Feed    *bus.Feed
	bus     Bus
}

// New declares a mirror. For an entry that is Gone, parse need only return the key.
func New[V comparable](b Bus, src bus.Source, parse func(bus.Entry) (api.Key, V, error)) *Mirror[V] {
	behind := fmt.Errorf("catching up with %s", src.Stream)
	m := &Mirror[V]{Table: table.New[V](), Current: gate.Closed(behind), bus: b}
	m.Feed = b.Feed(bus.FeedConfig{
		Source: src,
		Handle: func(e bus.Entry) {
			key, value, err := parse(e)
			if e.Gone() || err != nil {
				value = *new(V)
			}
			m.Set(key, value)
		},
		Current: func(current bool) {
			if current {
				m.Current.Set(nil)
			} else {
				m.Current.Set(behind)
			}
		},
	})
	return m
}

// Swap stores a message if the last one of its subject has this sequence. After bus.ErrConflict the
// table has the message that was in the way.
func (m *Mirror[V]) Swap(ctx context.Context, msg *nats.Msg, last uint64) (uint64, error) {
	if err := errors.Join(ctx.Err(), m.bus.Fence()); err != nil {
		return 0, err
	}
	seq, err := m.bus.Conn.Swap(ctx, msg, last)
	if errors.Is(err, bus.ErrConflict) {
		if err := m.Feed.Refresh(ctx, msg.Subject); err != nil {
			return 0, err
		}
	}
	return seq, err
}

// Settle repeats a decision and its Swap while they conflict, a few times at most.
func Settle(try func() (uint64, error)) (err error) {
	for range 5 {
		if _, err = try(); !errors.Is(err, bus.ErrConflict) {
			break
		}
	}
	return err
}
