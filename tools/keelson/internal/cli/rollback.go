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
)

func newRollback() *cobra.Command {
	var s selection
	var p publishing
	var revision uint64
	cmd := &cobra.Command{
		Use:     "rollback (KIND NAME | KIND/NAME)",
		Short:   "Publish an earlier intent of an object again",
		Example: "  keelson rollback dnsrecord www\n  keelson rollback dnsrecord www --to-revision 12 --wait",
	}
	s.flags(cmd)
	p.flags(cmd, false)
	cmd.Flags().Uint64Var(&revision, "to-revision", 0, "the revision (default the last valid one whose spec differs from the latest intent's)")
	return online(cmd, usualTimeout, func(ctx context.Context, c *client.Client, _ []string) error {
		intents, err := historyOf(ctx, c, &s)
		if err != nil {
			return err
		}
		key := intents[0].Key
		rec, err := c.Record(ctx, key)
		if err == nil {
			err = p.checkOwner(rec)
		}
		if err != nil {
			return err
		}
		owner := bus.Direct
		if rec != nil {
			owner = rec.Origin
		}
		if revision = cmp.Or(revision, previous(intents, owner)); revision == 0 {
			return fmt.Errorf("%s has no earlier revision with another spec", key)
		}
		obj, err := manifestAt(intents, revision)
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "rolling back to revision %d\n", revision)
		return p.apply(ctx, c.In(key.Cluster), []api.Object{obj})
	})
}

// previous returns the revision that undoes the owner's latest intent, or 0. What other origins
// sent was rejected, and is nothing to go back to.
func previous(intents []bus.Intent, owner bus.Origin) uint64 {
	intents = slices.DeleteFunc(slices.Clone(intents), func(in bus.Intent) bool { return in.Origin != owner || in.Op == bus.Orphan })
	if len(intents) == 0 {
		return 0
	}
	latest, _ := manifestAt(intents, intents[len(intents)-1].Position.Seq)
	for _, in := range slices.Backward(intents[:len(intents)-1]) {
		if obj, err := manifestAt(intents, in.Position.Seq); err == nil && (latest == nil || !api.SameSpec(obj, latest)) {
			return in.Position.Seq
		}
	}
	return 0
}
