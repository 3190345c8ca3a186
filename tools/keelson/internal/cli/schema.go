package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/libs/yang/bundle"
)

func newSchema() *cobra.Command {
	var s scope
	spec := &v1alpha1.SchemaSpec{}
	push := &cobra.Command{
		Use:     "push NAME FOLDER",
		Short:   "Store the YANG files of a folder as a Schema, and wait until it has loaded",
		Example: "  keelson schema push srlinux ./models --version 24.10.1 --module srl_nokia-interfaces",
		Args:    cobra.ExactArgs(2),
	}
	s.placeFlags(push)
	push.Flags().StringSliceVar(&spec.Modules, "module", nil, "the `modules` to implement (default all)")
	push.Flags().StringVar(&spec.Provider, "provider", "", "the vendor, for people")
	push.Flags().StringVar(&spec.Version, "version", "", "the release, for people")
	cmd := &cobra.Command{Use: "schema", Short: "Work with the YANG modules of network devices"}
	cmd.AddCommand(online(push, usualTimeout, func(ctx context.Context, c *client.Client, args []string) error {
		if info, err := os.Stat(args[1]); err != nil || !info.IsDir() {
			return fmt.Errorf("%s is not a folder", args[1])
		}
		schema := &v1alpha1.Schema{Metadata: &v1alpha1.ObjectMeta{Name: args[0], Namespace: s.namespace}, Spec: spec}
		receipt, err := bundle.Push(ctx, c.In(s.clusterName()), schema, os.DirFS(args[1]))
		if err != nil {
			return fmt.Errorf("pushing %s: %w", args[1], err)
		}
		if err = c.Wait(ctx, receipt); err == nil {
			fmt.Fprintln(push.OutOrStdout(), ref(receipt.Key), "is ready")
		}
		return err
	}))
	return cmd
}

// placeFlags is flags for a command that reads no manifests.
func (s *scope) placeFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&s.namespace, "namespace", "n", "", `the namespace (default "default")`)
	cmd.Flags().StringVar(&s.cluster, "cluster", "", `the cluster (default "default")`)
}

func (s *scope) keyOf(kind, name string) api.Key {
	return api.Key{Kind: kind, Cluster: s.clusterName(), Namespace: cmp.Or(s.namespace, api.DefaultNamespace), Name: name}
}
