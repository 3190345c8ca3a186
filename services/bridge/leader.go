package bridge

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/libs/shard"
	"keelson.dev/keelson/services/bridge/internal/gate"
)

var active = promauto.NewGauge(prometheus.GaugeOpts{Name: "keelson_bridge_active", Help: "1 on the replica that writes for its cluster, 0 on a standby."})

// duty is work that only one replica does. Each run of it begins by catching up.
type duty struct {
	name  string
	needs []*gate.Gate
	run   func(context.Context) error
}

// leader runs the duties while this replica holds its cluster's one shard.
type leader struct {
	rt    *reconcile.Runtime
	group string
	// fit must be open for the replica to take part. One that is cut off from the API server, or
	// sees another cluster, must not keep the shard from one that can do the work.
	fit    []*gate.Gate
	duties []duty
	hold   atomic.Pointer[shard.Hold]
}

// fence fails unless this replica holds the shard at this moment.
func (l *leader) fence() error {
	if hold := l.hold.Load(); hold != nil {
		return hold.Err()
	}
	return shard.ErrLost
}

func (l *leader) run(ctx context.Context) error {
	ctx, fail := context.WithCancel(ctx)
	defer fail()
	var err error
	gate.While(ctx, l.fit, func(ctx context.Context) {
		if err = l.takePart(ctx); err != nil {
			fail()
		}
	})
	return err
}

func (l *leader) takePart(ctx context.Context) error {
	gained := make(chan struct{}, 1)
	member := shard.New(l.rt.Conn, shard.Config{Group: l.group, Replica: l.rt.Replica, Shards: 1, Log: l.rt.Log, Gained: func([]int) {
		select {
		case gained <- struct{}{}:
		default:
		}
	}})
	var leading sync.WaitGroup
	defer leading.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	leading.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-gained:
				if hold := member.Hold(0); hold != nil {
					l.lead(ctx, hold)
				}
			}
		}
	})
	return member.Run(ctx)
}

func (l *leader) lead(ctx context.Context, hold *shard.Hold) {
	defer hold.Release()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(hold.Context, cancel)()
	l.hold.Store(hold)
	defer l.hold.Store(nil)
	active.Inc()
	defer active.Dec()
	l.rt.Log.Info("this replica is now the active one")

	var duties sync.WaitGroup
	for _, d := range l.duties {
		duties.Go(func() {
			gate.While(ctx, d.needs, func(ctx context.Context) {
				if err := d.run(ctx); err != nil && ctx.Err() == nil {
					l.rt.Log.Warn(d.name+"; starting again", zap.Error(err))
					bus.Sleep(ctx, 500*time.Millisecond)
				}
			})
		})
	}
	duties.Wait()
}
