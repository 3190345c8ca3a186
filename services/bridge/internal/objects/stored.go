package objects

import (
	"crypto/sha256"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
)

// intent is what is mirrored of an object's last intent. It is zero if there is none.
type intent struct {
	bus.Position
	op       bus.Op
	origin   bus.Origin
	takeOver bool
	digest   [sha256.Size]byte
}

func parseIntent(e bus.Entry) (api.Key, intent, error) {
	in, err := bus.ParseIntent(e)
	return in.Key, summarize(in), err
}

func summarize(in bus.Intent) intent {
	return intent{Position: in.Position, op: in.Op, origin: in.Origin, takeOver: in.TakeOver, digest: sha256.Sum256(in.Data)}
}

// is reports whether the intent asks for the same as another, wherever that is in the stream.
func (i intent) is(other *bus.Intent) bool {
	o := summarize(*other)
	o.Position = i.Position
	return i == o
}

// Record is what is mirrored of an object's record. It leaves the spec out.
type Record struct {
	origin           bus.Origin
	intent           bus.Position
	inForce, deleted bool
	meta             *v1alpha1.ObjectMeta
	status           []byte
	conditions       []*v1alpha1.Condition
	secrets          []api.Key
	floatingIPs      map[string]string
}

func parseRecord(e bus.Entry) (api.Key, *Record, error) {
	_, key, err := bus.ParseSubject(e.Subject)
	if err != nil || e.Gone() || key.IsChild() || api.KindByToken(key.Kind).GetReadOnly() {
		return key, nil, err
	}
	rec, err := bus.ParseRecord(e)
	if err != nil {
		return key, nil, err
	}
	r, err := newRecord(rec)
	return key, r, err
}

func newRecord(rec *bus.Record) (r *Record, err error) {
	status := api.StatusOf(rec.Object)
	r = &Record{
		origin: rec.Origin, intent: rec.Intent, inForce: rec.InForce(), deleted: rec.Deleted,
		meta: rec.Object.GetMetadata(), conditions: status.GetConditions(),
	}
	if r.inForce {
		r.secrets = secretsOf(rec.Key, rec.Object)
	}
	if pool, ok := status.(*v1alpha1.FloatingIPPoolStatus); ok && r.inForce {
		r.floatingIPs = map[string]string{}
		for address, ip := range pool.GetIps() {
			if ip.GetState() == "active" && ip.GetNodeName() != "" {
				r.floatingIPs[address] = ip.GetNodeName()
			}
		}
	}
	r.status, err = api.Marshal(status)
	return r, err
}

func (r *Record) condition(typ string) *v1alpha1.Condition {
	return api.FindCondition(r.conditions, typ)
}

func (r *Record) uses() []api.Key {
	if r == nil {
		return nil
	}
	return r.secrets
}

// FloatingIPs returns, for a pool in force, the node of each active address. The record may be nil.
func (r *Record) FloatingIPs() map[string]string {
	if r == nil {
		return nil
	}
	return r.floatingIPs
}
