package v1alpha1

import "k8s.io/apimachinery/pkg/util/validation"

// Check applies Kubernetes' rules for labels and annotations.
func (x *ObjectMeta) Check() []Violation {
	var vs violations
	for key, value := range x.GetLabels() {
		vs.addAll("labels", key, validation.IsQualifiedName(key))
		vs.addAll("labels", value, validation.IsValidLabelValue(value))
	}
	size := 0
	for key, value := range x.GetAnnotations() {
		size += len(key) + len(value)
	}
	if size > 256<<10 {
		vs.add("annotations", "they have %d bytes; the limit is 256 KiB", size)
	}
	return vs
}
