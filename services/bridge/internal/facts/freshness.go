package facts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/services/bridge/internal/kube"
	"keelson.dev/keelson/services/bridge/internal/work"
)

const (
	// writers is how many facts of one kind are on their way at once.
	writers = 64
	// maxLag is how overdue a fact may be before the pulse stops.
	maxLag = 3 * time.Second
)

// mark is the cluster's sync mark. Its mirror has it under the empty key.
type mark struct {
	seq    uint64
	synced bool
}

func parseMark(e bus.Entry) (api.Key, mark, error) {
	_, synced, _ := bus.ParseSyncMark(e)
	return api.Key{}, mark{seq: e.Seq, synced: synced}, nil
}

// lane is the work on one kind. Each has its own writers, so no Node waits behind Pods.
type lane struct {
	*work.Queue
	publish work.Func
	backlog []api.Key
}

// Run catches up, and then publishes each change and a pulse, until the context ends.
func (p *Publisher) Run(ctx context.Context) error {
	// The last holder's writes may still be on their way to the mirrors.
	if err := errors.Join(p.verify(ctx), p.stream.Feed.CatchUp(ctx), p.mark.Feed.CatchUp(ctx)); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	nodes, stopNodes := p.newLane(p.Nodes)
	defer stopNodes()
	pods, stopPods := p.newLane(p.Pods)
	defer stopPods()
	defer cancel()

	m, err := p.catchUp(ctx, []lane{nodes, pods})
	if err != nil {
		return err
	}
	p.Synced.Set(nil)
	defer p.Synced.Set(errNotSynced)
	var silent bool
	for ok := true; ok; ok = bus.Sleep(ctx, bus.PulseEvery) {
		if p.mark.Get(api.Key{}) != m {
			return errors.New("somebody else changed the sync mark")
		}
		err := p.pulse(ctx, m, max(nodes.Lag(), pods.Lag()))
		if err != nil && !silent && ctx.Err() == nil {
			p.bus.Log.Warn("not vouching for the facts", zap.Error(err))
		}
		silent = err != nil
	}
	return nil
}

// newLane listens before it looks for differences, so that it misses none.
func (p *Publisher) newLane(cache *kube.Cache[*Fact]) (l lane, stop func()) {
	l.Queue = work.NewQueue(p.bus.Log, bus.PulseEvery)
	l.publish = func(ctx context.Context, key api.Key) error { return p.publish(ctx, cache, key) }
	changed := func(key api.Key) {
		if key.Kind != cache.Kind.Token {
			return
		}
		if _, _, differ := p.compare(cache, key); differ {
			l.Add(key)
		}
	}
	stopCache, stopStream := cache.Notify(changed), p.stream.Notify(changed)
	l.backlog = p.differences(cache)
	return l, func() {
		stopCache()
		stopStream()
		l.Stop()
	}
}

// catchUp starts the lanes and works their backlogs off, with the mark false meanwhile.
func (p *Publisher) catchUp(ctx context.Context, lanes []lane) (m mark, err error) {
	m = p.mark.Get(api.Key{})
	if slices.ContainsFunc(lanes, func(l lane) bool { return len(l.backlog) > 0 }) {
		if m, err = p.setMark(ctx, m, false); err != nil {
			return m, err
		}
	}
	for _, l := range lanes {
		l.Start(ctx, writers, l.publish)
	}
	for _, l := range lanes {
		if err := work.Each(ctx, l.backlog, writers, l.publish); err != nil {
			return m, err
		}
	}
	return p.setMark(ctx, m, true)
}

func (p *Publisher) setMark(ctx context.Context, old mark, synced bool) (mark, error) {
	if old.synced && synced {
		return old, nil
	}
	msg := bus.SyncMark(p.bus.Cluster, synced)
	seq, err := p.mark.Swap(ctx, msg, old.seq)
	if err != nil {
		return old, fmt.Errorf("writing the sync mark: %w", err)
	}
	return mark{seq: seq, synced: synced}, p.mark.Feed.Refresh(ctx, msg.Subject)
}

func (p *Publisher) pulse(ctx context.Context, m mark, lag time.Duration) error {
	if lag > maxLag {
		return fmt.Errorf("a fact has waited %s to be published", lag.Round(time.Second))
	}
	if err := errors.Join(p.verify(ctx), p.bus.Fence()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, bus.PulseEvery)
	defer cancel()
	_, err := p.bus.Conn.Put(ctx, bus.Pulse(p.bus.Cluster, m.seq))
	return err
}
