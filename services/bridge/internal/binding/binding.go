// Package binding ties a cluster's name to the UID of its kube-system namespace, so that an empty
// or foreign API server cannot pass for the cluster.
package binding

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/services/bridge/internal/gate"
	"keelson.dev/keelson/services/bridge/internal/kube"
)

const checkEvery = time.Second

var errUnchecked = errors.New("checking which cluster the API server belongs to")

// Binding compares the API server with the binding in NATS.
type Binding struct {
	// Bound is open from when the two agree until they are seen to differ, and Answers while the
	// API server answers.
	Bound, Answers *gate.Gate

	client  *kube.Client
	conn    *bus.Conn
	cluster string
	log     *zap.Logger
	uid     atomic.Pointer[string]
}

// New returns a binding that is closed until it is Run.
func New(client *kube.Client, conn *bus.Conn, cluster string, log *zap.Logger) *Binding {
	b := &Binding{Bound: gate.Closed(errUnchecked), Answers: gate.Closed(errUnchecked), client: client, conn: conn, cluster: cluster, log: log}
	b.uid.Store(new(""))
	return b
}

// UID returns that of the cluster. It changes only while Bound is closed.
func (b *Binding) UID() string { return *b.uid.Load() }

// Verify fails unless the cluster's own API server answers now.
func (b *Binding) Verify(ctx context.Context) error { return b.client.Verify(ctx, b.UID()) }

// Run checks until the context ends.
func (b *Binding) Run(ctx context.Context) error {
	defer b.client.Disconnect()
	for ok := true; ok; ok = bus.Sleep(ctx, checkEvery) {
		uid, err := b.client.UID(ctx)
		if ctx.Err() != nil {
			break
		}
		b.set(b.Answers, err)
		if _, answered := errors.AsType[*kube.Refusal](err); err == nil {
			b.compare(ctx, uid)
		} else if !answered {
			// A watch on a connection that has gone silent would look alive for a long time.
			b.client.Disconnect()
		}
	}
	return nil
}

func (b *Binding) compare(ctx context.Context, uid string) {
	if uid != b.UID() {
		b.Bound.Set(errUnchecked)
		b.uid.Store(&uid)
	}
	ctx, cancel := context.WithTimeout(ctx, 2*checkEvery)
	defer cancel()
	// While NATS is away, the last answer stands.
	if bound, err := b.bind(ctx, uid); err == nil && bound == uid {
		b.set(b.Bound, nil)
	} else if err == nil {
		b.set(b.Bound, fmt.Errorf("the name %q belongs to the cluster whose kube-system has the UID %.60s, but this API server's has %s, so nothing is written; "+
			"give this bridge another --cluster, or, if this cluster replaces that one, run `keelson cluster forget %[1]s`", b.cluster, bound, uid))
	}
}

// bind returns the UID that the name is bound to, which is this one if the name was free.
func (b *Binding) bind(ctx context.Context, uid string) (string, error) {
	subject := bus.BindingPrefix + b.cluster
	e, err := b.conn.Last(ctx, bus.Meta, subject)
	if err != nil || len(e.Data) > 0 {
		return string(e.Data), err
	}
	_, err = b.conn.Swap(ctx, bus.NewMsg(subject, []byte(uid)), e.Seq)
	return uid, err
}

func (b *Binding) set(g *gate.Gate, reason error) {
	if old := g.Err(); reason != nil && (old == nil || old.Error() != reason.Error()) {
		b.log.Warn("not ready", zap.Error(reason))
	}
	g.Set(reason)
}
