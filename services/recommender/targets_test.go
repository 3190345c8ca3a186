package recommender_test

import (
	"fmt"
	"strings"
	"testing"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/host/hosttest"
	"keelson.dev/keelson/libs/usage"
	"keelson.dev/keelson/services/recommender"
)

func TestEveryKindOfOwnerIsFollowedAndNoNamesake(t *testing.T) {
	r := newRig(t)
	r.apply(deployment("web", app), deployment("web-api", app),
		workload("DaemonSet", "web", "", app), pod("web-canary-x7k2p", "DaemonSet/web", app),
		workload("ReplicaSet", "web", "", app), pod("bare", "ReplicaSet/web", app),
		workload("Job", "web", "", app), pod("once", "Job/web", app),
		workload("CronJob", "web", "", app), workload("Job", "web-9", "CronJob/web", app), pod("nightly", "Job/web-9", app),
		workload("ReplicaSet", "rolled", "Rollout/web", app), pod("rolled-a", "ReplicaSet/rolled", app))
	r.report(steady("web-api-1-a", "app", 2*day, 64, 9000), []usage.Sample{{Pod: "web-api-1-a", Container: "app", OOMKilled: true}})
	r.reportIn("default", "other", steady("web-1-a", "app", 2*day, 64, 9000))
	r.reportIn("other", "default", steady("web-1-a", "app", 2*day, 64, 9000))
	for i, c := range [][2]string{{"Deployment", "web-1-a"}, {"DaemonSet", "web-canary-x7k2p"}, {"ReplicaSet", "bare"}, {"Job", "once"}, {"CronJob", "nightly"}, {"Rollout", "rolled-a"}} {
		r.report(steady(c[1], "app", 2*day, float64(10-i), 1000))
		r.apply(recommend(c[0], "", all))
		obj := r.ready(fmt.Sprintf("app %dm 1080Mi", 1100*(10-i)))
		r.contains(stages(obj), "[Validated=True][Initialized=True][RecommendationProvided=True].")
		requests := containers(obj)[0].GetRequests()
		r.contains(fmt.Sprint(obj.GetStatus().GetPods(), requests.GetCurrent(), requests.GetUncappedTarget()),
			fmt.Sprintf("1 map[cpu:2000m memory:2048Mi] map[cpu:%d000m memory:1000Mi]", 10-i))
	}
}

func TestAStatefulSetsPodsHaveTheirOwnAdvice(t *testing.T) {
	r := newRig(t)
	r.report(steady("web-0", "app", 2*day, 2, 2000), steady("web-1", "app", 2*day, 0.5, 500))
	r.apply(workload("StatefulSet", "web", "", app), pod("web-0", "StatefulSet/web", app), pod("web-1", "StatefulSet/web", app), recommend("StatefulSet", "", all))
	var got string
	for _, p := range r.ready("app 2200m 2160Mi").GetStatus().GetRecommendResources().GetPodRecommendations() {
		got += "[" + p.GetPodName() + " " + targets(p.GetContainerRecommendations()) + "]"
	}
	r.contains(got, "[web-0 app 2200m 2160Mi][web-1 app 550m 540Mi]")

	pods := func(n int) []*v1alpha1.PodResources {
		return hosttest.Await(r.System, web, func(obj *v1alpha1.ResourceRecommend) bool {
			return len(obj.GetStatus().GetRecommendResources().GetPodRecommendations()) == n
		}).GetStatus().GetRecommendResources().GetPodRecommendations()
	}
	r.Remove(web.Sibling("pod", "web-1"))
	pods(1)
	r.replica.Stop()
	r.dropUsage()
	r.Start(recommender.New(&r.cfg))
	r.apply(pod("web-1", "StatefulSet/web", app))
	r.contains(targets(pods(2)[1].GetContainerRecommendations()), "app 550m 540Mi")
}

