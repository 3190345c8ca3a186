package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/secret"
)

// inFlight is how many messages of one call wait for their acknowledgement at once.
const inFlight = 128

// Receipt is the proof that an intent is stored. Wait takes it.
type Receipt struct {
	Key api.Key
	Op  bus.Op
	// Seq is the intent's revision, as History shows it.
	Seq uint64
}

// Option changes what an intent asks for.
type Option func(*bus.Intent)

// TakeOver makes the object a direct producer's even if it belongs to a bridge.
func TakeOver(in *bus.Intent) { in.TakeOver = true }

// Abandon makes a Delete leave alone all that the object holds in the world. It is for an object
// whose clean-up can never succeed. The last status names what is left behind.
func Abandon(in *bus.Intent) { in.Op = bus.Abandon }

// Apply validates and publishes one of Keelson's kinds, a Node, a Pod or a Secret.
func (c *Client) Apply(ctx context.Context, obj api.Object, opts ...Option) (Receipt, error) {
	receipts, err := c.ApplyAll(ctx, []api.Object{obj}, opts...)
	return receipts[0], err
}

// ApplyAll is Apply for many objects, and far quicker than a loop. If one is invalid, none is
// published. Facts and Secrets go first, then Providers, then the rest. After an error, the
// receipts with a Seq are those of the objects that are known to be stored.
func (c *Client) ApplyAll(ctx context.Context, objects []api.Object, opts ...Option) ([]Receipt, error) {
	receipts, msgs := make([]Receipt, len(objects)), make([]*nats.Msg, len(objects))
	var sealKey string
	for i, obj := range objects {
		receipts[i] = Receipt{Key: c.Key(obj), Op: bus.Apply}
		var err error
		if msgs[i], err = c.message(ctx, obj, &sealKey, opts); err != nil {
			return receipts, fmt.Errorf("%s: %w", receipts[i].Key, err)
		}
	}
	return receipts, c.publish(ctx, receipts, msgs, []int{0, 1, 2})
}

func (c *Client) message(ctx context.Context, obj api.Object, sealKey *string, opts []Option) (*nats.Msg, error) {
	key, kind := c.Key(obj), api.KindOf(obj)
	if kind.Class == api.Intents {
		in, err := c.Intent(obj, opts...)
		if limit := c.Conn.NC.MaxPayload(); err == nil && int64(len(in.Data)) > limit/2 && limit > 0 {
			err = fmt.Errorf("it has %d bytes, which is more than half of the NATS server's max_payload; raise that setting to 8MB", len(in.Data))
		}
		return in.Msg(), err
	}
	obj = proto.CloneOf(obj)
	if err := api.Validate(key, obj); err != nil {
		return nil, err
	}
	if kind.Class == api.Facts {
		return bus.FactMsg(key, obj, bus.Direct)
	}
	if *sealKey == "" {
		inst, err := c.Conn.Installation(ctx)
		if err != nil {
			return nil, err
		}
		if *sealKey = inst.SealKey; *sealKey == "" {
			return nil, errors.New("there is no key to seal it to yet; start a service first")
		}
	}
	sealed, err := secret.Seal(*sealKey, key, secret.ValuesOf(obj.(*v1alpha1.Secret)))
	return sealed.Msg(key), err
}

// Intent returns the intent that Apply would publish for one of Keelson's own kinds.
func (c *Client) Intent(obj api.Object, opts ...Option) (bus.Intent, error) {
	in := newIntent(c.Key(obj), bus.Apply, opts)
	switch {
	case api.KindOf(obj).GetReadOnly():
		return in, errors.New("only Keelson makes objects of this kind")
	case in.Key.IsChild():
		return in, errChild
	}
	obj = proto.CloneOf(obj)
	api.ClearStatus(obj)
	err := api.Validate(in.Key, obj)
	if err == nil {
		in.Data, err = api.Marshal(obj)
	}
	if len(in.Data) > api.MaxIntentBytes {
		err = fmt.Errorf("it has %d bytes; the limit is %d MiB", len(in.Data), api.MaxIntentBytes>>20)
	}
	return in, err
}

var errChild = errors.New("names that end in .keelson are for the objects that services make for each other; change or delete the parent instead")

func newIntent(key api.Key, op bus.Op, opts []Option) bus.Intent {
	in := bus.Intent{Key: key, Op: op, Origin: bus.Direct}
	for _, opt := range opts {
		opt(&in)
	}
	return in
}

// Delete asks for an object to be cleaned up and removed. Deleting what is not there is no error.
func (c *Client) Delete(ctx context.Context, key api.Key, opts ...Option) (Receipt, error) {
	receipts, err := c.DeleteAll(ctx, []api.Key{key}, opts...)
	return receipts[0], err
}

// DeleteAll is Delete for many objects. It goes in the opposite order to ApplyAll.
func (c *Client) DeleteAll(ctx context.Context, keys []api.Key, opts ...Option) ([]Receipt, error) {
	receipts, msgs := make([]Receipt, len(keys)), make([]*nats.Msg, len(keys))
	for i, key := range keys {
		if err := key.Check(); err != nil {
			return receipts, err
		}
		in := newIntent(key, bus.Delete, opts)
		receipts[i] = Receipt{Key: key, Op: in.Op}
		switch kind := api.KindByToken(key.Kind); {
		case kind.GetReadOnly():
			return receipts, fmt.Errorf("%s: it goes away by itself", key)
		case kind.Class == api.Facts:
			msgs[i] = bus.FactTombstone(key)
		case kind.Class == api.Secrets:
			msgs[i] = secret.Tombstone(key)
		default:
			msgs[i] = in.Msg()
		}
	}
	return receipts, c.publish(ctx, receipts, msgs, []int{2, 1, 0})
}

// stage orders what objects depend on before the objects.
func stage(key api.Key) int {
	switch {
	case api.KindByToken(key.Kind).Class != api.Intents:
		return 0
	case key.Kind == "provider":
		return 1
	}
	return 2
}

func (c *Client) publish(ctx context.Context, receipts []Receipt, msgs []*nats.Msg, stages []int) error {
	seen := make(map[api.Key]bool, len(receipts))
	for _, r := range receipts {
		if seen[r.Key] {
			return fmt.Errorf("%s is given twice", r.Key)
		}
		seen[r.Key] = true
	}
	for _, s := range stages {
		var order []int
		for i, r := range receipts {
			if stage(r.Key) == s {
				order = append(order, i)
			}
		}
		if err := c.publishInOrder(ctx, receipts, msgs, order); err != nil {
			return err
		}
	}
	return nil
}

// publishInOrder sends the messages one after the other without waiting, so the stream has them in
// the caller's order, which decides who is older. Those that fail are then tried again.
func (c *Client) publishInOrder(ctx context.Context, receipts []Receipt, msgs []*nats.Msg, order []int) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(inFlight)
	for _, i := range order {
		if ctx.Err() != nil {
			break
		}
		finish := c.Conn.BeginAppend(msgs[i])
		g.Go(func() (err error) {
			if receipts[i].Seq, err = finish(ctx); err != nil {
				return fmt.Errorf("%s: %w", receipts[i].Key, err)
			}
			return nil
		})
	}
	cause := context.Cause(ctx)
	if err := g.Wait(); err != nil {
		return err
	}
	return cause
}
