package reconcile

import (
	"crypto/rand"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
)

const (
	// maxHeaders is JetStream's limit on the headers of a message, where a record lists what it uses.
	maxHeaders = 1 << 16
)

// pending is an intent that the object's record does not cover yet.
type pending struct {
	bus.Intent
	// object is what could be read of the manifest, and err why it is not valid.
	object api.Object
	err    error
}

// parsePending leaves room in a record for the status, which must fit in one message with the spec.
func parsePending(in bus.Intent, maxPayload int64) *pending {
	p := &pending{Intent: in}
	p.object, p.err = in.Object()
	if size := int64(len(in.Data)); p.err == nil && size > maxPayload/2 && maxPayload > 0 {
		p.err = fmt.Errorf("the intent has %d bytes, which is more than half of the NATS server's max_payload; raise that setting to 8MB", size)
	}
	// A small JSON manifest always fits, and is spared being encoded once more.
	if p.err == nil && (in.Protobuf || len(in.Data) > maxHeaders/4) {
		p.err = checkStorable(in.Key, p.object, maxPayload)
	}
	p.Data = nil
	return p
}

// checkStorable refuses an object that, once accepted, would make every write of its record fail.
func checkStorable(key api.Key, obj api.Object, maxPayload int64) error {
	// stamped is room for what an intent may leave out of its manifest.
	const stamped = 1024
	msg, err := (&bus.Record{Key: key, Object: obj}).Msg()
	switch {
	case err != nil:
		return fmt.Errorf("the manifest cannot be stored: %w", err)
	case maxPayload > 0 && int64(len(msg.Data)) > maxPayload/2+stamped:
		return fmt.Errorf("the manifest has %d bytes as JSON, which is more than half of the NATS server's max_payload", len(msg.Data))
	case msg.Size()-len(msg.Data) > maxHeaders/2:
		return fmt.Errorf("the manifest refers to %d Secrets and Providers, which are too many for one object", len(msg.Header[bus.UsesHeader]))
	}
	return nil
}

// storedAt is by the server's clock, and not by a header that a producer could set.
func (p *pending) storedAt() *timestamppb.Timestamp {
	return timestamppb.New(time.Unix(0, p.Position.Time).Truncate(time.Microsecond))
}

// draft is a record on its way to being stored. It owns its object.
type draft struct {
	bus.Record
	conditions conditions
	abandon    bool
}

// admit applies intents, in order, to a copy of a record, which may be nil. All of them count, and
// not only the last, so a bad one cannot hide a good one before it.
func admit(key api.Key, rec *bus.Record, intents []*pending) *draft {
	d := &draft{}
	if rec != nil {
		d.Record = *rec
	}
	if rec == nil || (rec.Deleted && len(intents) > 0) {
		d.Record = bus.Record{Key: key, Object: api.KindByToken(key.Kind).New(), Revision: d.Revision}
	} else {
		d.Object = proto.CloneOf(rec.Object)
	}
	meta := d.Object.GetMetadata()
	meta.Name, meta.Namespace = key.Name, key.Namespace
	d.conditions = slices.Clone(api.StatusOf(d.Object).GetConditions())
	for _, in := range intents {
		d.Intent = in.Position
		d.admit(in)
	}
	return d
}

