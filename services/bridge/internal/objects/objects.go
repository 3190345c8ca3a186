// Package objects turns custom resources into intents, and their records into status, Events and
// released finalizers. Each key is decided from its resource, its last intent and its record alone.
package objects

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/services/bridge/internal/gate"
	"keelson.dev/keelson/services/bridge/internal/kube"
	"keelson.dev/keelson/services/bridge/internal/mirror"
	"keelson.dev/keelson/services/bridge/internal/secrets"
	"keelson.dev/keelson/services/bridge/internal/table"
	"keelson.dev/keelson/services/bridge/internal/work"
)

// Syncer keeps the resources of all kinds and their objects in step.
type Syncer struct {
	Records *mirror.Mirror[*Record]

	bus       mirror.Bus
	client    *kube.Client
	events    *kube.Recorder
	secrets   *secrets.Carrier
	resources map[string]*kube.Cache[*resource]
	intents   *mirror.Mirror[intent]
	// synced is open once the facts are there, which no intent goes ahead of.
	synced *gate.Gate
	// caughtUp lets the queues publish. Until then they only write back, and catchUp publishes.
	caughtUp atomic.Bool
	// held has, by key, since when a passing status has been held back.
	held sync.Map
}

// New declares the syncer's caches and mirrors.
func New(b mirror.Bus, cluster kube.Watched, events *kube.Recorder, carrier *secrets.Carrier, synced *gate.Gate) *Syncer {
	all := api.Key{Cluster: b.Cluster}
	s := &Syncer{
		bus: b, client: cluster.Client, events: events, secrets: carrier, synced: synced, resources: map[string]*kube.Cache[*resource]{},
		Records: mirror.New(b, bus.Source{Stream: bus.State, Filter: bus.StateSpace.Filter(all)}, parseRecord),
		intents: mirror.New(b, bus.Source{Stream: bus.Intents, Filter: bus.IntentSpace.Filter(all)}, parseIntent),
	}
	// Records count too: an orphan, or the last accepted spec, still needs its Secret.
	s.Records.Listen(func(_ api.Key, old, now *Record) { carrier.Refer(old.uses(), now.uses()) })
	for _, kind := range api.IntentKinds() {
		cache := kube.NewCache(cluster, kind, "", decodeResource)
		cache.Listen(func(_ api.Key, old, now *resource) { carrier.Refer(old.uses(), now.uses()) })
		s.resources[kind.Token] = cache
		b.Go(cache.Run)
	}
	return s
}

// Needs returns what Run relies on.
func (s *Syncer) Needs() []*gate.Gate {
	needs := append(s.secrets.Needs(), s.Records.Current, s.intents.Current)
	for _, kind := range api.IntentKinds() {
		needs = append(needs, s.resources[kind.Token].Up)
	}
	return needs
}

// Run catches up, and then follows each change until the context ends.
func (s *Syncer) Run(ctx context.Context) error {
	// The last holder's writes may still be on their way to the mirrors.
	if err := errors.Join(s.intents.Feed.CatchUp(ctx), s.Records.Feed.CatchUp(ctx)); err != nil {
		return err
	}
	defer s.secrets.Start(ctx)()
	// Each kind has its own workers, so a bulk of one does not hold up the status of another.
	queues := map[string]*work.Queue{}
	add := func(key api.Key) {
		if queue := queues[key.Kind]; queue != nil {
			queue.Add(key)
		}
	}
	for token := range s.resources {
		queues[token] = work.NewQueue(s.bus.Log, work.Patient)
		defer queues[token].Stop()
	}
	defer s.intents.Notify(add)()
	defer s.Records.Notify(add)()
	for token, cache := range s.resources {
		defer cache.Notify(add)()
		queues[token].Start(ctx, s.bus.Workers, func(ctx context.Context, key api.Key) error { return s.sync(ctx, key, add) })
	}
	addAll := func() {
		for _, key := range s.keys() {
			add(key)
		}
	}
	// Statuses do not wait for the facts: they may be saying that those are stale.
	addAll()
	gate.While(ctx, []*gate.Gate{s.synced}, func(ctx context.Context) {
		s.catchUp(ctx)
		s.caughtUp.Store(ctx.Err() == nil)
		defer s.caughtUp.Store(false)
		addAll()
		<-ctx.Done()
	})
	return nil
}

func (s *Syncer) keys() []api.Key {
	keys := s.Records.Keys()
	for _, cache := range s.resources {
		keys = append(keys, cache.Keys()...)
	}
	return table.Union(keys)
}

func (s *Syncer) observe(key api.Key) state {
	st := state{key: key, last: s.intents.Get(key), record: s.Records.Get(key), maxPayload: s.bus.Conn.NC.MaxPayload()}
	if cache := s.resources[key.Kind]; cache != nil {
		st.resource = cache.Get(key)
	}
	return st
}

func (s *Syncer) sync(ctx context.Context, key api.Key, again func(api.Key)) error {
	st := s.observe(key)
	if st.resource != nil && st.resource.Outdated() {
		return nil
	}
	next := st.decide(time.Now())
	if next.release {
		// The mirror may lack an intent that was published a moment ago.
		if err := s.intents.Feed.Refresh(ctx, bus.IntentSpace.Subject(key)); err != nil {
			return err
		}
		st.last = s.intents.Get(key)
		next = st.decide(time.Now())
	}
	if (next.intent != nil && !s.caughtUp.Load()) || s.holdBack(key, next, again) {
		return nil
	}
	if ok, err := s.patch(ctx, st, next); !ok {
		return err
	}
	return s.publish(ctx, st, next)
}

// passingFor is how long a passing status is held back. The API server is the limit of how many
// objects get through, and most are Ready before then.
const passingFor = 300 * time.Millisecond

func (s *Syncer) holdBack(key api.Key, next step, again func(api.Key)) bool {
	if next.passing {
		since, _ := s.held.LoadOrStore(key, time.Now())
		if left := passingFor - time.Since(since.(time.Time)); left > 0 {
			time.AfterFunc(left, func() { again(key) })
			return true
		}
	}
	s.held.Delete(key)
	return false
}

// patch reports whether the step may go on.
func (s *Syncer) patch(ctx context.Context, st state, next step) (ok bool, err error) {
	r, kind := st.resource, api.KindByToken(st.key.Kind)
	switch {
	case next.finalize && r.finalized():
		ok, err = s.client.SetFinalizers(ctx, kind, r.Meta, r.Finalizers)
	case next.finalize:
		ok, err = s.client.SetFinalizers(ctx, kind, r.Meta, append(slices.Clone(r.Finalizers), finalizer))
	case next.release:
		ok, err = s.client.SetFinalizers(ctx, kind, r.Meta, slices.DeleteFunc(slices.Clone(r.Finalizers), func(f string) bool { return f == finalizer }))
	case next.status != nil:
		ok, err = s.client.SetStatus(ctx, kind, r.Meta, next.status)
	default:
		return true, nil
	}
	if ok && next.event != nil {
		s.events.Record(kind, r.Meta, *next.event)
		if next.release {
			// The Event does not outlive its namespace.
			s.bus.Log.Warn(next.event.Message, zap.Stringer("object", st.key))
		}
	}
	return ok, err
}

// publish sends the step's intent, if it has one, after the Secrets that it refers to.
func (s *Syncer) publish(ctx context.Context, st state, next step) error {
	if next.intent == nil {
		return nil
	}
	for _, key := range st.resource.uses() {
		if err := s.secrets.Sync(ctx, key); err != nil {
			return err
		}
	}
	_, err := s.intents.Swap(ctx, next.intent.Msg(), st.last.Seq)
	return err
}
