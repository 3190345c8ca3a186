package reconcile_test

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/libs/host"
	"keelson.dev/keelson/libs/host/hosttest"
	"keelson.dev/keelson/libs/reconcile"
)

type (
	recordRun = reconcile.Run[*v1alpha1.DNSRecord]
	setRun    = reconcile.Run[*v1alpha1.NodeDNSRecordSet]
)

// rig is a system with two small services. "dns" copies each DNSRecord's addresses into a map that
// stands for the world, and "sets" gives each NodeDNSRecordSet one DNSRecord as a child.
type rig struct {
	*hosttest.System
	t *testing.T

	mu    sync.Mutex
	world map[string][]string
	// before, if set, starts every run of a DNSRecord, and an error of it ends the run.
	before func(context.Context, *recordRun) error
}

func newRig(t *testing.T, servers *bustest.NATS) *rig {
	return &rig{System: hosttest.On(t, servers), t: t, world: map[string][]string{}}
}

func oneServer(t *testing.T) *rig {
	t.Parallel()
	return newRig(t, bustest.Start(t, 1))
}

func (r *rig) hook(before func(context.Context, *recordRun) error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.before = before
}

func (r *rig) has(name string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.world[name]
}

func (r *rig) makeTrue(ctx context.Context, run *recordRun) error {
	r.mu.Lock()
	before := r.before
	r.mu.Unlock()
	if before != nil {
		if err := before(ctx, run); err != nil {
			return err
		}
	}
	want := run.Object.GetSpec().GetAddresses()
	published := &v1alpha1.PublishedRecord{Provider: run.Object.GetSpec().GetProvider(), Name: run.Key().Name, Addresses: want}
	if run.Deleting() {
		want, published = nil, nil
	}
	if !slices.Equal(r.has(run.Key().Name), want) {
		if err := run.Claim(ctx); err != nil {
			return err
		}
		r.mu.Lock()
		r.world[run.Key().Name] = want
		r.mu.Unlock()
	}
	run.Object.Status.Published = published
	return nil
}

func (r *rig) dns() host.Service {
	return host.Service{Name: "dns", Setup: func(env *host.Env) error {
		reconcile.Register(env.Runtime, reconcile.Controller[*v1alpha1.DNSRecord]{
			Reconcile: r.makeTrue,
			Cleanup:   r.makeTrue,
			Plan: func(ctx context.Context, run *recordRun) ([]api.Change, error) {
				if err := run.Claim(ctx); err == nil {
					r.t.Error("a plan could claim its object")
				}
				return []api.Change{{Action: "set", Target: run.Object.GetSpec().GetAddresses()[0]}}, nil
			},
			Shard: func(_ api.Key, obj *v1alpha1.DNSRecord) string { return obj.GetSpec().GetRecordName() },
			Lane:  func(obj *v1alpha1.DNSRecord) string { return obj.GetSpec().GetProvider() },
		})
		return nil
	}}
}

func (r *rig) sets() host.Service {
	return host.Service{Name: "sets", Setup: func(env *host.Env) error {
		children := reconcile.ChildrenOf[*v1alpha1.NodeDNSRecordSet, *v1alpha1.DNSRecord](env.Runtime)
		reconcile.Register(env.Runtime, reconcile.Controller[*v1alpha1.NodeDNSRecordSet]{Reconcile: func(ctx context.Context, run *setRun) error {
			_, err := children.Ensure(ctx, run, "", run.Object.GetSpec().GetDnsRecordSet().Record("", []string{"192.0.2.1"}))
			return err
		}})
		return nil
	}}
}

func record(name, address string) *v1alpha1.DNSRecord {
	return &v1alpha1.DNSRecord{
		Metadata: &v1alpha1.ObjectMeta{Name: name},
		Spec:     &v1alpha1.DNSRecordSpec{Provider: "cloud", Zone: "example.com", RecordName: name, Addresses: []string{address}},
	}
}

func set(name string) *v1alpha1.NodeDNSRecordSet {
	return &v1alpha1.NodeDNSRecordSet{
		Metadata: &v1alpha1.ObjectMeta{Name: name},
		Spec:     &v1alpha1.NodeDNSRecordSetSpec{DnsRecordSet: &v1alpha1.DNSRecordSet{Provider: "cloud", Zone: "example.com", RecordName: name}},
	}
}

func keyOf(name string) api.Key { return api.KeyOf(api.DefaultCluster, record(name, "")) }

// raw publishes as any NATS client can.
func (r *rig) raw(msg *nats.Msg) {
	r.t.Helper()
	if _, err := r.Conn.Append(bustest.Context(r.t), msg); err != nil {
		r.t.Fatal(err)
	}
}

// send publishes an intent that the client would not. The object may be nil.
func (r *rig) send(in bus.Intent, obj api.Object) {
	r.t.Helper()
	if obj != nil {
		in.Data, _ = api.Marshal(obj)
	}
	r.raw(in.Msg())
}

func (r *rig) awaitCondition(key api.Key, typ, reason string) *bus.Record {
	r.t.Helper()
	return r.AwaitRecord(key, func(rec *bus.Record) bool { return api.ConditionOf(rec.Object, typ).GetReason() == reason })
}

func (r *rig) startDelete(key api.Key, opts ...client.Option) {
	r.t.Helper()
	if _, err := r.Delete(bustest.Context(r.t), key, opts...); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) expect(name string, addresses ...string) {
	r.t.Helper()
	if got := r.has(name); !slices.Equal(got, addresses) {
		r.t.Errorf("the world has %v for %s, want %v", got, name, addresses)
	}
}

func (r *rig) subjects(s bus.Stream) map[string]uint64 {
	r.t.Helper()
	subjects, err := r.Conn.Subjects(bustest.Context(r.t), s, ">")
	if err != nil {
		r.t.Fatal(err)
	}
	return subjects
}
