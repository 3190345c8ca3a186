package bus

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
)

// factTombstoneLife is long enough for connected feeds; the others find the fact gone.
const factTombstoneLife = time.Minute

// FactMsg returns the message that publishes a fact, cut down to what decisions depend on.
// Its bytes are the same whenever that is the same.
func FactMsg(key api.Key, fact api.Object, origin Origin) (*nats.Msg, error) {
	data, err := api.Marshal(Slim(fact))
	msg := NewMsg(FactSpace.Subject(key), data)
	if origin == Bridge {
		msg.Header.Set(OriginHeader, string(origin))
	}
	return msg, err
}

// FactTombstone returns the message that says that a fact is no more.
func FactTombstone(key api.Key) *nats.Msg {
	msg := NewMsg(FactSpace.Subject(key), nil)
	msg.Header.Set(OpHeader, string(Delete))
	return Expire(msg, factTombstoneLife)
}

// Fact is a Node, Pod or workload as it was read.
type Fact struct {
	Key    api.Key
	Origin Origin
	// Object is nil if the fact is no more.
	Object api.Object
}

// ParseFact reads a fact. It also takes a whole Kubernetes manifest.
func ParseFact(e Entry) (Fact, error) {
	_, key, err := ParseSubject(e.Subject)
	f := Fact{Key: key, Origin: Direct}
	if err == nil && api.KindByToken(key.Kind).Class != api.Facts {
		err = errors.New("only Nodes, Pods and workloads are facts")
	}
	if Origin(header(e.Header, OriginHeader)) == Bridge {
		f.Origin = Bridge
	}
	if err != nil || e.Gone() || Op(header(e.Header, OpHeader)) == Delete {
		return f, err
	}
	// What a bridge sends has passed the API server, whose word on it is final.
	if f.Origin == Bridge {
		if f.Object, err = api.KindByToken(key.Kind).Unmarshal(e.Data); err != nil {
			f.Object = nil
		}
		return f, err
	}
	obj, err := Intent{Key: key, Data: e.Data, Protobuf: strings.Contains(header(e.Header, "Content-Type"), "protobuf")}.Object()
	if err == nil {
		f.Object = Slim(obj)
	}
	return f, err
}

// Slim returns a copy of a fact without what changes all the time or matters to nobody.
func Slim(fact api.Object) api.Object {
	fact = proto.CloneOf(fact)
	api.Stamp(fact)
	meta := fact.GetMetadata()
	meta.Uid, meta.Generation, meta.Annotations, meta.CreationTimestamp = "", 0, nil, nil
	if owner := meta.Controller(); owner != nil {
		meta.OwnerReferences = []*v1alpha1.OwnerReference{{ApiVersion: owner.GetApiVersion(), Kind: owner.GetKind(), Name: owner.GetName()}}
	}
	switch f := fact.(type) {
	case *v1alpha1.Node:
		if f.Status != nil {
			f.Status.Conditions = readyOnly(f.Status.Conditions)
			f.Status.Addresses = slices.DeleteFunc(f.Status.Addresses, func(a *v1alpha1.NodeAddress) bool { return !strings.HasSuffix(a.GetType(), "IP") })
		}
	case *v1alpha1.Pod:
		f.Spec.Slim()
		if f.Status != nil {
			f.Status.Conditions = readyOnly(f.Status.Conditions)
			f.Status.SlimContainers(f.Spec)
		}
	case v1alpha1.Workload:
		f.GetSpec().Pods().Slim()
	}
	return fact
}

func readyOnly(conditions []*v1alpha1.Condition) []*v1alpha1.Condition {
	if ready := api.FindCondition(conditions, api.Ready); ready != nil {
		return []*v1alpha1.Condition{{Type: api.Ready, Status: ready.GetStatus()}}
	}
	return nil
}
