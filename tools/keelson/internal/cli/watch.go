package cli

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/libs/secret"
	"keelson.dev/keelson/tools/keelson/internal/view"
)

func newWatch() *cobra.Command {
	var s selection
	var o output
	cmd := &cobra.Command{
		Use:     "watch [KIND [NAME...] | KIND/NAME... | -f FILE]",
		Short:   "Show objects, and then each change as it happens; by default all, everywhere",
		Example: "  keelson watch\n  keelson watch pools -n web -o json",
	}
	s.flags(cmd)
	o.flag(cmd, "json", "yaml")
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		s.everywhere = s.everywhere || (len(args) == 0 && s.namespace == "")
		return s.parse(args)
	}
	return online(cmd, 0, func(ctx context.Context, c *client.Client, _ []string) error {
		var mu sync.Mutex
		shown := map[api.Key]string{}
		show := func(rec *bus.Record) (err error) {
			mu.Lock()
			defer mu.Unlock()
			line, w := view.Line(rec), cmd.OutOrStdout()
			last, known := shown[rec.Key]
			// What was deleted before the watch began is no news.
			if rec.Deleted && !known {
				return nil
			}
			if shown[rec.Key] = line; rec.Deleted {
				delete(shown, rec.Key)
			}
			switch {
			case !s.takes(rec):
			case o.format == "json":
				err = view.JSONLine(w, rec.Object)
			case o.format == "yaml":
				fmt.Fprintln(w, "---")
				err = view.Object(w, o.format, rec.Object)
			case line != last:
				_, err = fmt.Fprintf(w, "%s  %s\n", time.Now().Format("15:04:05.000"), line)
			}
			return err
		}
		g, inner := errgroup.WithContext(ctx)
		for _, filter := range watchFilters(s.filters) {
			g.Go(func() error {
				return c.Watch(inner, filter, func(rec *bus.Record) error {
					if !slices.ContainsFunc(s.filters, func(f api.Key) bool { return bus.Matches(f, rec.Key) }) {
						return nil
					}
					return show(rec)
				})
			})
		}
		if err := g.Wait(); ctx.Err() == nil {
			return err
		}
		return nil
	})
}

// watchFilters keeps the number of feeds small, however many objects a file names.
func watchFilters(filters []api.Key) (wide []api.Key) {
	for _, f := range filters {
		if len(filters) > 1 {
			if f.Name = ""; f.Kind == secret.Kind {
				continue
			}
		}
		if !slices.Contains(wide, f) {
			wide = append(wide, f)
		}
	}
	return wide
}
