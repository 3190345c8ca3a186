package bus

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"
)

// BackDoor goes before an intent's subject while the intents are shut.
const BackDoor = "keelson.restore."

// ShutIntents makes the intents' stream take messages only through BackDoor, or opens it again.
// While it is shut no producer gets an acknowledgement, so a restore cannot bury what was promised.
func (c *Conn) ShutIntents(ctx context.Context, shut bool) error {
	return Retry(ctx, func(ctx context.Context) error {
		info, err := c.info(ctx, Intents)
		if err != nil {
			return err
		}
		cfg := info.Config
		cfg.Subjects, cfg.SubjectTransform = Intents.config(cfg.Replicas).Subjects, nil
		if shut {
			cfg.Subjects, cfg.SubjectTransform = []string{BackDoor + ">"}, &jetstream.SubjectTransformConfig{Source: BackDoor + ">", Destination: ">"}
		}
		_, err = c.JS.UpdateStream(ctx, cfg)
		return err
	})
}
