package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/manifest"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/client"
)

// publishing is the flags of the commands that publish intents.
type publishing struct {
	cmd            *cobra.Command
	wait, takeOver bool
}

func (p *publishing) flags(cmd *cobra.Command, wait bool) {
	p.cmd = cmd
	cmd.Flags().BoolVar(&p.wait, "wait", wait, "wait until it is done")
	cmd.Flags().BoolVar(&p.takeOver, "take-over", false, "do it even to objects that came from Kubernetes")
}

func (p *publishing) options() []client.Option {
	if p.takeOver {
		return []client.Option{client.TakeOver}
	}
	return nil
}

// checkOwner refuses at once what the service would reject a moment later. The record may be nil.
func (p *publishing) checkOwner(rec *bus.Record) error {
	if !rec.InForce() || rec.Origin == bus.Direct {
		return nil
	}
	if parent, ok := rec.Origin.Parent(rec.Key); ok {
		return fmt.Errorf("%s belongs to %s; change or delete that instead", rec.Key, parent)
	}
	if !p.takeOver {
		return fmt.Errorf("%s came from Kubernetes; use kubectl, or --take-over to make it a direct object", rec.Key)
	}
	return nil
}

func newApply() *cobra.Command {
	var s scope
	var p publishing
	var items []manifest.Item
	cmd := &cobra.Command{
		Use:     "apply -f FILE",
		Short:   "Publish manifests; if one has a fault, none is published",
		Example: "  keelson apply -f pool.yaml --wait",
	}
	s.flags(cmd)
	s.readFirst(false, &items)
	p.flags(cmd, false)
	return online(cmd, usualTimeout, func(ctx context.Context, c *client.Client, _ []string) error {
		objects := make([]api.Object, len(items))
		for i, item := range items {
			objects[i] = item.Object
		}
		return p.apply(ctx, c.In(s.clusterName()), objects)
	})
}

// apply leaves out an object whose last intent is the same, so that applying a file again and
// again does not push the useful revisions out of the history.
func (p *publishing) apply(ctx context.Context, c *client.Client, objects []api.Object) error {
	keys := make([]api.Key, len(objects))
	for i, obj := range objects {
		keys[i] = c.Key(obj)
	}
	known, err := c.Standing(ctx, keys)
	if err != nil {
		return err
	}
	var changed []api.Object
	var receipts []client.Receipt
	verbs := map[api.Key]string{}
	for i, key := range keys {
		now := known[key]
		err = errors.Join(err, p.checkOwner(now.Record))
		switch {
		case api.KindByToken(key.Kind).Class != api.Intents:
			verbs[key] = "applied"
		case p.repeats(c, objects[i], now):
			verbs[key] = "unchanged"
			receipts = append(receipts, client.Receipt{Key: key, Op: bus.Apply, Seq: now.Intent.Position.Seq})
			continue
		case now.Record.InForce() || now.Intent.Op == bus.Apply:
			verbs[key] = "configured"
		default:
			verbs[key] = "created"
		}
		changed = append(changed, objects[i])
	}
	if err != nil {
		return err
	}
	published, err := c.ApplyAll(ctx, changed, p.options()...)
	for _, r := range published {
		if r.Seq == 0 {
			delete(verbs, r.Key)
		}
	}
	var out bytes.Buffer
	for _, key := range keys {
		if verb, stored := verbs[key]; stored {
			fmt.Fprintln(&out, ref(key), verb)
		}
	}
	if _, printErr := out.WriteTo(p.cmd.OutOrStdout()); err != nil || printErr != nil || !p.wait {
		return errors.Join(err, printErr)
	}
	return await(ctx, p.cmd, c, append(receipts, published...), client.Done, func(*bus.Record) string { return "ready" })
}

func (p *publishing) repeats(c *client.Client, obj api.Object, now client.Standing) bool {
	if now.Intent.Op != bus.Apply || now.Intent.Origin != bus.Direct || p.takeOver {
		return false
	}
	in, err := c.Intent(obj)
	return err == nil && bytes.Equal(in.Data, now.Intent.Data)
}
