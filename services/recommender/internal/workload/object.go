package workload

import (
	"slices"
	"strings"
	"time"
	"unique"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/sizing"
)

// Ref names a pod or an owner within its tenant.
type Ref struct{ Kind, Name string }

const podKind = "Pod"

// NewRef tells a custom kind from the one of Kubernetes that it is named like, by adding its group.
func NewRef(apiVersion, kind, name string) Ref {
	if known := api.KindByToken(strings.ToLower(kind)); known != nil && known.Class == api.Facts {
		kind = known.Name
		if group, _, _ := strings.Cut(apiVersion, "/"); strings.Contains(group, ".") {
			kind += "." + group
		}
	}
	return Ref{unique.Make(kind).Value(), name}
}

func (r Ref) String() string { return r.Kind + " " + r.Name }

// BareKind is the kind as an owner reference has it.
func (r Ref) BareKind() string {
	kind, _, _ := strings.Cut(r.Kind, ".")
	return kind
}

// HasTemplate reports whether objects of the kind are facts.
func (r Ref) HasTemplate() bool {
	kind := api.KindByToken(strings.ToLower(r.Kind))
	return kind != nil && kind.IsWorkload()
}

// Amounts are by resource, with 0 for none.
type Amounts [len(sizing.Resources)]float64

// Container is a container's size.
type Container struct {
	Name             string
	Requests, Limits Amounts
	// DeclaredIn is the list of the template that has it, or empty.
	DeclaredIn string
	// KilledAt is the Unix time of its last kill for memory, or 0.
	KilledAt int64
}

// Find returns the container of a name, or nil.
func Find(containers []Container, name string) *Container {
	if i := slices.IndexFunc(containers, func(c Container) bool { return c.Name == name }); i >= 0 {
		return &containers[i]
	}
	return nil
}

// object is what is kept of a fact. Its containers are never changed.
type object struct {
	owner      Ref
	containers []Container
	ended      bool
	// goneAt is set if it is not a fact, or no longer.
	goneAt time.Time
}

func newObject(fact api.Object) *object {
	o := &object{}
	if owner := fact.GetMetadata().Controller(); owner != nil {
		o.owner = NewRef(owner.GetApiVersion(), owner.GetKind(), owner.GetName())
	}
	switch f := fact.(type) {
	case v1alpha1.Workload:
		o.containers = containersOf(f.GetSpec().Pods())
	case *v1alpha1.Pod:
		status := f.GetStatus()
		o.containers, o.ended = containersOf(f.GetSpec()), status.GetPhase() == "Succeeded" || status.GetPhase() == "Failed"
		for _, s := range slices.Concat(status.GetContainerStatuses(), status.GetInitContainerStatuses()) {
			if c := Find(o.containers, s.GetName()); c != nil {
				c.KilledAt = s.OOMKill().GetFinishedAt().GetSeconds()
				if s.GetResources() != nil {
					c.setSize(s.GetResources())
				}
			}
		}
	}
	return o
}

func containersOf(spec *v1alpha1.PodSpec) []Container {
	given := slices.Concat(spec.GetContainers(), spec.GetInitContainers())
	all := make([]Container, len(given))
	for i, c := range given {
		all[i] = Container{Name: c.GetName(), DeclaredIn: "containers"}
		if i >= len(spec.GetContainers()) {
			all[i].DeclaredIn = "initContainers"
		}
		all[i].setSize(c.GetResources())
	}
	return all
}

func (c *Container) setSize(given *v1alpha1.ResourceRequirements) {
	for _, r := range sizing.Resources {
		c.Limits[r], _ = given.GetLimits()[r.String()].Quantity()
		// Kubernetes gives a container that has only a limit a request of the same size.
		if c.Requests[r] = c.Limits[r]; given.GetRequests()[r.String()] != nil {
			c.Requests[r], _ = given.GetRequests()[r.String()].Quantity()
		}
	}
}
