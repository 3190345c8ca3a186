package objects

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/services/bridge/internal/kube"
)

const (
	finalizer = api.Group + "/cleanup"
	// abandon is the annotation that makes a deletion leave alone what the object holds.
	abandon = api.Group + "/abandon"
	// headerRoom is more than the headers of an intent take of max_payload.
	headerRoom = 1024
)

// state is all that is known of one key. The resource and the record may be nil.
type state struct {
	key      api.Key
	resource *resource
	last     intent
	record   *Record
	// maxPayload is that of the NATS server, and 0 while it is not known.
	maxPayload int64
}

// step is the next thing to do for a key. It has one patch at most, and its outcome wakes the key again.
type step struct {
	// finalize puts the finalizer on before the intent is published, and release takes it off.
	finalize, release bool
	intent            *bus.Intent
	status            []byte
	// passing says that the status only shows progress, and is likely to be outdated in a moment.
	passing bool
	// event is recorded once the status or the release has been written.
	event *kube.Event
}

func (s state) decide(now time.Time) step {
	switch {
	case s.resource == nil:
		return s.vanished()
	case s.resource.theirs && !s.resource.finalized() && !s.own():
		return step{}
	case s.key.IsChild():
		return s.dismiss(now, api.ReasonInvalid, "metadata.name: names that end in .keelson are for the objects that services make for each other; use another name")
	case !s.resource.DeletionTimestamp.IsZero():
		return s.deleting()
	case s.foreign() && !s.resource.Says(kube.TakeOver) && !s.pending():
		return s.dismiss(now, api.ReasonNotOwner, fmt.Sprintf("this resource was rejected, because %s exists in Keelson with the origin %s; "+
			`to take it over, add the annotation %s: "true"`, s.key, s.record.origin, kube.TakeOver))
	}
	if in := s.resource.apply(s.key); !s.said(in) {
		if size := int64(len(in.Data)); s.maxPayload > 0 && size+headerRoom > s.maxPayload {
			return s.tooLarge(now, size)
		}
		// After a tombstone the patch is made even if it changes nothing: it fails if the cache is
		// behind, which would otherwise bring a deleted object back.
		return step{finalize: !s.resource.finalized() || s.last.op == bus.Delete || s.last.op == bus.Abandon, intent: in}
	}
	if !s.resource.finalized() {
		return step{finalize: true}
	}
	if s.foreign() && !s.pending() {
		if no := s.record.condition(api.Accepted); no != nil {
			return s.reject(now, no.GetReason(), no.GetMessage())
		}
	}
	return s.report()
}

// tooLarge answers in the place of the service, which the intent cannot reach.
func (s state) tooLarge(now time.Time, size int64) step {
	if s.own() && !s.resource.finalized() {
		return step{finalize: true}
	}
	return s.reject(now, api.ReasonInvalid, fmt.Sprintf("the intent has %d bytes, which do not fit in the NATS server's max_payload of %d; "+
		"raise that setting to 8MB", size, s.maxPayload))
}

// foreign reports whether the object is in force for another origin.
func (s state) foreign() bool {
	return s.record != nil && s.record.inForce && s.record.origin != bus.Bridge
}

// own reports whether the record is that of this very resource.
func (s state) own() bool {
	return s.record != nil && !s.record.deleted && s.record.origin == bus.Bridge && s.record.meta.GetUid() == s.resource.UID
}

// pending reports whether the last intent is the bridge's, and the service has yet to take it up.
func (s state) pending() bool {
	return s.last.origin == bus.Bridge && (s.record == nil || !s.record.intent.Covers(s.last.Position))
}

// said reports whether there is no need to publish an Apply.
func (s state) said(in *bus.Intent) bool {
	if s.refusedForClearText() {
		return true
	}
	if s.last.origin != bus.Direct {
		// It may have been rejected in favour of an object that has gone since.
		return s.last.is(in) && (s.pending() || !s.record.deleted)
	}
	// Repeating ourselves after somebody else's intent would wipe out the news of its rejection.
	if !s.own() || s.record.condition(api.Orphaned) != nil {
		return false
	}
	has, want := s.record.meta, s.resource
	return int64(has.GetGeneration()) == want.Generation && maps.Equal(has.GetLabels(), want.Labels) && maps.Equal(has.GetAnnotations(), want.Annotations)
}

