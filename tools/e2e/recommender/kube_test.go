//go:build e2e

package recommender

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"keelson.dev/keelson/tools/lab/peer"
)

// metricsAPI has the API server serve metrics.k8s.io from objects, as there is no kubelet to measure.
const metricsAPI = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pods.metrics.k8s.io, annotations: {api-approved.kubernetes.io: "unapproved, for tests"}}
spec:
  group: metrics.k8s.io
  scope: Namespaced
  names: {kind: PodMetrics, plural: pods}
  versions: [{name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

func TestE2EKubernetesWithPrometheus(t *testing.T) {
	r := newRig(t)
	kube, err := peer.StartKube(t.Context(), r.dir)
	r.must(err)
	t.Cleanup(kube.Stop)
	kubectl := func(stdin string, args ...string) string {
		t.Helper()
		out, err := kube.Kubectl(t.Context(), stdin, args...)
		r.must(err)
		return out
	}
	controllers, err := peer.Start(r.dir+"/controllers.log", nil, "kube-controller-manager", "--kubeconfig", kube.Kubeconfig,
		"--controllers", "deployment-controller,replicaset-controller", "--leader-elect=false", "--secure-port", "0")
	r.must(err)
	t.Cleanup(controllers.Kill)
	kubectl(metricsAPI+deployment("web")+deployment("web-api"), "apply", "-f", "-")
	r.must(kube.InstallCRDs(t.Context()))
	token, err := kube.InstallBridgeRBAC(t.Context())
	r.must(err)
	kubeconfig, err := kube.WriteKubeconfig("bridge", peer.Access{Token: token})
	r.must(err)
	podOf := func(app string) (name string) {
		r.until(app, func() string {
			name = kubectl("", "get", "pods", "-l", "app="+app, "-o", "jsonpath={.items[*].metadata.name}")
			return name
		})
		return name
	}
	web, api := podOf("web"), podOf("web-api")

	// The peak of memory was in a pod of a ReplicaSet that only kube-state-metrics remembers.
	var e exposition
	samples := week(60).Samples
	past, recent := samples[:len(samples)/2], samples[len(samples)/2:]
	e.container("default", "web-old-x", past, 1)
	e.owners("web-old-x", "web-old", "web", past)
	e.container("default", web, recent, 1)
	e.container("default", "web-api-old-x", past, 1.5)
	e.owners("web-api-old-x", "web-api-old", "web-api", past)
	e.container("other", web, recent, 5)
	kubectl(fmt.Sprintf("apiVersion: metrics.k8s.io/v1beta1\nkind: PodMetrics\nmetadata: {name: %s}\ntimestamp: %q\nwindow: 15s\n"+
		"containers: [{name: app, usage: {cpu: 750000000n, memory: 4096000Ki}}]", api, time.Now().Format(time.RFC3339)), "create", "-f", "-")
	r.up("--kubeconfig", kubeconfig, "--prometheus", r.prometheus(&e))

	began := time.Now()
	kubectl(recommendation("theirs", "recommender: other")+recommendation("web", "")+recommendation("web-api", ""), "apply", "-f", "-")
	target := func(name string) func() string {
		return func() string {
			return kubectl("", "get", "rec", name, "-o", "jsonpath={.status.recommendResources.containerRecommendations[0].requests.target}")
		}
	}
	kubectl("", "wait", "rec/web", "--for=condition=RecommendationProvided", "--timeout=50s")
	t.Logf("advice after %s", time.Since(began))
	r.until(`{"cpu":"3300m","memory":"2160Mi"}`, target("web"))
	r.until(`{"cpu":"4950m","memory":"4320Mi"}`, target("web-api"))

	kubectl("", "patch", "pod", web, "--subresource=status", "-p", fmt.Sprintf(`{"status":{"containerStatuses":[{"name":"app","image":"app","imageID":"","ready":false,`+
		`"restartCount":1,"lastState":{"terminated":{"reason":"OOMKilled","exitCode":137,"finishedAt":%q}}}]}}`, time.Now().UTC().Format(time.RFC3339)))
	r.until(`"memory":"4916Mi"`, target("web"))

	kubectl(r.keelson("", "recommend", "web", "-o", "patch"), "patch", "deployment", "web", "--patch-file", "/dev/stdin")
	r.until(`app {"cpu":"3300m","memory":"4916Mi"}`, func() string {
		return kubectl("", "get", "deployment", "web", "-o", "jsonpath={.spec.template.spec.containers[0]['image','resources.requests']}")
	})
	if got := kubectl("", "get", "rec", "theirs", "-o", "jsonpath={.status}{.metadata.finalizers}"); got != "" {
		t.Errorf("another recommender's object was given %s", got)
	}
	kubectl("", "delete", "rec", "--all", "--timeout=50s")
	if out := r.keelson(kubectl("", "get", "deployments,replicasets,pods.v1.", "-o", "yaml"), "validate", "-f", "-"); !strings.Contains(out, "deployment/web is valid") {
		t.Errorf("kubectl's own output: %s", out)
	}
}
