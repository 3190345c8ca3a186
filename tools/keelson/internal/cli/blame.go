package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/libs/netreport"
	"keelson.dev/keelson/tools/keelson/internal/view"
)

func newBlame() *cobra.Command {
	var s scope
	var o output
	cmd := &cobra.Command{
		Use:   "blame TARGET",
		Short: "Show which Config owns each leaf of a network device",
		Args:  cobra.ExactArgs(1),
	}
	s.placeFlags(cmd)
	o.flag(cmd, "json", "yaml")
	return online(cmd, usualTimeout, func(ctx context.Context, c *client.Client, args []string) error {
		key := s.keyOf("target", strings.TrimPrefix(args[0], "target/"))
		if err := key.Check(); err != nil {
			return err
		}
		report, err := netreport.Load(ctx, c.Conn, key)
		if err != nil {
			return err
		}
		if o.format != "" {
			text, err := json.Marshal(report.Leaves)
			if err != nil {
				return err
			}
			return view.Documents(cmd.OutOrStdout(), o.format, [][]byte{text})
		}
		w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 3, ' ', 0)
		fmt.Fprintln(w, "OWNER\tPATH\tVALUE")
		for _, leaf := range report.Leaves {
			if leaf.Drifted {
				leaf.Owner += " (drifted)"
			}
			fmt.Fprintf(w, "%s\t%s\t%s\n", cmp.Or(leaf.Owner, "-"), printable(leaf.Path), printable(leaf.Value))
		}
		return w.Flush()
	})
}

// printable keeps a device's text from breaking the table, or steering the terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}
