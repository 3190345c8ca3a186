package core

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/secret"
	"keelson.dev/keelson/libs/secret/vault"
)

// tendSecrets removes deleted Secrets that nothing refers to, seals the others to the current key,
// and writes again those that were lost.
func (c *core) tendSecrets(ctx context.Context) error {
	type wait struct{ since, next time.Time }
	waits := map[api.Key]wait{}
	for bus.Sleep(ctx, time.Second) {
		if !c.rt.Ready() {
			continue
		}
		still := map[api.Key]wait{}
		for key, s := range c.Secrets.All() {
			var err error
			switch w, waiting := waits[key]; {
			case s.Lost:
				err = c.writeAgain(ctx, key, s)
			case s.Deleted() && waiting && time.Now().Before(w.next):
				still[key] = w
			case s.Deleted():
				if !waiting {
					w.since = time.Now()
				}
				still[key], err = wait{w.since, time.Now().Add(patience(w.since))}, c.removeIfUnused(ctx, key, s)
			case s.DeleteSeq != 0:
				err = c.erase(ctx, secret.Tombstone(key).Subject, s.DeleteSeq)
			case s.Sealed.Key != c.SealKey && c.Keys.Has(s.Sealed.Key):
				err = c.reseal(ctx, key, s)
			}
			if err != nil {
				return err
			}
		}
		waits = still
	}
	return nil
}

func (c *core) writeAgain(ctx context.Context, key api.Key, s vault.Stored) error {
	seq, err := c.rt.Conn.Swap(ctx, s.Sealed.Msg(key), 0)
	if err != nil || !s.Deleted() {
		return err
	}
	// The tombstone is for this value only, and not for one that a producer has applied since.
	return bus.Retry(ctx, func(ctx context.Context) error {
		tombstone := secret.Tombstone(key)
		tombstone.Header.Set(jetstream.ExpectedLastSubjSeqSubjHeader, secret.Subject(key))
		_, err := c.rt.Conn.Swap(ctx, tombstone, seq)
		return err
	})
}

func (c *core) removeIfUnused(ctx context.Context, key api.Key, s vault.Stored) error {
	if users, err := c.rt.Conn.Users(ctx, key); err != nil || len(users) > 0 {
		return err
	}
	// The value goes first: without its tombstone it would count as alive.
	if err := c.erase(ctx, secret.Subject(key), s.ValueSeq); err != nil {
		return err
	}
	return c.erase(ctx, secret.Tombstone(key).Subject, s.DeleteSeq)
}

func (c *core) erase(ctx context.Context, subject string, seq uint64) error {
	if seq == 0 {
		return nil
	}
	_, err := c.rt.Conn.Swap(ctx, secret.Erasure(subject), seq)
	if errors.Is(err, bus.ErrConflict) {
		return errors.Join(err, c.Secrets.Feed.Refresh(ctx, subject))
	}
	return err
}

func (c *core) reseal(ctx context.Context, key api.Key, s vault.Stored) error {
	sealed, err := c.Keys.Reseal(c.SealKey, key, s.Sealed)
	if err != nil {
		return nil //nolint:nilerr // Its users' statuses say that it is damaged.
	}
	_, err = c.rt.Conn.Swap(ctx, sealed.Msg(key), s.ValueSeq)
	return err
}
