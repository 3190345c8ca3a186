package workload

import (
	"cmp"
	"slices"

	"keelson.dev/keelson/libs/sizing"
)

// Workload is an owner with all that is under it.
type Workload struct {
	Ref
	// Exists is by the fact, or for a kind that is none, by anything that it owns.
	Exists bool
	// Containers are those of the template and the injected sidecars, by name.
	Containers []Container
	// Pods are by name, and include those that went lately.
	Pods []Pod
	// Owners are the workload and those between it and its pods.
	Owners []Ref
}

// Pod is one pod of a workload.
type Pod struct {
	Name       string
	Containers []Container
	// Live says that it is a fact and has not ended.
	Live bool
	// template is that of its direct owner, if that is known.
	template []Container
}

// Topic is announced when the workload, a pod of it or their usage changes.
func Topic(tenant string, ref Ref) string { return id{tenant, ref}.topic() }

// Get returns a workload.
func (x *Index) Get(tenant string, ref Ref) Workload {
	x.mu.RLock()
	defer x.mu.RUnlock()
	w, at := Workload{Ref: ref}, id{tenant, ref}
	x.descend(&w, at, maxDepth)
	slices.SortFunc(w.Pods, func(a, b Pod) int { return cmp.Compare(a.Name, b.Name) })
	var template []Container
	if o := x.objects[at]; o != nil && o.goneAt.IsZero() {
		w.Exists, template = true, o.containers
	} else if !ref.HasTemplate() {
		w.Exists = len(x.children[at]) > 0
	}
	w.Containers = containers(template, w.Pods)
	return w
}

func (x *Index) descend(w *Workload, at id, depth int) {
	w.Owners = append(w.Owners, at.Ref)
	var template []Container
	if o := x.objects[at]; o != nil {
		template = o.containers
	}
	for ref := range x.children[at] {
		child := id{at.tenant, ref}
		if o := x.objects[child]; ref.Kind == podKind {
			w.Pods = append(w.Pods, Pod{ref.Name, o.containers, o.goneAt.IsZero() && !o.ended, template})
		} else if depth > 1 && ref != w.Ref {
			x.descend(w, child, depth-1)
		}
	}
}

// containers follows the template, and takes sizes from the live pods. A container that all of
// them have and none of their owners' templates is an injected sidecar; one that was renamed or
// removed is still in its old pods' ReplicaSet, or missing from the new pods.
func containers(template []Container, pods []Pod) []Container {
	live := slices.DeleteFunc(slices.Clone(pods), func(p Pod) bool { return !p.Live })
	if len(live) == 0 && len(template) == 0 {
		live = slices.DeleteFunc(slices.Clone(pods), func(p Pod) bool { return len(p.Containers) == 0 })
	}
	all := slices.Clone(template)
	if len(live) > 0 {
		for _, c := range live[0].Containers {
			declared := func(p Pod) bool {
				return Find(p.Containers, c.Name) == nil || (len(template) > 0 && Find(p.template, c.Name) != nil)
			}
			if Find(all, c.Name) == nil && !slices.ContainsFunc(live, declared) {
				all = append(all, Container{Name: c.Name})
			}
		}
	}
	for i := range all {
		all[i] = all[i].AsIn(live...)
	}
	slices.SortFunc(all, func(a, b Container) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// AsIn returns the container with the largest size that it has in the pods, if any of them has it.
func (c Container) AsIn(pods ...Pod) Container {
	sized, found := Container{Name: c.Name, DeclaredIn: c.DeclaredIn}, false
	for _, p := range pods {
		if has := Find(p.Containers, c.Name); has != nil {
			found = true
			for _, r := range sizing.Resources {
				sized.Requests[r], sized.Limits[r] = max(sized.Requests[r], has.Requests[r]), max(sized.Limits[r], has.Limits[r])
			}
		}
	}
	if found {
		return sized
	}
	return c
}

// Batch reports whether the pods run to an end, so that their first minutes are work like the rest.
func (w Workload) Batch() bool {
	return slices.ContainsFunc(w.Owners, func(r Ref) bool { return r.Kind == "Job" || r.Kind == "CronJob" })
}

// Stateful reports whether the pods keep their names, and so have advice of their own.
func (w Workload) Stateful() bool { return w.BareKind() == "StatefulSet" }
