package gnmi

import (
	"context"
	"errors"
	"fmt"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/yang/codec"
	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
	"keelson.dev/keelson/services/netconfig/internal/device"
)

var lenient = codec.Options{SkipForeign: true}

// Read asks for one scope at a time, since one that is not there fails the whole request.
func (d *session) Read(ctx context.Context, known *tree.Node, scopes []schema.Path) (*tree.Node, fault.List, error) {
	var faults fault.List
	e := tree.NewEditor(d.schema, known)
	for _, scope := range scopes {
		reply, err := d.client.Get(ctx, &pb.GetRequest{Path: []*pb.Path{d.path(scope)}, Type: pb.GetRequest_CONFIG, Encoding: d.encoding})
		if err != nil && status.Code(err) != codes.NotFound {
			return nil, nil, fmt.Errorf("reading %s: %w", scope, err)
		}
		part := tree.NewEditor(d.schema, nil)
		for _, n := range reply.GetNotification() {
			faults = append(faults, codec.ApplyGNMI(d.schema, part, n, lenient)...)
		}
		if len(scope) == 0 {
			return part.Tree(), faults, device.Usable(faults)
		}
		e.Delete(scope)
		e.Merge(scope, part.Tree().Find(scope))
	}
	return e.Tree(), faults, device.Usable(faults)
}

// path names a module only where the name alone is ambiguous, as not every device takes one.
func (d *session) path(path schema.Path) *pb.Path {
	out := codec.GNMIPath(path, false)
	for i, step := range path {
		if found, _ := step.Node.Parent.Member(step.Node.Name, true); found != step.Node {
			out.Elem[i].Name = step.Node.MemberName()
		}
	}
	return out
}

// Watch takes notifications as hints only. They cannot tell the order of a list, and one may be
// older than a Get that it arrives after.
func (d *session) Watch(ctx context.Context, known func() *tree.Node, stale func(schema.Path)) (func() error, error) {
	if !d.sync.Subscribes() {
		return func() error {
			d.conn.WaitForStateChange(context.Background(), connectivity.Ready)
			return errors.New("the connection has ended")
		}, nil
	}
	defer context.AfterFunc(ctx, d.Close)()
	stream, err := d.subscribe(context.Background())
	var reply *pb.SubscribeResponse
	for err == nil && !reply.GetSyncResponse() {
		reply, err = stream.Recv()
	}
	if err != nil {
		return nil, fmt.Errorf("spec.sync.mode: subscribing with %s: %w; the mode get needs no subscription", d.sync.GetMode(), err)
	}
	return func() error {
		for {
			reply, err := stream.Recv()
			if err != nil {
				return fmt.Errorf("the %s subscription has ended: %w", d.sync.GetMode(), err)
			}
			d.compare(reply.GetUpdate(), known(), stale)
		}
	}, nil
}

func (d *session) subscribe(ctx context.Context) (pb.GNMI_SubscribeClient, error) {
	list := &pb.SubscriptionList{Prefix: &pb.Path{}, Encoding: d.encoding}
	paths := d.sync.GetPaths()
	if len(paths) == 0 {
		paths = []string{"/"}
	}
	for _, text := range paths {
		path, err := d.schema.ParsePath(text)
		if err != nil {
			return nil, fmt.Errorf("spec.sync.paths: %w", err)
		}
		sub := &pb.Subscription{Path: d.path(path)}
		switch d.sync.GetMode() {
		case "onChange":
			sub.Mode, list.UpdatesOnly = pb.SubscriptionMode_ON_CHANGE, true
		case "sample":
			sub.Mode, sub.SampleInterval = pb.SubscriptionMode_SAMPLE, uint64(d.sync.Every()/time.Nanosecond)
		default:
			list.Mode = pb.SubscriptionList_POLL
		}
		list.Subscription = append(list.Subscription, sub)
	}
	stream, err := d.client.Subscribe(ctx)
	if err != nil {
		return nil, err
	}
	// Recv tells why a Send has failed.
	_ = stream.Send(&pb.SubscribeRequest{Request: &pb.SubscribeRequest_Subscribe{Subscribe: list}})
	if list.GetMode() == pb.SubscriptionList_POLL {
		go func() {
			for bus.Sleep(stream.Context(), d.sync.Every()) {
				_ = stream.Send(&pb.SubscribeRequest{Request: &pb.SubscribeRequest_Poll{Poll: &pb.Poll{}}})
			}
		}()
	}
	return stream, nil
}

// compare reports every change that is pushed: known may be about to change too, and so proves nothing.
func (d *session) compare(n *pb.Notification, known *tree.Node, stale func(schema.Path)) {
	for _, deleted := range n.GetDelete() {
		if path, err := codec.ParseGNMIPath(d.schema, n.GetPrefix(), deleted); err == nil {
			stale(path)
		}
	}
	seen := tree.NewEditor(d.schema, nil)
	codec.ApplyGNMI(d.schema, seen, &pb.Notification{Prefix: n.GetPrefix(), Update: n.GetUpdate()}, lenient)
	for path, leaf := range seen.Tree().Leaves(nil) {
		if d.sync.GetMode() == "onChange" && !leaf.Schema().IsKey() || !tree.Equal(known.Find(path), leaf) {
			stale(path)
		}
	}
}