func TestSidecarsCountAndRemovedContainersDoNot(t *testing.T) {
	r := newRig(t)
	const inits = ", initContainers: [{name: migrate}, {name: logs, restartPolicy: Always}]}"
	spec := "{containers: [{name: app}, {name: old}]" + inits
	r.apply(object("Deployment", "web", "", "spec: {template: {spec: "+spec+"}}"), object("ReplicaSet", "r", "Deployment/web", "spec: {template: {spec: "+spec+"}}"),
		object("Pod", "p", "ReplicaSet/r", "spec: {containers: [{name: app}, {name: old}, {name: mesh}]"+inits), recommend("Deployment", "", all))
	for _, name := range []string{"app", "old", "mesh", "logs", "migrate"} {
		r.report(steady("p", name, 2*day, 0, 1))
	}
	obj := r.ready("app 7m 63Mi; logs 7m 63Mi; mesh 7m 63Mi; old 7m 63Mi")
	r.contains(fmt.Sprintf("%q %q", containers(obj)[1].GetDeclaredIn(), containers(obj)[2].GetDeclaredIn()), `"initContainers" ""`)
	r.apply(workload("Deployment", "web", "", "{name: app}"))
	r.ready("app 13m 125Mi; mesh 13m 125Mi")
}

func TestASampleMayNameItsPodsOwner(t *testing.T) {
	r := newRig(t)
	samples := steady("long-gone", "app", 2*day, 1, 1000)
	for i := range samples {
		samples[i].Owner = usage.Owner{Kind: "DaemonSet", Name: "web"}
	}
	r.apply(workload("DaemonSet", "web", "", app), recommend("DaemonSet", "", all))
	r.awaitMessage("Ready", "no pod's owner references lead to DaemonSet web")
	r.report(samples)
	r.ready("app 1100m 1080Mi")
}

func TestPolicies(t *testing.T) {
	r := newRig(t)
	r.apply(deployment("web", app+", {name: side}"))
	r.report(steady("web-1-a", "app", 2*day, 1, 1000), steady("web-1-a", "side", 2*day, 0, 10))
	for _, c := range [][2]string{
		{"app: {resourceName: cpu, bufferPercent: 50}, {resourceName: memory, bufferPercent: 0}", "app 1500m 1000Mi"},
		{"app: {resourceName: cpu, maxAllowed: 0.5}, {resourceName: memory, minAllowed: 1.5Gi}", "app 500m 1536Mi"},
		{"app: {resourceName: cpu, controlledValues: RequestsAndLimits}, {resourceName: memory, controlledValues: RequestsAndLimits}", "app 1100m 1080Mi limits 2200m 1080Mi"},
		{"app: {resourceName: cpu, minAllowed: 3, controlledValues: RequestsAndLimits}", "app 3000m limits 6000m"},
		{"app: {resourceName: memory, controlledValues: LimitsOnly}", "app limits 2048Mi"},
		{"side: {resourceName: memory, minAllowed: 1Mi, controlledValues: RequestsAndLimits}", "side 11Mi limits 13Mi"},
		{"side: {resourceName: cpu, maxAllowed: 5m}", "side 5m"},
	} {
		name, rules, _ := strings.Cut(c[0], ":")
		r.apply(recommend("Deployment", "", fmt.Sprintf("{containerName: %s, controlledResourcesPolicies: [%s]}", name, rules)))
		r.ready(c[1])
	}
	r.apply(recommend("Deployment", "", strings.Replace(all, `"*"`, "ap", 1)))
	r.contains(stages(r.await("ContainersNotFound", "side 5m")), "[Validated=FalseContainersNotFound].")
	r.apply(recommend("Deployment", "algorithm: magic", all))
	r.await("AlgorithmUnsupported", "side 5m")
	r.apply(recommend("Deployment", "algorithm: adaptive", all))
	hosttest.Await(r.System, web, func(obj *v1alpha1.ResourceRecommend) bool {
		return len(containers(obj)) == 2 && strings.Contains(containers(obj)[0].GetRequests().GetReasons()["cpu"], "forecast")
	})
	r.apply(recommend("Deployment", "recommender: theirs, algorithm: magic", all))
	if got := stages(r.await("OtherRecommender", "")); got != "." {
		t.Errorf("another recommender's object has the conditions %s", got)
	}
}

func TestARenamedContainerLeavesTheAdviceBeforeItsSuccessorHasAny(t *testing.T) {
	r := newRig(t)
	r.apply(deployment("web", app), recommend("Deployment", "", all))
	r.report(steady("web-1-a", "app", 2*day, 1, 1000))
	r.ready("app 1100m 1080Mi")
	r.apply(workload("Deployment", "web", "", "{name: server}"))
	if left := containers(r.awaitMessage("Ready", "cpu of server: there are no samples")); len(left) > 0 {
		t.Errorf("still advised: %s", targets(left))
	}
}
