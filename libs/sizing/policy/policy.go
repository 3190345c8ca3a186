// Package policy reads the spec of a ResourceRecommend into plain values, and names its faults
// with Katalyst's reasons.
package policy

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/sizing"
)

// Fault is why a spec is not Validated.
type Fault struct{ Reason, Message string }

func (f *Fault) Error() string { return f.Message }

func fault(reason, format string, args ...any) error {
	return &Fault{reason, fmt.Sprintf(format, args...)}
}

// Policy is a valid spec, with its defaults.
type Policy struct {
	sizing.Estimator
	// MinHistory is how much time samples must span before there is advice.
	MinHistory time.Duration
	// Containers has the rules by name, or under Wildcard.
	Containers map[string][]Rule
}

// Wildcard stands for each container that has no rules of its own.
const Wildcard = "*"

// Rules returns those of a container, or nil.
func (p Policy) Rules(container string) []Rule {
	if own, ok := p.Containers[container]; ok {
		return own
	}
	return p.Containers[Wildcard]
}

// Rule is the policy of one resource.
type Rule struct {
	Resource sizing.Resource
	// Min counts if HasMin. Max is infinite if there is none.
	Min, Max         float64
	HasMin           bool
	Buffer           int
	Requests, Limits bool
}

// ownNoPods are the kinds that people mistake for workloads.
var ownNoPods = []string{"", "pod", "service", "node", "namespace", "configmap", "secret", "ingress", "horizontalpodautoscaler"}

// Parse returns the policy, or a *Fault. The spec has passed api.Validate.
func Parse(spec *v1alpha1.ResourceRecommendSpec) (p Policy, err error) {
	target, given := spec.GetTargetRef(), spec.GetResourcePolicy()
	p.Algorithm = cmp.Or(sizing.Algorithm(strings.ToLower(given.GetAlgorithmPolicy().GetAlgorithm())), sizing.Percentile)
	switch {
	case target.GetName() == "":
		return p, fault("WorkloadNameIsEmpty", "spec.targetRef.name: is required")
	case slices.Contains(ownNoPods, strings.ToLower(target.GetKind())) && !strings.Contains(target.GetApiVersion(), "."):
		return p, fault("WorkloadsUnsupported", "spec.targetRef.kind: %.100q is not a kind that owns pods, such as Deployment", target.GetKind())
	case !slices.Contains(sizing.Algorithms, p.Algorithm):
		return p, fault("AlgorithmUnsupported", "spec.resourcePolicy.algorithmPolicy.algorithm: %.100q is not percentile or adaptive", p.Algorithm)
	case len(given.GetContainerPolicies()) == 0:
		return p, fault("ContainerPoliciesNotFound", `spec.resourcePolicy.containerPolicies: is required; the containerName "*" covers all containers`)
	}
	if err := p.extend(given.GetAlgorithmPolicy().GetExtensions()); err != nil {
		return p, err
	}
	p.Containers = map[string][]Rule{}
	for i, c := range given.GetContainerPolicies() {
		at, name := fmt.Sprintf("spec.resourcePolicy.containerPolicies[%d]", i), c.GetContainerName()
		switch {
		case p.Containers[name] != nil:
			return p, fault("ContainerDuplicate", "%s.containerName: %.100q has a policy already", at, name)
		case name == "":
			return p, fault("ContainerNameEmpty", "%s.containerName: is required", at)
		case len(c.GetControlledResourcesPolicies()) == 0:
			return p, fault("ControlledResourcesPoliciesEmpty", "%s.controlledResourcesPolicies: list cpu, memory or both", at)
		}
		for j, given := range c.GetControlledResourcesPolicies() {
			rule, err := p.parseRule(fmt.Sprintf("%s.controlledResourcesPolicies[%d]", at, j), given, p.Containers[name])
			if err != nil {
				return p, err
			}
			p.Containers[name] = append(p.Containers[name], rule)
		}
	}
	return p, nil
}

func (p Policy) parseRule(at string, given *v1alpha1.ContainerControlledResourcesPolicy, earlier []Rule) (Rule, error) {
	i := slices.IndexFunc(sizing.Resources[:], func(r sizing.Resource) bool { return strings.EqualFold(r.String(), given.GetResourceName()) })
	if i < 0 {
		return Rule{}, fault("ResourceNameUnsupported", "%s.resourceName: %.100q is not cpu or memory", at, given.GetResourceName())
	}
	r := sizing.Resources[i]
	if slices.ContainsFunc(earlier, func(other Rule) bool { return other.Resource == r }) {
		return Rule{}, fault("ResourceDuplicate", "%s.resourceName: %s has a policy already", at, r)
	}
	values := []string{"RequestsOnly", "RequestsAndLimits", "LimitsOnly"}
	controlled := slices.IndexFunc(values, func(v string) bool { return strings.EqualFold(v, cmp.Or(given.GetControlledValues(), values[0])) })
	if controlled < 0 {
		return Rule{}, fault("ControlledValuesUnsupported", "%s.controlledValues: %.100q is not one of %s%s",
			at, given.GetControlledValues(), strings.Join(values, ", "), api.DidYouMean(given.GetControlledValues(), values))
	}
	rule := Rule{Resource: r, Max: math.Inf(1), Buffer: p.Algorithm.Buffer(r), Requests: controlled < 2, Limits: controlled > 0}
	if given.BufferPercent != nil {
		if rule.Buffer = int(given.GetBufferPercent()); rule.Buffer < 0 || rule.Buffer > 100 {
			return rule, fault("ResourceBuffersUnsupported", "%s.bufferPercent: %d is not from 0 to 100", at, rule.Buffer)
		}
	}
	if rule.HasMin = given.GetMinAllowed() != nil; rule.HasMin {
		rule.Min, _ = given.GetMinAllowed().Quantity()
	}
	if given.GetMaxAllowed() != nil {
		rule.Max, _ = given.GetMaxAllowed().Quantity()
	}
	switch least := r.RoundUp(0); {
	case rule.Max < least || (rule.Min > 0 && rule.Min < least):
		return rule, fault("ResourceBoundsUnsupported", "%s: a bound of %s is below %s; check its unit, as m is a thousandth and Mi a mebibyte", at, r, r.Format(least))
	case rule.Min > min(rule.Max, r.Limit()):
		return rule, fault("ResourceBoundsUnsupported", "%s.minAllowed: is above %s", at, r.Format(min(rule.Max, r.Limit())))
	}
	return rule, nil
}
