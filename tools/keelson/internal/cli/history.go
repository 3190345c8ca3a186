package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/tools/keelson/internal/view"
)

func newHistory() *cobra.Command {
	var s selection
	var o output
	var revision uint64
	cmd := &cobra.Command{
		Use:     "history (KIND NAME | KIND/NAME)",
		Short:   fmt.Sprintf("Show the last %d intents of an object", bus.IntentHistory),
		Example: "  keelson history dnsrecord www\n  keelson history dnsrecord www --revision 12",
	}
	s.flags(cmd)
	o.flag(cmd, "json", "yaml")
	cmd.Flags().Uint64Var(&revision, "revision", 0, "print the manifest of one revision")
	return online(cmd, usualTimeout, func(ctx context.Context, c *client.Client, _ []string) error {
		intents, err := historyOf(ctx, c, &s)
		if err != nil {
			return err
		}
		if revision == 0 {
			return view.History(cmd.OutOrStdout(), o.format, intents)
		}
		obj, err := manifestAt(intents, revision)
		if err != nil {
			return err
		}
		return view.Object(cmd.OutOrStdout(), cmp.Or(o.format, "yaml"), obj)
	})
}

func historyOf(ctx context.Context, c *client.Client, s *selection) ([]bus.Intent, error) {
	key, err := s.one()
	if err != nil {
		return nil, err
	}
	intents, err := c.History(ctx, key)
	if err == nil && len(intents) == 0 {
		err = fmt.Errorf("no intent of %s is kept", key)
	}
	return intents, err
}

func manifestAt(intents []bus.Intent, revision uint64) (api.Object, error) {
	i := slices.IndexFunc(intents, func(in bus.Intent) bool { return in.Position.Seq == revision })
	if i < 0 {
		return nil, fmt.Errorf("%s has no revision %d; `keelson history` lists those that are kept", intents[0].Key, revision)
	}
	if intents[i].Op != bus.Apply {
		return nil, fmt.Errorf("revision %d has no manifest: its operation is %.20q", revision, intents[i].Op)
	}
	obj, err := intents[i].Object()
	if err != nil {
		return nil, fmt.Errorf("revision %d is not valid: %w", revision, err)
	}
	return obj, nil
}
