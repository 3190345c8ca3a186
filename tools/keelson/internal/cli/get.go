package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/libs/netreport"
	"keelson.dev/keelson/tools/keelson/internal/view"
)

// output is the flag -o.
type output struct {
	format  string
	allowed []string
}

func (o *output) flag(cmd *cobra.Command, allowed ...string) {
	o.allowed = allowed
	cmd.Flags().VarP(o, "output", "o", "one of "+strings.Join(allowed, ", "))
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
}

func (o *output) String() string { return o.format }
func (o *output) Type() string   { return "format" }

func (o *output) Set(format string) error {
	if o.format = strings.ToLower(format); !slices.Contains(o.allowed, o.format) {
		return errors.New("it may be " + strings.Join(o.allowed, ", "))
	}
	return nil
}

func newGet() *cobra.Command {
	var s selection
	var o output
	cmd := &cobra.Command{
		Use:     "get [KIND [NAME...] | KIND/NAME... | -f FILE]",
		Short:   "Show objects and their state",
		Example: "  keelson get -A\n  keelson get pool ingress -o yaml\n  keelson get nodes",
	}
	s.flags(cmd)
	o.flag(cmd, "json", "yaml", "wide", "name")
	return online(cmd, usualTimeout, func(ctx context.Context, c *client.Client, _ []string) error {
		records, missing, err := s.records(ctx, c)
		if err != nil || (missing != nil && len(records) == 0) {
			return errors.Join(err, missing)
		}
		switch w := cmd.OutOrStdout(); {
		case o.format == "json" || o.format == "yaml":
			objects := make([]api.Object, len(records))
			for i, rec := range records {
				if err := netreport.Complete(ctx, c.Conn, rec.Key, rec.Object); err != nil {
					return err
				}
				objects[i] = rec.Object
			}
			if len(s.filters) == 1 && s.named() && len(objects) == 1 {
				err = view.Object(w, o.format, objects[0])
			} else {
				err = view.List(w, o.format, objects)
			}
		case o.format == "name":
			for _, rec := range records {
				fmt.Fprintln(w, ref(rec.Key))
			}
		case len(records) > 0:
			err = view.Tables(w, records, view.Layout{Wide: o.format == "wide", Namespaces: s.everywhere || len(s.files) > 0})
		case s.everywhere || s.filters[0].Namespace == "":
			fmt.Fprintln(cmd.ErrOrStderr(), "No objects found.")
		default:
			fmt.Fprintf(cmd.ErrOrStderr(), "No objects found in the namespace %s; -A looks in all.\n", s.filters[0].Namespace)
		}
		return errors.Join(err, missing)
	})
}
