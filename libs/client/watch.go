package client

import (
	"context"
	"errors"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
)

// ErrStop is what a Watch's function returns to end it without an error.
var ErrStop = errors.New("stop watching")

// Watch calls a function with each object that agrees with the parts of a key that are not empty,
// and then with each change, until the function returns an error or the context ends. Of changes
// that follow each other closely it may be given only the last. A deleted object comes as Deleted.
func (c *Client) Watch(ctx context.Context, filter api.Key, each func(*bus.Record) error) error {
	src := bus.Source{Stream: bus.State, Filter: bus.StateSpace.Filter(filter)}
	parse := bus.ParseRecord
	switch kind := api.KindByToken(filter.Kind); {
	case kind != nil && kind.Class == api.Secrets:
		return errors.New("a Secret cannot be watched; watch the Provider that uses it")
	case kind != nil && kind.Class == api.Facts:
		src = bus.Source{Stream: bus.Facts, Filter: bus.FactSpace.Filter(filter)}
		parse = func(e bus.Entry) (*bus.Record, error) { return fromFact(e), nil }
	}
	return c.follow(ctx, src, func(e bus.Entry) error {
		rec, err := parse(e)
		if err != nil || rec == nil {
			return err
		}
		return each(rec)
	})
}

// follow hands over the messages of a source whose subjects name an object.
func (c *Client) follow(ctx context.Context, src bus.Source, each func(bus.Entry) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	err := c.Conn.NewFeed(bus.FeedConfig{Source: src, Handle: func(e bus.Entry) {
		if _, _, err := bus.ParseSubject(e.Subject); err != nil || e.Gone() || ctx.Err() != nil {
			return
		}
		if err := each(e); err != nil {
			cancel(err)
		}
	}}).Run(ctx)
	if cause := context.Cause(ctx); err == nil && !errors.Is(cause, ErrStop) {
		return cause
	}
	return err
}
