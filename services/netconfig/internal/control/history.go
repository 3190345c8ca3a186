package control

import (
	"context"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
)

// forgetIntent takes the intent that an object last took up out of its history, for the secret in
// it. A bridge or parent would only publish theirs again.
func (c *control) forgetIntent(ctx context.Context, key api.Key) error {
	e, err := c.rt.Conn.Last(ctx, bus.State, bus.StateSpace.Subject(key))
	if err != nil || e.Gone() {
		return err
	}
	rec, err := bus.ParseRecordHead(e)
	if err != nil || rec.Origin != bus.Direct {
		return err
	}
	return c.rt.Conn.Remove(ctx, bus.Intents, rec.Intent.Seq)
}
