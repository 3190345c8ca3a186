package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/tools/keelson/internal/view"
)

func newWait() *cobra.Command {
	var s selection
	var what string
	cmd := &cobra.Command{
		Use:   "wait (KIND [NAME...] | KIND/NAME... | -f FILE)",
		Short: "Wait until objects are Ready, gone, or in another state",
		Example: "  keelson wait pool/ingress\n  keelson wait dnsrecord www --for delete\n" +
			"  keelson wait nodedns nodes --for 'jsonpath={.status.state}=active'",
	}
	s.flags(cmd)
	cmd.Flags().StringVar(&what, "for", "condition=Ready", "condition=TYPE[=STATUS], jsonpath={.PATH}[=VALUE], or delete")
	cmd.Flags().Bool("all", false, "wait for all objects of the kind, as is done anyway without names")
	return online(cmd, usualTimeout, func(ctx context.Context, c *client.Client, _ []string) error {
		goal, err := parseGoal(what)
		if err != nil {
			return err
		}
		records, missing, err := s.records(ctx, c)
		if err != nil {
			return err
		}
		var keys []api.Key
		for _, rec := range records {
			if api.KindOf(rec.Object).Class == api.Intents {
				keys = append(keys, rec.Key)
			}
		}
		switch {
		case len(keys) < len(records) && len(s.files) == 0:
			return errors.New("facts and Secrets have no status to wait for")
		case what == "delete":
		case missing != nil:
			return missing
		case len(keys) == 0:
			return errors.New("there are no such objects to wait for")
		}
		known, err := c.Standing(ctx, keys)
		if err != nil {
			return err
		}
		var receipts []client.Receipt
		for _, key := range keys {
			receipts = append(receipts, client.Receipt{Key: key, Op: bus.Apply, Seq: known[key].Intent.Position.Seq})
		}
		return await(ctx, cmd, c, receipts, goal, func(*bus.Record) string { return "condition met" })
	})
}

func parseGoal(what string) (client.Goal, error) {
	var holds func(api.Object) bool
	switch form, rest, _ := strings.Cut(what, "="); {
	case what == "delete":
		return func(_ client.Receipt, rec *bus.Record) (bool, error) { return rec.Deleted, nil }, nil
	case form == "condition" && rest != "":
		typ, status, given := strings.Cut(rest, "=")
		holds = func(obj api.Object) bool {
			for _, c := range api.StatusOf(obj).GetConditions() {
				if strings.EqualFold(c.GetType(), typ) {
					return strings.EqualFold(c.GetStatus(), status) || (!given && c.GetStatus() == api.True)
				}
			}
			return false
		}
	case form == "jsonpath" && strings.HasPrefix(rest, "{.") && strings.Contains(rest, "}"):
		path, value, _ := strings.Cut(rest[1:], "}")
		value, given := strings.CutPrefix(value, "=")
		if strings.ContainsAny(path, "[]*?@") {
			return nil, fmt.Errorf(`the path %s may have only names and dots; write \. for a dot inside a name`, path)
		}
		holds = func(obj api.Object) bool {
			values := view.At(obj, path)
			return slices.Contains(values, value) || (!given && len(values) > 0)
		}
	default:
		return nil, fmt.Errorf("--for is %q; it may be condition=TYPE[=STATUS], jsonpath={.PATH}[=VALUE] or delete", what)
	}
	return func(r client.Receipt, rec *bus.Record) (bool, error) {
		if rec.Deleted {
			return false, fmt.Errorf("%s has been deleted", r.Key)
		}
		return holds(rec.Object), nil
	}, nil
}
