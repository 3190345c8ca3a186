package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/manifest"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/tools/keelson/internal/view"
)

func newPlan() *cobra.Command {
	var s scope
	var o output
	var p publishing
	var items []manifest.Item
	var deletion bool
	cmd := &cobra.Command{
		Use:   "plan -f FILE",
		Short: "Show what manifests would change in the world, and change nothing",
		Long: "Show what manifests would change in the world, and change nothing.\n\nEach object is planned against what is stored now: " +
			"the Nodes, Pods, Secrets and Providers\nthat it needs must have been applied.",
	}
	s.flags(cmd)
	s.readFirst(false, &items)
	o.flag(cmd, "json", "yaml")
	cmd.Flags().BoolVar(&deletion, "delete", false, "plan the deletion of the objects")
	cmd.Flags().BoolVar(&p.takeOver, "take-over", false, "plan it even for objects that came from Kubernetes")
	return online(cmd, usualTimeout, func(ctx context.Context, c *client.Client, _ []string) error {
		plans, errs := make([]view.Plan, len(items)), make([]error, len(items))
		var g errgroup.Group
		g.SetLimit(8)
		for i, item := range items {
			plans[i] = view.Plan{Object: ref(item.Key), Namespace: item.Key.Namespace, Changes: []api.Change{}}
			if api.KindOf(item.Object).Class != api.Intents {
				plans[i].Note = "not planned: it changes nothing by itself, and the other plans do not count on it"
				continue
			}
			g.Go(func() error {
				var changes []api.Change
				var err error
				if deletion {
					changes, err = c.PlanDelete(ctx, item.Key, p.options()...)
				} else {
					changes, err = c.In(item.Key.Cluster).Plan(ctx, item.Object, p.options()...)
				}
				if plans[i].Changes = append(plans[i].Changes, changes...); err != nil {
					plans[i].Error, errs[i] = err.Error(), fmt.Errorf("%s: %w", item.Key, err)
				}
				return nil
			})
		}
		return errors.Join(g.Wait(), view.Plans(cmd.OutOrStdout(), o.format, plans), errors.Join(errs...))
	})
}
