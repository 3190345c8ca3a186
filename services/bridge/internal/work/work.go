// Package work runs a function for keys: as they come through a queue, or for a list of them.
package work

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/util/workqueue"

	"keelson.dev/keelson/libs/api"
)

// Func brings one key up to date.
type Func func(context.Context, api.Key) error

// Each runs do for the keys, a number of them at once, until one fails. The error names that key.
func Each(ctx context.Context, keys []api.Key, workers int, do Func) error {
	g, inner := errgroup.WithContext(ctx)
	g.SetLimit(workers)
	for _, key := range keys {
		if inner.Err() == nil {
			g.Go(func() error {
				if err := do(inner, key); err != nil {
					return fmt.Errorf("%s: %w", key, err)
				}
				return nil
			})
		}
	}
	if err := g.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// Queue runs a key once at a time, and again after a failure. It collects keys before it is started.
type Queue struct {
	keys    workqueue.TypedRateLimitingInterface[api.Key]
	log     *zap.Logger
	workers sync.WaitGroup

	mu sync.Mutex
	// waiting and running say since when each key has been out of date.
	waiting, running map[api.Key]time.Time
}

// Patient is the longest pause between two attempts at a key for which nothing else waits.
const Patient = 10 * time.Second

// NewQueue returns a queue, which must be stopped. The pause after a failure doubles up to maxPause.
func NewQueue(log *zap.Logger, maxPause time.Duration) *Queue {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[api.Key](10*time.Millisecond, maxPause)
	return &Queue{keys: workqueue.NewTypedRateLimitingQueue(backoff), log: log, waiting: map[api.Key]time.Time{}, running: map[api.Key]time.Time{}}
}

// Add makes a key run once more after now.
func (q *Queue) Add(key api.Key) {
	q.mu.Lock()
	if q.waiting[key].IsZero() {
		q.waiting[key] = time.Now()
	}
	q.mu.Unlock()
	q.keys.Add(key)
}

// Start starts workers, which drop the keys once the context has ended.
func (q *Queue) Start(ctx context.Context, workers int, do Func) {
	for range workers {
		q.workers.Go(func() {
			for key, closed := q.keys.Get(); !closed && ctx.Err() == nil; key, closed = q.keys.Get() {
				q.run(ctx, key, do)
			}
		})
	}
}

func (q *Queue) run(ctx context.Context, key api.Key, do Func) {
	defer q.keys.Done(key)
	q.mu.Lock()
	since := q.waiting[key]
	if since.IsZero() {
		since = time.Now()
	}
	q.running[key] = since
	delete(q.waiting, key)
	q.mu.Unlock()

	err := do(ctx, key)

	q.mu.Lock()
	defer q.mu.Unlock()
	if delete(q.running, key); err == nil {
		q.keys.Forget(key)
		return
	}
	// The first failures are mostly races that the next event settles.
	if failures := q.keys.NumRequeues(key) + 1; failures > 2 && ctx.Err() == nil {
		q.log.Warn("not carried over", zap.Stringer("object", key), zap.Int("failures", failures), zap.Error(err))
	}
	q.waiting[key] = since
	q.keys.AddRateLimited(key)
}

// Lag returns for how long the most overdue key has been out of date.
func (q *Queue) Lag() (lag time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := time.Now()
	for _, keys := range []map[api.Key]time.Time{q.waiting, q.running} {
		for _, since := range keys {
			lag = max(lag, now.Sub(since))
		}
	}
	return lag
}

// Stop waits for the workers. Their context must have ended.
func (q *Queue) Stop() {
	q.keys.ShutDown()
	q.workers.Wait()
}
