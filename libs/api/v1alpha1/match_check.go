package v1alpha1

import (
	"strconv"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Check parses the selectors and names.
func (x *Match) Check() []Violation {
	var vs violations
	for _, s := range [][2]string{{"nodeLabel", x.GetNodeLabel()}, {"podLabel", x.GetPodLabel()}} {
		if _, err := labels.Parse(s[1]); err != nil {
			vs.add(s[0], "%.300q is not a label selector, such as app=web,tier!=test: %v", s[1], err)
		}
	}
	if ns := x.GetPodNamespace(); ns != "" {
		vs.addAll("podNamespace", ns, validation.IsDNS1123Label(ns))
	}
	for i, cluster := range x.GetClusters() {
		vs.addAll("clusters."+strconv.Itoa(i), cluster, validation.IsDNS1123Label(cluster))
	}
	return vs
}

// Check applies Kubernetes' rules for tolerations.
func (x *Toleration) Check() []Violation {
	var vs violations
	switch exists := x.GetOperator() == "Exists"; {
	case exists && x.GetValue() != "":
		vs.add("value", "must be empty with the operator Exists")
	case !exists && x.GetKey() == "":
		vs.add("key", "is needed unless the operator is Exists")
	}
	return vs
}
