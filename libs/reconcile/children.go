package reconcile

import (
	"context"
	"fmt"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
)

// Children are the objects of the kind C that objects of the kind P have another service, or
// another controller, make true. The runtime removes them before their parent cleans up.
//
// A slot tells one parent's children apart. It is a valid name, or empty if there is only one.
type Children[P, C api.Object] struct{ f *family }

// ChildrenOf declares that objects of the kind P have children of the kind C.
func ChildrenOf[P, C api.Object](rt *Runtime) Children[P, C] {
	return Children[P, C]{rt.newFamily(api.KindFor[P](), api.KindFor[C]())}
}

// Get returns a child as it is stored, or nil.
func (c Children[P, C]) Get(run *Run[P], slot string) C {
	return Mirror[C]{c.f.records}.Get(run, c.f.key(run.session, slot))
}

// Ensure publishes the child's spec, unless that has been done. It returns the child as it is
// stored, or nil, and no error if that has this spec and is Ready. Otherwise the error is one that
// the parent can return: it waits or is stalled with the child's reason and message.
func (c Children[P, C]) Ensure(ctx context.Context, run *Run[P], slot string, want C) (C, error) {
	in, err := c.f.intent(run.session, slot, want)
	var seq uint64
	if err == nil {
		seq, err = c.f.publish(ctx, run.session, in)
	}
	run.DependOn(in.Key.Path())
	rec := c.f.records.get(in.Key)
	if err == nil {
		err = verdict(in.Key, rec, want, seq)
	}
	return inForce[C](rec), err
}

// Remove deletes a child, if there is one. It returns a Waiting error until the child is gone.
func (c Children[P, C]) Remove(ctx context.Context, run *Run[P], slot string) error {
	return c.f.remove(ctx, run.session, c.f.key(run.session, slot))
}

// Plan returns what Ensure would change in the world, or Remove if want is nil.
func (c Children[P, C]) Plan(ctx context.Context, run *Run[P], slot string, want C) ([]api.Change, error) {
	in := bus.Intent{Key: c.f.key(run.session, slot), Op: bus.Delete, Origin: bus.ChildOf(run.Key())}
	if want.ProtoReflect().IsValid() {
		var err error
		if in, err = c.f.intent(run.session, slot, want); err != nil {
			return nil, err
		}
	} else if !c.f.records.get(in.Key).InForce() {
		return nil, nil
	}
	return run.controller.rt.Conn.Plan(ctx, in)
}

// verdict says how a child stands towards the intent with this spec and sequence.
func verdict(key api.Key, rec *bus.Record, want api.Object, seq uint64) error {
	current := rec.InForce() && rec.Intent.Seq >= seq && api.SameSpec(rec.Object, want) && rec.Object.GetMetadata().GetDeletionTimestamp() == nil
	if !current && (rec == nil || rec.Intent.Seq != seq) {
		return Waiting(api.ReasonProgressing, "waiting for the %s service to take up %s", api.KindByToken(key.Kind).GetService(), key)
	}
	return relay(key, rec)
}

// relay gives a parent the state of its child.
func relay(key api.Key, rec *bus.Record) error {
	ready := api.ConditionOf(rec.Object, api.Ready)
	if ready.GetStatus() == api.True {
		return nil
	}
	o := &outcome{waiting, ready.GetReason(), fmt.Errorf("%s: %s", key, ready.GetMessage())}
	if api.ConditionOf(rec.Object, api.Stalled) != nil || ready.GetReason() == api.ReasonInvalid {
		o.class = stalled
	}
	return o
}
