package reconcile

import (
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
)

const (
	maxMessage = 4096
	// inForceCondition says how the last accepted spec is failing, while Ready speaks of a rejected one.
	inForceCondition = "AcceptedSpecReady"
)

// conditions never changes a condition in place, so it can share them with stored records.
type conditions []*v1alpha1.Condition

func (cs conditions) get(typ string) *v1alpha1.Condition { return api.FindCondition(cs, typ) }

func (cs *conditions) remove(types ...string) {
	*cs = slices.DeleteFunc(*cs, func(c *v1alpha1.Condition) bool { return slices.Contains(types, c.GetType()) })
}

func (cs *conditions) set(typ string, holds bool, reason, message string, generation int32) {
	c := &v1alpha1.Condition{
		Type: typ, Status: api.False, Reason: reason, ObservedGeneration: generation,
		Message: strings.ToValidUTF8(message[:min(len(message), maxMessage)], "?"),
	}
	if holds {
		c.Status = api.True
	}
	cs.remove(typ)
	*cs = append(*cs, c)
}

// conclude turns what a reconciler returned into conditions.
func (d *draft) conclude(err error) {
	generation := d.Object.GetMetadata().GetGeneration()
	d.conditions.remove(api.Stalled, inForceCondition)
	if err == nil {
		d.conditions.set(api.Ready, true, api.ReasonReconciled, "", generation)
		return
	}
	o := classify(err)
	d.conditions.set(api.Ready, false, o.reason, err.Error(), generation)
	if o.class == stalled {
		d.conditions.set(api.Stalled, true, o.reason, err.Error(), generation)
	}
	if d.conditions.get(api.Accepted).GetReason() == api.ReasonInvalid {
		d.conditions.set(inForceCondition, false, o.reason, err.Error(), generation)
	}
}

// holds takes nil for no object.
func holds(obj api.Object) []string {
	if holder, ok := obj.(api.Holder); ok {
		return holder.Holds()
	}
	return nil
}

// bury makes the draft the object's last record, which names what is left behind.
func (d *draft) bury(reason string, left []string) {
	left = append(holds(d.Object), left...)
	message := api.NothingLeft
	if len(left) > 0 {
		message = "left behind: " + strings.Join(left, "; ")
	}
	d.Deleted = true
	d.conditions = slices.DeleteFunc(d.conditions, func(c *v1alpha1.Condition) bool { return c.GetType() != api.Accepted })
	d.conditions.set(api.Ready, false, reason, message, d.Object.GetMetadata().GetGeneration())
}

// seal puts the conditions into the object, with Ready first, and with the times of those that are
// as in the stored record, which may be nil.
func (d *draft) seal(stored *bus.Record, now time.Time) {
	observed, cs := d.Object.GetMetadata().GetGeneration(), slices.Clone(d.conditions)
	if no := cs.get(api.Accepted); no != nil && !d.Deleted && (no.GetReason() == api.ReasonInvalid || !d.InForce()) {
		observed = no.GetObservedGeneration()
		cs.set(api.Ready, false, no.GetReason(), no.GetMessage(), observed)
	} else if ready := cs.get(api.Ready); !d.Deleted && (ready == nil || ready.GetReason() == api.ReasonInvalid) {
		cs.set(api.Ready, false, api.ReasonProgressing, "the spec is being applied", observed)
	}
	for i, c := range cs {
		since := timestamppb.New(now.Truncate(time.Second))
		// The time of a last record is when its retention began.
		if stored != nil && d.Deleted == stored.Deleted {
			if old := api.ConditionOf(stored.Object, c.GetType()); old.GetStatus() == c.GetStatus() {
				since = old.GetLastTransitionTime()
			}
		}
		cs[i] = &v1alpha1.Condition{
			Type: c.GetType(), Status: c.GetStatus(), Reason: c.GetReason(), Message: c.GetMessage(),
			ObservedGeneration: c.GetObservedGeneration(), LastTransitionTime: since,
		}
	}
	slices.SortFunc(cs, func(a, b *v1alpha1.Condition) int {
		return strings.Compare(strings.TrimPrefix(a.GetType(), api.Ready), strings.TrimPrefix(b.GetType(), api.Ready))
	})
	api.SetConditions(d.Object, observed, cs)
}
