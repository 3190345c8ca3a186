package reconcile

import (
	"cmp"
	"context"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/reconcile/internal/queue"
)

// Controller makes the objects of one kind true. Only Reconcile is required.
type Controller[T api.Object] struct {
	Reconcile func(context.Context, *Run[T]) error
	// Cleanup undoes what Reconcile did, once the object's children are gone. It is run in place of
	// Reconcile until it returns nil. What it leaves in the status is reported as left behind, if
	// the kind is an api.Holder.
	Cleanup func(context.Context, *Run[T]) error
	// Plan returns what Reconcile would do, or Cleanup if Run.Deleting. It runs on any replica, and
	// cannot Claim or Checkpoint.
	Plan func(context.Context, *Run[T]) ([]api.Change, error)
	// Screen refuses a valid intent that must not even be stored, for a reason that only the service
	// can know. Nothing is asked again once an intent is accepted, so it is not for what may change.
	Screen func(context.Context, api.Key, T) error
	// Shard names the thing that the object contends for, from its spec alone. It is the object
	// itself by default.
	Shard func(api.Key, T) string
	// Lane names what may make the object slow, such as its provider, from its spec alone. A
	// tenant's lanes do not share workers, with each other or with other tenants.
	Lane func(T) string
	// Timeout bounds one run; 30 seconds if 0.
	Timeout time.Duration
}

// Register declares that the runtime's service owns the kind T.
func Register[T api.Object](rt *Runtime, def Controller[T]) {
	kind := api.KindFor[T]()
	c := &controller{rt: rt, kind: kind, timeout: cmp.Or(def.Timeout, 30*time.Second), records: rt.mirror(kind), objects: map[api.Key]*object{}}
	c.reconcile = func(ctx context.Context, s *session) error {
		if run := newRun[T](s); !s.Deleting() {
			return def.Reconcile(ctx, run)
		} else if def.Cleanup != nil {
			return def.Cleanup(ctx, run)
		}
		return nil
	}
	c.plan = func(ctx context.Context, s *session) ([]api.Change, error) {
		if def.Plan == nil {
			return nil, nil
		}
		return def.Plan(ctx, newRun[T](s))
	}
	if def.Screen != nil {
		c.screen = func(ctx context.Context, key api.Key, obj api.Object) error { return def.Screen(ctx, key, obj.(T)) }
	}
	c.place = func(key api.Key, obj api.Object) (place queue.Place) {
		place = queue.Place{Lane: key.Tenant(), Group: key.Path()}
		// The defaults stand after a panic, which the reconciler is likely to meet and report too.
		defer func() { _ = recover() }()
		if obj != nil && def.Lane != nil {
			place.Lane += "/" + def.Lane(obj.(T))
		}
		if obj != nil && def.Shard != nil {
			place.Group = def.Shard(key, obj.(T))
		}
		return place
	}
	c.queue = queue.New(rt.Workers, c.work)
	c.records.listeners = append(c.records.listeners, c.recordChanged)
	// Once the records are there, the intents that they cover need not be decoded.
	c.intents = rt.feedAfter(c.records.loaded, bus.FeedConfig{
		Source: bus.Source{Stream: bus.Intents, Filter: bus.AnyIntentSpace.Filter(api.Key{Kind: kind.Token}), History: true},
		Handle: c.intentArrived,
	})
	rt.Go(c.servePlans)
	rt.controllers = append(rt.controllers, c)
}
