package client

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
)

// Standing is what is stored of an object.
type Standing struct {
	// Record is nil if there is none.
	Record *bus.Record
	// Intent is the last one. It has no Op if there is none.
	Intent bus.Intent
}

// Standing returns what is stored of the keys of Keelson's own kinds. It asks for a few keys one by
// one, and for many it reads through what they have in common.
func (c *Client) Standing(ctx context.Context, keys []api.Key) (map[api.Key]Standing, error) {
	all := map[api.Key]Standing{}
	var wanted []api.Key
	for _, key := range keys {
		if api.KindByToken(key.Kind).Class == api.Intents {
			all[key], wanted = Standing{}, append(wanted, key)
		}
	}
	var mu sync.Mutex
	note := func(e bus.Entry) (err error) {
		space, key, _ := bus.ParseSubject(e.Subject)
		mu.Lock()
		defer mu.Unlock()
		s, ok := all[key]
		if !ok || e.Gone() {
			return nil
		}
		if space == bus.StateSpace {
			s.Record, err = bus.ParseRecord(e)
		} else {
			s.Intent, _ = bus.ParseIntent(e) // A kind that takes no intents has none.
		}
		all[key] = s
		return err
	}
	g, ctx := errgroup.WithContext(ctx)
	for _, filter := range filters(wanted) {
		for stream, space := range map[bus.Stream]bus.Space{bus.State: bus.StateSpace, bus.Intents: bus.AnyIntentSpace} {
			g.Go(func() error {
				if filter.Name == "" {
					return c.Conn.Scan(ctx, bus.Source{Stream: stream, Filter: space.Filter(filter)}, note)
				}
				e, err := c.Conn.Last(ctx, stream, space.Subject(filter))
				if err != nil {
					return err
				}
				return note(e)
			})
		}
	}
	return all, g.Wait()
}
