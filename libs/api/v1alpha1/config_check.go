package v1alpha1

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// The labels that name a Config's Target: Keelson's, and SDC's pair.
const (
	TargetLabel             = "keelson.dev/target"
	SDCTargetLabel          = "config.sdcio.dev/targetName"
	SDCTargetNamespaceLabel = "config.sdcio.dev/targetNamespace"
)

// TargetName returns the Target that the labels name.
func (x *Config) TargetName() string {
	given := x.GetMetadata().GetLabels()
	return cmp.Or(given[TargetLabel], given[SDCTargetLabel])
}

// Check makes sure that the labels name one Target, in the Config's own namespace.
func (x *Config) Check() []Violation {
	var vs violations
	given := x.GetMetadata().GetLabels()
	if x.TargetName() == "" {
		vs.add("metadata.labels", "must name the device, as in %s: leaf-1", TargetLabel)
	} else if other := given[SDCTargetLabel]; other != "" && other != x.TargetName() {
		vs.add("metadata.labels", "%s and %s name different Targets; keep one", TargetLabel, SDCTargetLabel)
	}
	vs.objectName("metadata.labels", x.TargetName())
	if ns := given[SDCTargetNamespaceLabel]; ns != "" && ns != x.GetMetadata().GetNamespace() {
		vs.add("metadata.labels", "%s is %.100q, but a Config must be in the namespace of its Target", SDCTargetNamespaceLabel, ns)
	}
	return vs
}

// Orphans reports whether deleting the Config leaves its values on the device.
func (x *ConfigSpec) Orphans() bool { return x.GetLifecycle().GetDeletionPolicy() == "orphan" }

// Holds implements api.Holder.
func (x *Config) Holds() []string {
	if x.GetStatus().GetAppliedGeneration() == 0 {
		return nil
	}
	return []string{"its values on the Target " + x.GetStatus().GetTarget()}
}

// Check is for the protobuf encoding, in which the text can be anything.
func (x *RawJSON) Check() []Violation {
	if !jsontext.Value(x.GetText()).IsValid() {
		return []Violation{{Cause: "is not valid JSON"}}
	}
	return nil
}

// Check refuses the secrets in clear text that their names give away, before they are stored anywhere.
func (x *ConfigBlob) Check() []Violation {
	var vs violations
	if name := x.clearSecret(); name != "" {
		vs.add("value", "%.100s %s", name, ClearTextAdvice)
	}
	for _, ref := range x.SecretKeyRefs() {
		vs.objectName("value", ref.Name)
	}
	return vs
}

// Check parses the selector.
func (x *TargetSelector) Check() []Violation {
	if _, err := x.Selector(); err != nil {
		return []Violation{{Cause: err.Error()}}
	}
	return nil
}

var operators = map[string]selection.Operator{
	"in": selection.In, "notin": selection.NotIn, "exists": selection.Exists, "doesnotexist": selection.DoesNotExist,
}

// Selector returns the selector in a form that matches labels.
func (x *TargetSelector) Selector() (labels.Selector, error) {
	selector, err := labels.ValidatedSelectorFromSet(x.GetMatchLabels())
	if err != nil {
		return nil, fmt.Errorf("matchLabels: %w", err)
	}
	for i, e := range x.GetMatchExpressions() {
		r, err := labels.NewRequirement(e.GetKey(), operators[strings.ToLower(e.GetOperator())], e.GetValues())
		if err != nil {
			return nil, fmt.Errorf("matchExpressions[%d]: %w", i, err)
		}
		selector = selector.Add(*r)
	}
	return selector, nil
}

// Check refuses sizes that would have no effect.
func (x *Rollout) Check() []Violation {
	var vs violations
	if x.GetUnstaged() && x.GetCanary()+x.GetBatch() != 0 {
		vs.add("unstaged", "has no steps, so leave out canary and batch")
	}
	return vs
}
