package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/tools/keelson/internal/view"
)

func newCluster() *cobra.Command {
	cmd := &cobra.Command{Use: "cluster", Short: "Show and forget the clusters that have a bridge"}
	list := &cobra.Command{Use: "list", Short: "Show each cluster's bridge", Args: cobra.NoArgs}
	forget := &cobra.Command{
		Use:   "forget NAME",
		Short: "Free a cluster's name, and remove the facts of its bridge",
		Long: "Free a cluster's name, and remove the facts of its bridge.\n\nIt is for a cluster that is gone or has been rebuilt. " +
			"Its objects stay in force. The next\nbridge with this name binds it anew.",
		Args: cobra.ExactArgs(1),
	}
	cmd.AddCommand(
		online(list, usualTimeout, func(ctx context.Context, c *client.Client, _ []string) error {
			clusters, err := c.Conn.Clusters(ctx)
			if err != nil {
				return err
			}
			return view.Clusters(list.OutOrStdout(), clusters)
		}),
		online(forget, 0, func(ctx context.Context, c *client.Client, args []string) error {
			err := forgetCluster(ctx, c.Conn, args[0])
			if err == nil {
				fmt.Fprintf(forget.OutOrStdout(), "cluster/%s forgotten\n", args[0])
			}
			return err
		}))
	return cmd
}

func forgetCluster(ctx context.Context, conn *bus.Conn, name string) error {
	if err := (&scope{cluster: name}).check(); err != nil || name == "" {
		return fmt.Errorf("%q is not a cluster's name", name)
	}
	clusters, err := conn.Clusters(ctx)
	if err != nil {
		return err
	}
	binding, err := conn.Last(ctx, bus.Meta, bus.BindingPrefix+name)
	switch i := slices.IndexFunc(clusters, func(c bus.Cluster) bool { return c.Name == name }); {
	case err != nil:
		return err
	case i < 0 && binding.Gone():
		return fmt.Errorf("no bridge has used the name %s", name)
	case i >= 0 && clusters[i].Alive():
		return fmt.Errorf("the bridge of %s is at work; stop it first, and wait %s", name, bus.PulseTimeout)
	}
	return conn.ForgetCluster(ctx, name)
}
