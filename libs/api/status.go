package api

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"keelson.dev/keelson/libs/api/v1alpha1"
)

// The conditions that every kind has, and their values.
const (
	// Ready says whether the world is as the latest intent wants it.
	Ready = "Ready"
	// Accepted is there only while it is False: the latest intent was rejected.
	Accepted = "Accepted"
	// Stalled is there only while it is True: nothing will change until a person acts.
	Stalled = "Stalled"
	// Orphaned is there only while it is True: the object's resource vanished from Kubernetes.
	Orphaned = "Orphaned"

	True  = "True"
	False = "False"
)

// Reasons that the runtime gives for every kind.
const (
	ReasonReconciled  = "Reconciled"
	ReasonProgressing = "Progressing"
	ReasonInvalid     = "Invalid"
	// ReasonNotOwner is for an intent from another origin than the object's.
	ReasonNotOwner  = "NotOwner"
	ReasonDeleting  = "Deleting"
	ReasonDeleted   = "Deleted"
	ReasonAbandoned = "Abandoned"
)

// NothingLeft is the last message of an object that has cleaned up all that it held.
const NothingLeft = "nothing is left behind"

// Holder is a kind that holds things outside Keelson. The last status of a deleted or abandoned
// object names those that are left.
type Holder interface {
	// Holds describes each thing that the status records, such as "address 192.0.2.1 at my-cloud".
	Holds() []string
}

// Change is one thing that a plan would do.
type Change struct {
	// Action is a verb, such as "allocate" or "move".
	Action string `json:"action"`
	// Target is what it is done to, such as an address or a DNS name.
	Target string `json:"target"`
	Detail string `json:"detail,omitempty"`
}

// Status is what the status of every kind has.
type Status interface {
	proto.Message
	GetObservedGeneration() int32
	GetConditions() []*v1alpha1.Condition
}

// StatusOf returns the status of an object of the class Intents. It may be a nil pointer, whose getters work.
func StatusOf(obj Object) Status {
	m := obj.ProtoReflect()
	return m.Get(field(m, "status")).Message().Interface().(Status)
}

// ConditionOf returns an object's condition of a type, or nil.
func ConditionOf(obj Object, typ string) *v1alpha1.Condition {
	m := obj.ProtoReflect()
	if f := field(m, "status"); f != nil {
		return FindCondition(m.Get(f).Message().Interface().(interface{ GetConditions() []*v1alpha1.Condition }).GetConditions(), typ)
	}
	return nil
}

// FindCondition returns the condition of a type, or nil.
func FindCondition(conditions []*v1alpha1.Condition, typ string) *v1alpha1.Condition {
	for _, c := range conditions {
		if c.GetType() == typ {
			return c
		}
	}
	return nil
}

// IsReady reports whether an object's Ready condition is True.
func IsReady(obj Object) bool { return ConditionOf(obj, Ready).GetStatus() == True }

// SetConditions replaces the common part of an object's status, and gives it a status if it has none.
func SetConditions(obj Object, observedGeneration int32, conditions []*v1alpha1.Condition) {
	m := obj.ProtoReflect()
	status := m.Mutable(field(m, "status")).Message()
	status.Set(field(status, "observed_generation"), protoreflect.ValueOfInt32(observedGeneration))
	status.Clear(field(status, "conditions"))
	list := status.Mutable(field(status, "conditions")).List()
	for _, c := range conditions {
		list.Append(protoreflect.ValueOfMessage(c.ProtoReflect()))
	}
}

// ClearStatus removes an object's status.
func ClearStatus(obj Object) {
	m := obj.ProtoReflect()
	m.Clear(field(m, "status"))
}

// MoveStatus gives an object the status of another, which must not be used afterwards.
func MoveStatus(to, from Object) {
	m := from.ProtoReflect()
	if f := field(m, "status"); m.Has(f) {
		to.ProtoReflect().Set(f, m.Get(f))
	}
}

// SameSpec reports whether two objects of one kind want the same.
func SameSpec(a, b Object) bool {
	f := field(a.ProtoReflect(), "spec")
	return f == nil || a.ProtoReflect().Get(f).Equal(b.ProtoReflect().Get(f))
}
