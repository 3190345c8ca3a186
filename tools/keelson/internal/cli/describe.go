package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/tools/keelson/internal/view"
)

func newDescribe() *cobra.Command {
	var s selection
	cmd := &cobra.Command{
		Use:     "describe (KIND [NAME...] | KIND/NAME... | -f FILE)",
		Short:   "Show all about objects, with their recent status events",
		Example: "  keelson describe pool ingress",
	}
	s.flags(cmd)
	return online(cmd, usualTimeout, func(ctx context.Context, c *client.Client, _ []string) error {
		records, missing, err := s.records(ctx, c)
		if err != nil {
			return err
		}
		if len(records) == 0 && missing == nil {
			fmt.Fprintln(cmd.ErrOrStderr(), "No objects found.")
		}
		for i, rec := range records {
			if i > 0 {
				fmt.Fprintln(cmd.OutOrStdout())
			}
			events, err := eventsOf(ctx, c, rec.Key)
			if err == nil {
				err = view.Describe(cmd.OutOrStdout(), rec, events)
			}
			if err != nil {
				return errors.Join(err, missing)
			}
		}
		return missing
	})
}

func eventsOf(ctx context.Context, c *client.Client, key api.Key) (events []view.Event, err error) {
	if api.KindByToken(key.Kind).Class != api.Intents {
		return nil, nil
	}
	err = c.Conn.Scan(ctx, bus.Source{Stream: bus.Status, Filter: bus.StatusSpace.Subject(key), History: true}, func(e bus.Entry) error {
		rec, err := bus.ParseRecord(e)
		events = append(events, view.Event{Time: e.FirstTime(), Record: rec})
		return err
	})
	return events, err
}