// refusedForClearText reports whether the service has rejected this very spec for a secret in clear
// text. It then takes the intent out of the history, where it must not be put back.
func (s state) refusedForClearText() bool {
	if !s.own() || s.pending() {
		return false
	}
	no := s.record.condition(api.Accepted)
	return int64(no.GetObservedGeneration()) == s.resource.Generation && strings.Contains(no.GetMessage(), v1alpha1.ClearTextAdvice)
}

// vanished only ever reports: absence deletes nothing.
func (s state) vanished() step {
	r := s.record
	if r == nil || r.deleted || r.origin != bus.Bridge || r.meta.GetDeletionTimestamp() != nil || r.condition(api.Orphaned) != nil ||
		(s.last.origin == bus.Bridge && s.last.op != bus.Apply && s.pending()) {
		return step{}
	}
	return step{intent: &bus.Intent{Key: s.key, Op: bus.Orphan, Origin: bus.Bridge}}
}

func (s state) deleting() step {
	// A missing record proves nothing, since its stream may have been lost, so the service is asked.
	if s.own() || s.pending() || (s.record == nil && s.resource.finalized()) {
		if in := s.resource.tombstone(s.key); !s.last.is(in) {
			return step{intent: in}
		}
		return s.report()
	}
	done := step{release: s.resource.finalized()}
	if done.release && s.record.deleted && s.record.meta.GetUid() == s.resource.UID {
		if last := s.record.condition(api.Ready); strings.HasPrefix(last.GetMessage(), "left behind") {
			done.event = &kube.Event{Warning: true, Reason: last.GetReason(), Message: last.GetMessage()}
		}
	}
	return done
}

func (s state) report() step {
	if !s.own() {
		return step{}
	}
	return s.write(s.record.status, s.record.condition(api.Ready))
}

// dismiss is for a resource that has no object of its own, and so needs no finalizer.
func (s state) dismiss(now time.Time, reason, message string) step {
	if s.resource.finalized() {
		return step{release: true}
	}
	return s.reject(now, reason, message)
}

func (s state) reject(now time.Time, reason, message string) step {
	since, generation := timestamppb.New(now.Truncate(time.Second)), int32(s.resource.Generation)
	if old := s.resource.ready; old.GetStatus() == api.False {
		since = old.GetLastTransitionTime()
	}
	var conditions []*v1alpha1.Condition
	for _, typ := range []string{api.Ready, api.Accepted} {
		conditions = append(conditions, &v1alpha1.Condition{
			Type: typ, Status: api.False, Reason: reason, Message: message, ObservedGeneration: generation, LastTransitionTime: since,
		})
	}
	kind := api.KindByToken(s.key.Kind)
	obj := kind.New()
	if s.own() {
		// The last accepted spec stays in force, and the status goes on showing what it holds.
		obj, _ = kind.Unmarshal(fmt.Appendf(nil, `{"status":%s}`, s.record.status))
	}
	api.SetConditions(obj, generation, conditions)
	status, _ := api.Marshal(api.StatusOf(obj)) // Its text is valid, since it is ours or has been read as JSON.
	return s.write(status, conditions[0])
}

func (s state) write(status []byte, ready *v1alpha1.Condition) step {
	if s.resource.theirs || sha256.Sum256(status) == s.resource.status {
		return step{}
	}
	next, old, reason := step{status: status}, s.resource.ready, ready.GetReason()
	if next.passing = reason == api.ReasonProgressing; !next.passing && (old.GetStatus() != ready.GetStatus() || old.GetReason() != reason) {
		next.event = &kube.Event{
			Warning: ready.GetStatus() != api.True && reason != api.ReasonDeleting,
			Reason:  reason, Message: cmp.Or(ready.GetMessage(), "the spec is in effect"),
		}
	}
	return next
}
