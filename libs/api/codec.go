package api

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// MaxIntentBytes is the size of the largest intent.
const MaxIntentBytes = 4 << 20

// ParseJSON reads a manifest of this kind as a producer wrote it, and leaves out its status if it
// is an intent. It does not validate. An error is an Invalid, and comes with all that could be read.
func (k *Kind) ParseJSON(data []byte) (Object, error) {
	d := decoder{unknown: refuseUnknown, skipStatus: k.Class == Intents, secret: k.Class == Secrets}
	if k.Class == Facts {
		d.unknown = refuseNearMisses
	}
	obj := k.New()
	faults := d.decode(bytes.TrimPrefix(data, []byte("\ufeff")), obj)
	return obj, append(faults, k.adopt(obj)...).orNil()
}

// ParseProto is ParseJSON for the protobuf encoding.
func (k *Kind) ParseProto(data []byte) (Object, error) {
	var faults Invalid
	obj := k.New()
	if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(data, obj); err != nil {
		faults.add(nil, "not a %s in protobuf: %v", k.Name, err)
	}
	if k.Class == Intents {
		ClearStatus(obj)
	}
	return obj, append(faults, k.adopt(obj)...).orNil()
}

// adopt checks that the object says it is of this kind, and rewrites a peer's apiVersion.
func (k *Kind) adopt(obj Object) (faults Invalid) {
	if got := obj.GetKind(); got != k.Name {
		if found, err := FindKind(got); err != nil || found != k {
			faults.add([]string{"kind"}, "%.100q is not %s", got, k.Name)
		}
	}
	accepted := []string{k.APIVersion()}
	for _, group := range k.GetPeerGroups() {
		accepted = append(accepted, group+"/"+Version)
	}
	if got := obj.GetApiVersion(); !slices.Contains(accepted, got) {
		faults.add([]string{"apiVersion"}, "must be %s, not %.100q", k.APIVersion(), got)
	}
	Stamp(obj)
	return faults
}

// Unmarshal reads an object that Keelson wrote, with its status.
func (k *Kind) Unmarshal(data []byte) (Object, error) {
	obj := k.New()
	d := decoder{unknown: dropUnknown}
	return obj, d.decode(data, obj).orNil()
}

// Marshal returns an object as JSON on one line, the same bytes for the same object.
func Marshal(obj proto.Message) ([]byte, error) {
	if m := obj.ProtoReflect(); holdsExact(m.Descriptor()) {
		return marshalExact(m)
	}
	data, err := protojson.Marshal(obj)
	if err != nil {
		return nil, fmt.Errorf("writing JSON: %w", err)
	}
	value := jsontext.Value(data)
	err = value.Compact()
	return value, err
}
