package reconcile

import (
	"cmp"
	"context"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/shard"
)

// Shards is how many shards a service has. It divides evenly among up to six replicas.
const Shards = 240

// Options describes one replica of a service.
type Options struct {
	Service string
	// Replica is unique among the service's running replicas.
	Replica string
	// Installation is the ID with which things at providers are marked as ours.
	Installation string
	// Workers is how many objects of one lane and priority run at once; 32 if 0.
	Workers int
	// Retention is how long the last record of a deleted object is kept; an hour if 0.
	Retention time.Duration
	Log       *zap.Logger
}

// Runtime runs the controllers of one service.
type Runtime struct {
	Options
	// Conn is for inputs that need more than a feed.
	Conn *bus.Conn

	shards      *shard.Member
	topics      topics
	mirrors     map[string]*mirror
	controllers []*controller
	families    map[string][]*family
	tasks       []func(context.Context) error
	fail        context.CancelCauseFunc

	mu sync.Mutex
	// behind counts the feeds that are not current. loaded is closed when it first reaches 0.
	behind  int
	loaded  chan struct{}
	stopped bool
}

// New returns a runtime on which controllers and inputs can be declared.
func New(conn *bus.Conn, opts Options) *Runtime {
	opts.Workers = cmp.Or(opts.Workers, 32)
	opts.Retention = cmp.Or(opts.Retention, time.Hour)
	opts.Log = cmp.Or(opts.Log, zap.NewNop())
	rt := &Runtime{Options: opts, Conn: conn, mirrors: map[string]*mirror{}, families: map[string][]*family{}, loaded: make(chan struct{})}
	rt.shards = shard.New(conn, shard.Config{Group: opts.Service, Replica: opts.Replica, Shards: Shards, Gained: rt.gained, Log: opts.Log})
	return rt
}

// Go runs a task on every replica, for as long as the runtime. An error stops the runtime.
func (rt *Runtime) Go(task func(context.Context) error) { rt.tasks = append(rt.tasks, task) }

// Sole runs a task on one replica at a time. Its context ends when that replica's turn does. It is
// started again if it returns.
func (rt *Runtime) Sole(name string, task func(context.Context) error) {
	rt.Go(func(ctx context.Context) error {
		for bus.Sleep(ctx, 250*time.Millisecond) {
			if hold := rt.shards.Hold(rt.shards.Of(name)); hold != nil {
				err := task(hold.Context)
				hold.Release()
				if err != nil && hold.Err() == nil {
					rt.Log.Warn(name, zap.Error(err))
					bus.Sleep(ctx, time.Second)
				}
			}
		}
		return nil
	})
}

// Feed declares a feed that reconcilers rely on: none starts while it is not current.
func (rt *Runtime) Feed(cfg bus.FeedConfig) *bus.Feed { return rt.feedAfter(nil, cfg) }

// feedAfter is Feed for one that starts only once a channel, if there is one, is closed.
func (rt *Runtime) feedAfter(start <-chan struct{}, cfg bus.FeedConfig) *bus.Feed {
	rt.behind++
	tell := cfg.Current
	cfg.Current = func(current bool) {
		if tell != nil {
			tell(current)
		}
		rt.feedChanged(current)
	}
	feed := rt.Conn.NewFeed(cfg)
	rt.Go(func(ctx context.Context) error {
		if start != nil && !await(ctx, start) {
			return nil
		}
		return feed.Run(ctx)
	})
	return feed
}

func (rt *Runtime) feedChanged(current bool) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if current {
		rt.behind--
	} else {
		rt.behind++
	}
	if rt.behind == 0 && !isClosed(rt.loaded) {
		close(rt.loaded)
	}
	for _, c := range rt.controllers {
		c.queue.SetOpen(rt.behind == 0 && !rt.stopped)
	}
}

// Ready reports whether every feed is current.
func (rt *Runtime) Ready() bool {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	return rt.behind == 0
}

// Run works until the context ends, and then hands its shards over. While NATS is away it pauses.
func (rt *Runtime) Run(ctx context.Context) error {
	failed, fail := context.WithCancelCause(context.WithoutCancel(ctx))
	defer fail(nil)
	rt.fail = fail
	// Tasks outlive the context until the shards are handed over, since work under way needs them.
	inner, stop := context.WithCancel(failed)
	g, inner := errgroup.WithContext(inner)
	for _, task := range rt.tasks {
		g.Go(func() error { return task(inner) })
	}
	g.Go(func() error {
		defer stop()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		context.AfterFunc(inner, cancel)
		// A replica that joined earlier would be given shards that it cannot work on yet.
		if len(rt.controllers) == 0 {
			<-ctx.Done()
		} else if await(ctx, rt.loaded) {
			defer rt.observe()()
			return rt.shards.Run(ctx)
		}
		return nil
	})
	err := g.Wait()
	rt.mu.Lock()
	rt.stopped = true
	rt.mu.Unlock()
	for _, c := range rt.controllers {
		c.stop()
	}
	return cmp.Or(err, context.Cause(failed))
}

func (rt *Runtime) gained(shards []int) {
	rt.Log.Info("gained shards", zap.Int("gained", len(shards)), zap.Int("owned", rt.shards.Owned()))
	var set [Shards]bool
	for _, s := range shards {
		set[s] = true
	}
	for _, c := range rt.controllers {
		c.sweep(&set)
	}
}

func await(ctx context.Context, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