func (d *draft) admit(in *pending) {
	meta, given := d.Object.GetMetadata(), in.object.GetMetadata()
	if why := d.whyNotOwner(in); why != "" {
		// The owner's own mistake matters more than somebody else's.
		if !d.InForce() || d.conditions.get(api.Accepted).GetReason() != api.ReasonInvalid {
			d.conditions.set(api.Accepted, false, api.ReasonNotOwner, why, meta.GetGeneration())
		}
		return
	}
	if !d.InForce() {
		d.Origin, d.Deleted = in.Origin, false
	}
	switch in.Op {
	case bus.Apply:
		if in.err == nil {
			d.accept(in)
			return
		}
		generation := meta.GetGeneration()
		if in.Origin == bus.Bridge && d.Origin == bus.Bridge {
			// Nothing of an invalid manifest has been checked, and the rejection must be storable.
			generation, meta.Uid = given.GetGeneration(), fmt.Sprintf("%.128s", strings.ToValidUTF8(given.GetUid(), "?"))
			d.conditions.remove(api.Orphaned)
		}
		d.conditions.set(api.Accepted, false, api.ReasonInvalid, in.err.Error(), generation)
	case bus.Delete, bus.Abandon:
		d.conditions.remove(api.Accepted)
		if meta.DeletionTimestamp == nil {
			meta.DeletionTimestamp = in.storedAt()
		}
		d.abandon = d.abandon || in.Op == bus.Abandon
		d.Deleted = !d.InForce()
	case bus.Orphan:
		d.conditions.set(api.Orphaned, true, "ResourceVanished", "its resource is no longer in Kubernetes, but was not deleted; "+
			"it stays in force until the resource is made again, or until `keelson delete --take-over`", meta.GetGeneration())
		d.Deleted = !d.InForce()
	default:
		why := fmt.Sprintf("the header %s is %.50q; it may be %s, %s or %s", bus.OpHeader, in.Op, bus.Apply, bus.Delete, bus.Abandon)
		d.conditions.set(api.Accepted, false, api.ReasonInvalid, why, meta.GetGeneration())
	}
}

func (d *draft) whyNotOwner(in *pending) string {
	parent, fromParent := in.Origin.Parent(d.Key)
	uid := in.object.GetMetadata().GetUid()
	switch {
	case !d.InForce() && in.Op != bus.Apply:
	case d.Key.IsChild() && !fromParent:
		return "names that end in .keelson are for the objects that services make for each other; change or delete the parent instead"
	case fromParent && !d.Key.IsChild():
		return fmt.Sprintf("%s may not write an object that is not its child", parent)
	case !d.InForce():
	case in.Origin != d.Origin && (!in.TakeOver || in.Op == bus.Orphan):
		return fmt.Sprintf("the object belongs to the origin %s, so the %s from the origin %s was rejected; to take it over, "+
			"use --take-over, the header %s: true, or the annotation keelson.dev/take-over: \"true\"", d.Origin, in.Op, in.Origin, bus.TakeOverHeader)
	case in.Op != bus.Apply && uid != "" && uid != d.Object.GetMetadata().GetUid():
		return fmt.Sprintf("the %s was for the uid %.50q, which is another object of this name", in.Op, uid)
	}
	return ""
}

// accept also calls off a deletion that has not finished.
func (d *draft) accept(in *pending) {
	old, obj := d.Object, proto.CloneOf(in.object)
	was, meta := old.GetMetadata(), obj.GetMetadata()
	delete(meta.Annotations, api.LastApplied)
	meta.DeletionTimestamp = nil
	// Only Kubernetes is believed about identity and age, since the older object wins conflicts.
	if in.Origin != bus.Bridge || meta.GetUid() == "" || meta.GetGeneration() <= 0 {
		meta.Uid, meta.CreationTimestamp, meta.Generation = was.GetUid(), was.GetCreationTimestamp(), was.GetGeneration()
		if !d.InForce() {
			meta.Uid, meta.CreationTimestamp = newUID(), in.storedAt()
		}
		// A generation that wrapped round would take the object out of force.
		if (!d.InForce() || !api.SameSpec(old, obj)) && meta.Generation < math.MaxInt32 {
			meta.Generation++
		}
	}
	if !api.SameSpec(old, obj) || was.GetDeletionTimestamp() != nil {
		d.conditions.remove(api.Stalled)
		d.conditions.set(api.Ready, false, api.ReasonProgressing, "the new spec is being applied", meta.GetGeneration())
	}
	api.MoveStatus(obj, old)
	d.Object, d.Origin, d.abandon = obj, in.Origin, false
	d.conditions.remove(api.Accepted, api.Orphaned)
}

func newUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:])
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
