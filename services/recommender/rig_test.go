package recommender_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/host/hosttest"
	"keelson.dev/keelson/libs/usage"
	"keelson.dev/keelson/services/recommender"
)

const (
	mib = 1 << 20
	day = 24 * time.Hour
	app = "{name: app, resources: {requests: {cpu: 2, memory: 2Gi}, limits: {cpu: 4, memory: 2Gi}}}"
	all = `{containerName: "*", controlledResourcesPolicies: [{resourceName: cpu}, {resourceName: memory}]}`
)

var web = api.Key{Kind: "resourcerecommend", Cluster: "default", Namespace: "default", Name: "web"}

// rig is a system with one replica, whose object is always called web.
type rig struct {
	*hosttest.System
	t       *testing.T
	cfg     recommender.Config
	replica *hosttest.Replica
}

func newRig(t *testing.T, configure ...func(*recommender.Config)) *rig {
	t.Parallel()
	r := &rig{System: hosttest.New(t), t: t}
	for _, f := range configure {
		f(&r.cfg)
	}
	r.replica = r.Start(recommender.New(&r.cfg))
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) apply(manifests ...string) {
	r.t.Helper()
	r.Publish(hosttest.Objects(r.t, strings.Join(manifests, "\n---\n"))...)
}

// object returns a manifest. The owner is KIND/NAME, or empty.
func object(kind, name, owner, rest string) string {
	if ownerKind, ownerName, ok := strings.Cut(owner, "/"); ok {
		owner = fmt.Sprintf("{kind: %s, name: %s, controller: true}", ownerKind, ownerName)
	}
	return fmt.Sprintf("kind: %s\nmetadata: {name: %s, ownerReferences: [%s]}\n%s", kind, name, owner, rest)
}

func workload(kind, name, owner, containers string) string {
	spec := "{template: {spec: {containers: [" + containers + "]}}}"
	if kind == "CronJob" {
		spec = "{jobTemplate: {spec: " + spec + "}}"
	}
	return object(kind, name, owner, "spec: "+spec)
}

func pod(name, owner, containers string) string {
	return object("Pod", name, owner, "spec: {containers: ["+containers+"]}")
}

func deployment(name, containers string) string {
	return strings.Join([]string{
		workload("Deployment", name, "", containers), workload("ReplicaSet", name+"-1", "Deployment/"+name, containers), pod(name+"-1-a", "ReplicaSet/"+name+"-1", containers),
	}, "\n---\n")
}

func recommend(kind, algorithm, policies string) string {
	return object("ResourceRecommend", "web", "", fmt.Sprintf(
		"spec: {targetRef: {kind: %s, name: web}, resourcePolicy: {algorithmPolicy: {%s}, containerPolicies: [%s]}}", kind, algorithm, policies))
}

// steady returns a sample for every quarter of an hour up to now.
func steady(pod, container string, span time.Duration, cores, mebibytes float64) (samples []usage.Sample) {
	for now := time.Now(); span >= 0; span -= 15 * time.Minute {
		samples = append(samples, usage.Sample{Pod: pod, Container: container, Time: now.Add(-span), CPUCores: &cores, MemoryBytes: new(mebibytes * mib)})
	}
	return samples
}

func (r *rig) report(samples ...[]usage.Sample) { r.reportIn("default", "default", samples...) }

func (r *rig) reportIn(cluster, namespace string, samples ...[]usage.Sample) {
	r.t.Helper()
	msgs, err := usage.Msgs(cluster, namespace, slices.Concat(samples...))
	r.must(err)
	for _, msg := range msgs {
		_, err := r.Conn.Append(bustest.Context(r.t), msg)
		r.must(err)
	}
}

func (r *rig) dropUsage() {
	last, err := r.Conn.Last(bustest.Context(r.t), bus.Usage, ">")
	r.must(err)
	r.must(r.Conn.Purge(bustest.Context(r.t), bus.Usage, ">", last.Seq))
}

// targets returns advice as "app 550m 1080Mi limits 1100m; ...".
func targets(containers []*v1alpha1.ContainerResources) string {
	values := func(m map[string]string) (text string) {
		for _, name := range slices.Sorted(maps.Keys(m)) {
			text += " " + m[name]
		}
		return text
	}
	var parts []string
	for _, c := range containers {
		text := c.GetContainerName() + values(c.GetRequests().GetTarget())
		if c.GetLimits() != nil {
			text += " limits" + values(c.GetLimits().GetTarget())
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, "; ")
}

func containers(obj *v1alpha1.ResourceRecommend) []*v1alpha1.ContainerResources {
	return obj.GetStatus().GetRecommendResources().GetContainerRecommendations()
}

// await waits for the reason of Ready and the targets.
func (r *rig) await(reason, want string) *v1alpha1.ResourceRecommend {
	r.t.Helper()
	return hosttest.Await(r.System, web, func(obj *v1alpha1.ResourceRecommend) bool {
		return api.ConditionOf(obj, api.Ready).GetReason() == reason && targets(containers(obj)) == want
	})
}

func (r *rig) ready(want string) *v1alpha1.ResourceRecommend {
	r.t.Helper()
	return r.await(api.ReasonReconciled, want)
}

func (r *rig) awaitMessage(typ, want string) *v1alpha1.ResourceRecommend {
	r.t.Helper()
	return hosttest.Await(r.System, web, func(obj *v1alpha1.ResourceRecommend) bool {
		return strings.Contains(api.ConditionOf(obj, typ).GetMessage(), want)
	})
}

func (r *rig) contains(got, want string) {
	r.t.Helper()
	if !strings.Contains(got, want) {
		r.t.Errorf("got %q, want %q in it", got, want)
	}
}

func stages(obj *v1alpha1.ResourceRecommend) (text string) {
	for _, typ := range []string{"Validated", "Initialized", "RecommendationProvided"} {
		if c := api.ConditionOf(obj, typ); c != nil {
			text += fmt.Sprintf("[%s=%s%s]", typ, c.GetStatus(), c.GetReason())
		}
	}
	return text + "."
}
