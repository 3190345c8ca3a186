package policy_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/sizing"
	"keelson.dev/keelson/libs/sizing/policy"
)

const valid = `{"apiVersion":"recommendation.katalyst.kubewharf.io/v1alpha1","spec":{"targetRef":{"kind":"Deployment","name":"web"},
	"resourcePolicy":{"algorithmPolicy":{"algorithm":"percentile","extensions":{"decayHalfLife":"12","cpuPercentile":99}},"containerPolicies":[
	{"containerName":"*","controlledResourcesPolicies":[{"resourceName":"cpu","minAllowed":0.5,"maxAllowed":"1500m","bufferPercent":0}]},
	{"containerName":"app","controlledResourcesPolicies":[{"resourceName":"memory","minAllowed":"1Gi","controlledValues":"LimitsOnly"}]}]}}}`

func parse(text string) (policy.Policy, error) {
	obj, err := api.KindByToken("resourcerecommend").ParseJSON([]byte(text))
	if err == nil {
		err = api.Validate(api.Key{Kind: "resourcerecommend", Cluster: "c", Namespace: "n", Name: "web"}, obj)
	}
	if err != nil {
		return policy.Policy{}, err
	}
	return policy.Parse(obj.(*v1alpha1.ResourceRecommend).GetSpec())
}

func TestANamedPolicyIsNotMergedWithTheWildcard(t *testing.T) {
	p, err := parse(valid)
	if err != nil || p.HalfLife != 12*time.Hour || p.CPUPercentile != 99 || p.MinHistory != 24*time.Hour {
		t.Fatalf("%+v, %v", p, err)
	}
	for container, want := range map[string]policy.Rule{
		"other": {Resource: sizing.CPU, Min: 0.5, HasMin: true, Max: 1.5, Requests: true},
		"app":   {Resource: sizing.Memory, Min: 1 << 30, HasMin: true, Max: math.Inf(1), Buffer: 8, Limits: true},
	} {
		if got := p.Rules(container); len(got) != 1 || got[0] != want {
			t.Errorf("%s: got %+v, want %+v", container, got, want)
		}
	}
}

func TestFaultsHaveKatalystsReasons(t *testing.T) {
	for _, c := range [][3]string{
		{`"web"`, `""`, "WorkloadNameIsEmpty"},
		{`"Deployment"`, `"Service"`, "WorkloadsUnsupported"},
		{`"percentile"`, `"magic"`, "AlgorithmUnsupported"},
		{valid[strings.Index(valid, `,"containerPolicies"`):], `}}}`, "ContainerPoliciesNotFound"},
		{`"app"`, `"*"`, "ContainerDuplicate"},
		{`"app"`, `""`, "ContainerNameEmpty"},
		{`{"resourceName":"memory","minAllowed":"1Gi","controlledValues":"LimitsOnly"}`, ``, "ControlledResourcesPoliciesEmpty"},
		{`"memory"`, `"gpu"`, "ResourceNameUnsupported"},
		{`"LimitsOnly"`, `"Limits"`, "ControlledValuesUnsupported"},
		{`"bufferPercent":0`, `"bufferPercent":101`, "ResourceBuffersUnsupported"},
		{`"bufferPercent":0}`, `"bufferPercent":0},{"resourceName":"cpu"}`, "ResourceDuplicate"},
		{`0.5`, `2`, "ResourceBoundsUnsupported"},
		{`"1Gi"`, `"512m"`, "ResourceBoundsUnsupported"},
		{`"decayHalfLife"`, `"halfLife"`, "ExtensionsUnsupported"},
		{`99`, `"NaN"`, "ExtensionsUnsupported"},
		{`"percentile"`, `"adaptive"`, "ExtensionsUnsupported"},
	} {
		_, err := parse(strings.Replace(valid, c[0], c[1], 1))
		if fault, ok := errors.AsType[*policy.Fault](err); !ok || fault.Reason != c[2] {
			t.Errorf("%s for %s: got %v, want %s", c[1], c[0], err, c[2])
		}
	}
}

func TestWhatIsNoQuantityIsRefusedAtOnce(t *testing.T) {
	for _, text := range []string{`"1GB"`, `-1`, `true`, `{}`, `""`, `"1e-999999999"`} {
		if _, err := parse(strings.Replace(valid, `"1Gi"`, text, 1)); err == nil || !strings.Contains(err.Error(), "is not a quantity") {
			t.Errorf("%s: %v", text, err)
		}
	}
}
