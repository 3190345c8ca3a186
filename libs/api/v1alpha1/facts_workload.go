package v1alpha1

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"
)

// Workload is any of the kinds that have a template for pods.
type Workload interface{ GetSpec() *WorkloadSpec }

// Pods returns the spec of the workload's pods, or nil.
func (x *WorkloadSpec) Pods() *PodSpec {
	if job := x.GetJobTemplate().GetSpec(); job != nil {
		return job.GetTemplate().GetSpec()
	}
	return x.GetTemplate().GetSpec()
}

// Controller returns the owner that is marked as the controller, or else the first, or nil.
func (x *ObjectMeta) Controller() *OwnerReference {
	owners := x.GetOwnerReferences()
	if len(owners) == 0 {
		return nil
	}
	return owners[max(0, slices.IndexFunc(owners, (*OwnerReference).GetController))]
}

// Check parses the quantities that are kept.
func (x *ResourceRequirements) Check() []Violation {
	var vs violations
	for _, name := range []string{"cpu", "memory"} {
		vs.quantity("requests."+name, x.GetRequests()[name])
		vs.quantity("limits."+name, x.GetLimits()[name])
	}
	return vs
}

// Slim drops the init containers that end, and all resources but CPU and memory.
func (x *PodSpec) Slim() {
	if x == nil {
		return
	}
	x.InitContainers = slices.DeleteFunc(x.InitContainers, func(c *Container) bool { return c.GetRestartPolicy() != "Always" })
	for _, c := range slices.Concat(x.Containers, x.InitContainers) {
		c.Resources = c.Resources.slim()
	}
}

func (x *ResourceRequirements) slim() *ResourceRequirements {
	other := func(name string, _ *RawJSON) bool { return name != "cpu" && name != "memory" }
	maps.DeleteFunc(x.GetRequests(), other)
	maps.DeleteFunc(x.GetLimits(), other)
	if len(x.GetRequests())+len(x.GetLimits()) == 0 {
		return nil
	}
	return x
}

// SlimContainers keeps only kills for memory, and resources that differ from those of a slim spec.
func (x *PodStatus) SlimContainers(spec *PodSpec) {
	x.ContainerStatuses = slimStatuses(x.ContainerStatuses, spec.GetContainers())
	x.InitContainerStatuses = slimStatuses(x.InitContainerStatuses, spec.GetInitContainers())
}

func slimStatuses(statuses []*ContainerStatus, containers []*Container) []*ContainerStatus {
	return slices.DeleteFunc(statuses, func(s *ContainerStatus) bool {
		i := slices.IndexFunc(containers, func(c *Container) bool { return c.GetName() == s.GetName() })
		if s.Resources = s.Resources.slim(); i >= 0 && proto.Equal(s.Resources, containers[i].GetResources()) {
			s.Resources = nil
		}
		// A kill moves from state to lastState at the restart, which is no news.
		kill := s.OOMKill()
		if s.State, s.LastState = nil, nil; kill != nil {
			s.LastState = &ContainerState{Terminated: kill}
		}
		return kill == nil && (s.Resources == nil || i < 0)
	})
}

// OOMKill returns the container's last end for lack of memory, or nil.
func (x *ContainerStatus) OOMKill() *ContainerTermination {
	for _, state := range []*ContainerState{x.GetState(), x.GetLastState()} {
		if end := state.GetTerminated(); end.GetReason() == "OOMKilled" {
			return end
		}
	}
	return nil
}
