// Package api knows Keelson's kinds: how they are named, read, checked and written. All of it is
// derived from the descriptors in v1alpha1, so a new kind needs no code here.
package api

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"keelson.dev/keelson/libs/api/v1alpha1"
)

// The API group and version of every kind.
const (
	Group      = "keelson.dev"
	Version    = "v1alpha1"
	APIVersion = Group + "/" + Version
)

// LastApplied is the annotation in which kubectl keeps a copy of the whole manifest. Keelson drops it.
const LastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// Object is a manifest: one of the kinds, a fact or a Secret.
type Object interface {
	proto.Message
	GetApiVersion() string
	GetKind() string
	GetMetadata() *v1alpha1.ObjectMeta
}

// Class says how objects of a kind travel.
type Class int

// The classes of kinds.
const (
	// Intents are made true by a service, which gives them a status.
	Intents Class = iota
	// Facts describe a cluster. Fields that Keelson has no use for are dropped.
	Facts
	// Secrets are sealed.
	Secrets
)

// Kind describes one type of Object.
type Kind struct {
	*v1alpha1.KindOptions
	// Name is as in a manifest, and Token is its lower-case form in subjects.
	Name, Token string
	Class       Class
	Namespaced  bool
	typ         protoreflect.MessageType
}

var kinds = sync.OnceValue(func() []*Kind {
	core := func(m Object, class Class, namespaced bool, plural, short string) *Kind {
		options := &v1alpha1.KindOptions{Plural: plural, ShortNames: strings.Fields(short)}
		return newKind(m.ProtoReflect().Type(), options, class, namespaced)
	}
	all := []*Kind{
		core(&v1alpha1.Node{}, Facts, false, "nodes", "no"),
		core(&v1alpha1.Pod{}, Facts, true, "pods", "po"),
		core(&v1alpha1.Deployment{}, Facts, true, "deployments", "deploy"),
		core(&v1alpha1.StatefulSet{}, Facts, true, "statefulsets", "sts"),
		core(&v1alpha1.DaemonSet{}, Facts, true, "daemonsets", "ds"),
		core(&v1alpha1.ReplicaSet{}, Facts, true, "replicasets", "rs"),
		core(&v1alpha1.Job{}, Facts, true, "jobs", ""),
		core(&v1alpha1.CronJob{}, Facts, true, "cronjobs", "cj"),
		core(&v1alpha1.Secret{}, Secrets, true, "secrets", ""),
	}
	protoregistry.GlobalTypes.RangeMessages(func(t protoreflect.MessageType) bool {
		if d := t.Descriptor(); d.ParentFile().Package() == "keelson.v1alpha1" && proto.HasExtension(d.Options(), v1alpha1.E_Kind) {
			all = append(all, newKind(t, proto.GetExtension(d.Options(), v1alpha1.E_Kind).(*v1alpha1.KindOptions), Intents, true))
		}
		return true
	})
	slices.SortFunc(all, func(a, b *Kind) int { return strings.Compare(a.Name, b.Name) })
	return all
})

func newKind(t protoreflect.MessageType, options *v1alpha1.KindOptions, class Class, namespaced bool) *Kind {
	name := string(t.Descriptor().Name())
	return &Kind{KindOptions: options, Name: name, Token: strings.ToLower(name), Class: class, Namespaced: namespaced, typ: t}
}

// Kinds returns every kind, by name.
func Kinds() []*Kind { return kinds() }

// IntentKinds returns the kinds that producers publish as intents.
func IntentKinds() []*Kind {
	return slices.DeleteFunc(slices.Clone(kinds()), func(k *Kind) bool { return k.Class != Intents || k.GetReadOnly() })
}

// ShownKinds returns the read-only kinds that the bridge copies into Kubernetes.
func ShownKinds() []*Kind {
	return slices.DeleteFunc(slices.Clone(kinds()), func(k *Kind) bool { return !k.GetShown() })
}

// KindOf returns the kind of an object, which may be a nil pointer.
func KindOf(obj Object) *Kind {
	name := string(obj.ProtoReflect().Descriptor().Name())
	return kinds()[slices.IndexFunc(kinds(), func(k *Kind) bool { return k.Name == name })]
}

// KindFor returns the kind whose Go type is T.
func KindFor[T Object]() *Kind {
	var none T
	return KindOf(none)
}

// KindByToken returns the kind that a subject's token stands for, or nil.
func KindByToken(token string) *Kind {
	if i := slices.IndexFunc(kinds(), func(k *Kind) bool { return k.Token == token }); i >= 0 {
		return kinds()[i]
	}
	return nil
}

// FindKind returns the kind that a person means by a name, plural or short name, in any case.
func FindKind(word string) (*Kind, error) {
	lower := strings.TrimSuffix(strings.ToLower(word), "."+Group)
	var names []string
	for _, k := range kinds() {
		if lower == k.Token || lower == k.GetPlural() || slices.Contains(k.GetShortNames(), lower) {
			return k, nil
		}
		names = append(names, k.Name)
	}
	if hint := DidYouMean(word, names); hint != "" {
		return nil, fmt.Errorf("unknown kind %.100q%s", word, hint)
	}
	return nil, fmt.Errorf("unknown kind %.100q; the kinds are %s", word, strings.Join(names, ", "))
}

// APIVersion returns what manifests of the kind have as their apiVersion.
func (k *Kind) APIVersion() string {
	if k.Class == Intents {
		return APIVersion
	}
	switch k.Name {
	case "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet":
		return "apps/v1"
	case "Job", "CronJob":
		return "batch/v1"
	}
	return "v1"
}

// IsWorkload reports whether the kind is one of Kubernetes' owners of pods.
func (k *Kind) IsWorkload() bool {
	_, is := k.typ.Zero().Interface().(v1alpha1.Workload)
	return is
}

// Descriptor returns the kind's message descriptor.
func (k *Kind) Descriptor() protoreflect.MessageDescriptor { return k.typ.Descriptor() }

// New returns an empty object with its apiVersion and kind set, and with metadata to fill in.
func (k *Kind) New() Object {
	obj := k.typ.New().Interface().(Object)
	Stamp(obj)
	return obj
}

// Stamp sets an object's apiVersion and kind from its Go type, and gives it metadata if it has none.
func Stamp(obj Object) {
	k, m := KindOf(obj), obj.ProtoReflect()
	m.Set(field(m, "api_version"), protoreflect.ValueOfString(k.APIVersion()))
	m.Set(field(m, "kind"), protoreflect.ValueOfString(k.Name))
	m.Mutable(field(m, "metadata"))
}

func field(m protoreflect.Message, name protoreflect.Name) protoreflect.FieldDescriptor {
	return m.Descriptor().Fields().ByName(name)
}
