package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/tools/keelson/internal/view"
)

func newDelete() *cobra.Command {
	s := selection{oneCluster: true}
	var p publishing
	var all, abandon, ignoreMissing bool
	cmd := &cobra.Command{
		Use:     "delete (KIND NAME... | KIND/NAME... | -f FILE)",
		Short:   "Clean up after objects and remove them",
		Example: "  keelson delete pool ingress -n web\n  keelson delete dnsrecord www --abandon   # its provider is gone for good",
	}
	s.flags(cmd)
	p.flags(cmd, true)
	cmd.Flags().BoolVar(&all, "all", false, "delete all objects of the kind")
	cmd.Flags().BoolVar(&abandon, "abandon", false, "do not clean up, and name what is left behind")
	cmd.Flags().BoolVar(&ignoreMissing, "ignore-not-found", false, "an object that is not there is no error")
	return online(cmd, usualTimeout, func(ctx context.Context, c *client.Client, args []string) error {
		if !s.named() && (len(args) == 0 || (!all && s.label == "")) {
			return errors.New("say what to delete: a kind with names, -l or --all, or files with -f")
		}
		records, missing, err := s.records(ctx, c)
		if err != nil {
			return err
		}
		if ignoreMissing {
			missing = nil
		}
		var keys []api.Key
		for _, rec := range records {
			// These go with their parents, or by themselves.
			dependent := (rec.Key.IsChild() && rec.InForce()) || api.KindByToken(rec.Key.Kind).GetReadOnly()
			if s.named() || !dependent {
				keys, err = append(keys, rec.Key), errors.Join(err, p.checkOwner(rec))
			}
		}
		if err != nil {
			return err
		}
		opts := p.options()
		if abandon {
			opts = append(opts, client.Abandon)
		}
		receipts, err := c.DeleteAll(ctx, keys, opts...)
		for _, r := range receipts {
			if hasStatus := api.KindByToken(r.Key.Kind).Class == api.Intents; r.Seq != 0 && !hasStatus {
				fmt.Fprintln(cmd.OutOrStdout(), ref(r.Key), "deleted")
			} else if r.Seq != 0 && !p.wait {
				fmt.Fprintln(cmd.OutOrStdout(), ref(r.Key), "is being deleted")
			}
		}
		if err == nil && p.wait {
			err = await(ctx, cmd, c, receipts, client.Done, lastWords)
		}
		return errors.Join(missing, err)
	})
}

func lastWords(rec *bus.Record) string {
	ready := api.ConditionOf(rec.Object, api.Ready)
	verb := strings.ToLower(ready.GetReason())
	if ready.GetReason() == api.ReasonDeleted && ready.GetMessage() == api.NothingLeft {
		return verb
	}
	return verb + "; " + view.Plain(ready.GetMessage())
}
