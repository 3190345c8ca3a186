package recommendview

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/sizing"
	"keelson.dev/keelson/tools/keelson/internal/view"
)

type patch struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"metadata"`
	Spec workloadPatch `json:"spec"`
}

type workloadPatch struct {
	JobTemplate *nested[workloadPatch]               `json:"jobTemplate,omitempty"`
	Template    *nested[map[string][]containerPatch] `json:"template,omitempty"`
}

type nested[T any] struct {
	Spec T `json:"spec"`
}

type containerPatch struct {
	Name      string `json:"name"`
	Resources struct {
		Requests map[string]string `json:"requests,omitempty"`
		Limits   map[string]string `json:"limits,omitempty"`
	} `json:"resources"`
}

// Patches prints a strategic merge patch for each workload, and tells notes what it leaves out.
func Patches(w, notes io.Writer, all []Advice) error {
	var docs [][]byte
	for _, a := range all {
		if a.Key.Cluster != all[0].Key.Cluster {
			return errors.New("the workloads are in several clusters, and kubectl patches one; choose it with --cluster")
		}
		if trouble := a.trouble(); trouble != "" {
			fmt.Fprintln(notes, trouble)
		}
		p, ok := a.patch(func(format string, args ...any) {
			fmt.Fprintln(notes, a.workload()+":", view.Plain(fmt.Sprintf(format, args...)))
		})
		if !ok {
			continue
		}
		doc, err := json.Marshal(p)
		if err != nil {
			return err
		}
		docs = append(docs, doc)
	}
	if len(docs) == 0 {
		return errors.New("there is nothing to patch")
	}
	return view.Documents(w, "yaml", docs)
}

func (a Advice) patch(note func(string, ...any)) (p patch, ok bool) {
	// The advice may then be of another workload, or of a container that the patch would bring back.
	if api.ConditionOf(a.ResourceRecommend, "Validated").GetStatus() != "True" || a.GetStatus().GetObservedGeneration() < a.GetMetadata().GetGeneration() {
		note("it is left out, as no advice has been made under its present spec")
		return p, false
	}
	lists := map[string][]containerPatch{}
	for _, c := range a.containers() {
		if c.GetDeclaredIn() == "" {
			note("the container %s is left out, as it is not in a pod template that Keelson reads", c.GetContainerName())
			continue
		}
		change := containerPatch{Name: c.GetContainerName()}
		change.Resources.Requests, change.Resources.Limits = withinLimits(c, note), c.GetLimits().GetTarget()
		lists[c.GetDeclaredIn()] = append(lists[c.GetDeclaredIn()], change)
	}
	kind, err := api.FindKind(a.GetSpec().GetTargetRef().GetKind())
	if err != nil || len(lists) == 0 {
		return p, false
	}
	p.APIVersion, p.Kind, p.Metadata.Name, p.Metadata.Namespace = kind.APIVersion(), kind.Name, a.GetSpec().GetTargetRef().GetName(), a.Key.Namespace
	p.Spec.Template = &nested[map[string][]containerPatch]{lists}
	if kind.Name == "CronJob" {
		p.Spec = workloadPatch{JobTemplate: &nested[workloadPatch]{p.Spec}}
	}
	if slices.Contains([]string{"Job", "ReplicaSet"}, kind.Name) {
		note("Kubernetes does not resize the pods of a %s that exists; use these figures for the next one", kind.Name)
	}
	return p, true
}

// withinLimits keeps a request from passing a limit that the patch leaves, which Kubernetes would refuse.
func withinLimits(c *v1alpha1.ContainerResources, note func(string, ...any)) map[string]string {
	requests := maps.Clone(c.GetRequests().GetTarget())
	for _, r := range sizing.Resources {
		if limit := c.GetRequests().GetExceededLimit(); limit[r.String()] != "" {
			note("the %s request of %s is held at its limit of %s, below the advised %s; raise the limit, or use RequestsAndLimits",
				r, c.GetContainerName(), limit[r.String()], requests[r.String()])
			requests[r.String()] = limit[r.String()]
		}
	}
	return requests
}
