//go:build e2e

package recommender

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/sizing/trace"
	"keelson.dev/keelson/tools/lab/peer"
)

const mib = 1 << 20

type rig struct {
	*testing.T
	dir string
}

func newRig(t *testing.T) *rig { return &rig{t, t.TempDir()} }

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) up(args ...string) *peer.Service {
	r.Helper()
	s := &peer.Service{HTTP: peer.FreeAddress()}
	var err error
	s.Process, err = peer.Start(r.dir+"/up.log", []string{peer.HomeIn(r.dir)}, peer.Binary("keelson"),
		append([]string{"up", "--listen", "127.0.0.1:0", "--http", s.HTTP, "--services", "recommender"}, args...)...)
	r.must(err)
	r.Cleanup(func() {
		if s.Kill(); r.Failed() {
			r.Log(s.Tail())
		}
	})
	r.must(s.AwaitReady(r.Context()))
	return s
}

// run returns a program's standard output.
func (r *rig) run(env []string, stdin, program string, args ...string) string {
	r.Helper()
	var complaints strings.Builder
	cmd := peer.Command(r.dir, env, program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &complaints
	out, err := cmd.Output()
	if err != nil {
		r.Fatalf("%s %v: %v: %s", program, args, err, &complaints)
	}
	return string(out)
}

func (r *rig) keelson(stdin string, args ...string) string {
	r.Helper()
	return r.run([]string{peer.HomeIn(r.dir)}, stdin, peer.Binary("keelson"), args...)
}

// until waits for look to return something that has want in it, however it is spaced.
func (r *rig) until(want string, look func() string) {
	r.Helper()
	for ctx := bustest.Context(r); ; {
		got := look()
		if strings.Contains(strings.Join(strings.Fields(got), " "), want) {
			return
		}
		if !bus.Sleep(ctx, 100*time.Millisecond) {
			r.Fatalf("got %s\nwant %s", got, want)
		}
	}
}

// week returns eight days up to now, with a daily swell, a daily burst of CPU to 3 cores and one
// peak of memory at 2000 MiB.
func week(interval int64) (s trace.Series) {
	const day = 24 * 3600
	now := time.Now().Unix()
	for ago := int64(8 * day); ago > 0; ago -= interval {
		swell := math.Sin(2 * math.Pi * float64(ago) / day)
		sample := trace.Sample{Time: now - ago, Usage: [2]float64{0.5 + 0.25*swell, (800 + 100*swell) * mib}}
		if ago%day > 5*3600 && ago%day <= 7*3600 {
			sample.Usage[0] = 3
		}
		if ago > 5*day && ago <= 5*day+interval {
			sample.Usage[1] = 2000 * mib
		}
		s.Samples = append(s.Samples, sample)
	}
	return s
}

// exposition builds what cAdvisor and kube-state-metrics would have been scraped for.
type exposition struct{ cpu, memory, pods, replicaSets strings.Builder }

func (e *exposition) container(namespace, pod string, samples []trace.Sample, scale float64) {
	labels, seconds := fmt.Sprintf(`{namespace=%q,pod=%q,container="app"}`, namespace, pod), 0.0
	for i, s := range samples {
		if i > 0 {
			seconds += scale * s.Usage[0] * float64(s.Time-samples[i-1].Time)
		}
		fmt.Fprintf(&e.cpu, "container_cpu_usage_seconds_total%s %f %d\n", labels, seconds, s.Time)
		fmt.Fprintf(&e.memory, "container_memory_working_set_bytes%s %.0f %d\n", labels, scale*s.Usage[1], s.Time)
	}
}

func (e *exposition) owners(pod, replicaSet, deployment string, samples []trace.Sample) {
	for _, s := range samples {
		fmt.Fprintf(&e.pods, "kube_pod_owner{namespace=\"default\",pod=%q,owner_kind=\"ReplicaSet\",owner_name=%q} 1 %d\n", pod, replicaSet, s.Time)
		fmt.Fprintf(&e.replicaSets, "kube_replicaset_owner{namespace=\"default\",replicaset=%q,owner_kind=\"Deployment\",owner_name=%q} 1 %d\n", replicaSet, deployment, s.Time)
	}
}

func (r *rig) prometheus(e *exposition) string {
	r.Helper()
	p, err := peer.StartPrometheus(r.Context(), r.dir, e.cpu.String()+e.memory.String()+e.pods.String()+e.replicaSets.String())
	r.must(err)
	r.Cleanup(p.Kill)
	return p.URL
}

func deployment(name string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: app, image: app, resources: {requests: {cpu: 8, memory: 4Gi}}}]}
`, name)
}

func recommendation(name, algorithm string) string {
	return fmt.Sprintf(`---
apiVersion: keelson.dev/v1alpha1
kind: ResourceRecommend
metadata: {name: %s}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s}
  resourcePolicy:
    algorithmPolicy: {%s}
    containerPolicies:
      - containerName: "*"
        controlledResourcesPolicies: [{resourceName: cpu, minAllowed: 0.5, maxAllowed: 6}, {resourceName: memory, minAllowed: 100Mi}]
`, name, algorithm)
}

func podOf(deployment string) string {
	return fmt.Sprintf("---\nkind: Pod\nmetadata: {name: %s-a, ownerReferences: [{kind: ReplicaSet, name: %[1]s-1}]}\n"+
		"---\nkind: ReplicaSet\nmetadata: {name: %[1]s-1, ownerReferences: [{kind: Deployment, name: %[1]s}]}\n", deployment)
}
