package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/tools/keelson/internal/view"
)

// Up to this many objects, each one's steps are shown. Beyond it, a count is.
const fewObjects = 20

// await waits for a goal. It prints a line for each object that reaches it, and progress on
// standard error.
func await(ctx context.Context, cmd *cobra.Command, c *client.Client, receipts []client.Receipt, goal client.Goal, verb func(*bus.Record) string) error {
	total := 0
	for _, r := range receipts {
		if api.KindByToken(r.Key.Kind).Class == api.Intents {
			total++
		}
	}
	silence := time.AfterFunc(3*time.Second, func() { fmt.Fprintln(cmd.ErrOrStderr(), "waiting for a service to take it up") })
	defer silence.Stop()
	shown, counted, done := map[api.Key]string{}, time.Now(), 0
	return c.WaitFor(ctx, receipts, func(r client.Receipt, rec *bus.Record) (bool, error) {
		silence.Stop()
		reached, err := goal(r, rec)
		if state := view.State(rec); reached {
			done++
			fmt.Fprintln(cmd.OutOrStdout(), ref(r.Key), verb(rec))
		} else if err == nil && total <= fewObjects && state != shown[r.Key] {
			shown[r.Key] = state
			fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s\n", ref(r.Key), state)
		}
		if total > fewObjects && time.Since(counted) > time.Second {
			counted = time.Now()
			fmt.Fprintf(cmd.ErrOrStderr(), "%d of %d done\n", done, total)
		}
		return reached, err
	})
}
