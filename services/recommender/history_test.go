package recommender_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/host/hosttest"
	"keelson.dev/keelson/libs/sizing"
	"keelson.dev/keelson/libs/usage"
	"keelson.dev/keelson/services/recommender"
	"keelson.dev/keelson/services/recommender/internal/history"
)

func TestATakeoverGivesTheSameAdviceFromTheBucketAlone(t *testing.T) {
	r := newRig(t)
	r.apply(deployment("web", app), recommend("Deployment", "", all))
	r.report(steady("web-1-a", "app", 2*day, 1, 1000))
	r.ready("app 1100m 1080Mi")
	r.report(steady("web-1-a", "app", 0, 1, 1500))
	before := r.ready("app 1100m 1620Mi")
	r.replica.Stop()
	r.dropUsage()
	r.Start(recommender.New(&r.cfg))

	// Another estimator cannot go by the held estimates, so the peak of the open hour must have been stored.
	r.apply(recommend("Deployment", "extensions: {cpuPercentile: 95.0001}", `{containerName: app, controlledResourcesPolicies: [{resourceName: memory}]}`))
	r.ready("app 1620Mi")
	r.apply(recommend("Deployment", "", all))
	after := r.ready("app 1100m 1620Mi")
	if !proto.Equal(before.GetStatus().GetRecommendResources(), after.GetStatus().GetRecommendResources()) {
		t.Errorf("before: %v\nafter: %v", before.GetStatus(), after.GetStatus())
	}
	if since := func(obj api.Object) time.Time {
		return api.ConditionOf(obj, "Validated").GetLastTransitionTime().AsTime()
	}; !since(before).Equal(since(after)) {
		t.Error("the time of a condition that did not change has moved")
	}
}

func TestAdviceAndHistoryOutlastTheTargetButNotTheObject(t *testing.T) {
	r := newRig(t)
	r.apply(deployment("web", app), recommend("Deployment", "", all))
	r.report(steady("web-1-a", "app", 2*day, 1, 1000))
	r.ready("app 1100m 1080Mi")
	r.Remove(web.Sibling("deployment", "web"), web.Sibling("replicaset", "web-1"), web.Sibling("pod", "web-1-a"))
	r.await("WorkloadNotFound", "app 1100m 1080Mi")
	r.replica.Stop()
	r.dropUsage()
	r.Start(recommender.New(&r.cfg))
	r.apply(workload("Deployment", "web", "", app))
	r.ready("app 1100m 1080Mi")

	r.Remove(web)
	if e, err := r.Conn.Last(bustest.Context(t), bus.History, ">"); err != nil || !e.Gone() {
		t.Errorf("the history is still there: %v", err)
	}
}

func TestAnOldOwnerCannotOverwriteHistory(t *testing.T) {
	r, ctx := newRig(t), bustest.Context(t)
	held := func(context.Context) error { return nil }
	old, err := history.Load(ctx, r.Conn, web)
	r.must(err)
	successor, err := history.Load(ctx, r.Conn, web)
	r.must(err)
	lost := errors.New("lost")
	if err := old.Save(ctx, r.Conn, func(context.Context) error { return lost }); !errors.Is(err, lost) {
		t.Errorf("a save without the shard: %v", err)
	}
	r.must(successor.Save(ctx, r.Conn, held))
	if err := old.Save(ctx, r.Conn, held); !errors.Is(err, bus.ErrConflict) {
		t.Errorf("a save after the successor's: %v", err)
	}
	newer := bus.NewMsg(bus.HistorySpace.Subject(web), nil)
	newer.Header.Set(bus.FormatHeader, fmt.Sprint(bus.Format+1))
	_, err = r.Conn.Append(ctx, newer)
	r.must(err)
	if _, err := history.Load(ctx, r.Conn, web); !errors.As(err, new(*bus.NewerFormatError)) {
		t.Errorf("a history of a newer format: %v", err)
	}
}

func TestWhatIsMissingIsSaidAndNeverAdvisedAsZero(t *testing.T) {
	r := newRig(t)
	r.apply(deployment("web", app+", {name: side}"), recommend("Deployment", "", all))
	r.contains(stages(r.awaitMessage("Ready", "cpu of app: there are no samples")), "[Initialized=True][RecommendationProvided=FalseRecommendationNotReady].")
	_, err := r.Conn.Append(bustest.Context(t), bus.NewMsg(usage.Subject("default", "default"), []byte(`{"samples":[{"pod":"Web"}]}`)))
	r.must(err)
	r.awaitMessage("Ready", "was refused: samples[0]: pod")
	r.report(steady("web-1-a", "app", 3*time.Hour, 1, 1000))
	if obj := r.awaitMessage("Ready", "cpu of app: there is too little history: 3 of 24 hours"); containers(obj) != nil {
		t.Errorf("advice from three hours: %v", containers(obj))
	}
	r.apply(recommend("Deployment", "extensions: {minHistoryHours: 2}", all))
	r.await("RecommendationNotReady", "app 1100m 1080Mi")
	r.report(steady("web-1-a", "side", 4*day, 1, 500)[:200])
	r.awaitMessage("Ready", "cpu of side: there are no samples since")
	r.report(steady("web-1-a", "side", 0, 1, 500))
	r.ready("app 1100m 1080Mi; side 1100m 540Mi")
}

func TestAKillRaisesMemoryAtOnceAndOnce(t *testing.T) {
	r := newRig(t)
	now := time.Now()
	killed := func(name, limit string, ago time.Duration) string {
		return pod(name, "ReplicaSet/web-1", "{name: app, resources: {limits: {memory: "+limit+"}}}") +
			"\nstatus: {containerStatuses: [{name: app, lastState: {terminated: {reason: OOMKilled, finishedAt: '" + now.Add(-ago).Format(time.RFC3339) + "'}}}]}"
	}
	r.apply(deployment("web", app), recommend("Deployment", "", all))
	r.apply(killed("web-1-a", "1000Mi", time.Minute))
	r.await("RecommendationNotReady", "app 1200Mi")

	r.apply(killed("web-1-a", "1200Mi", time.Minute), killed("smaller", "200Mi", 0), killed("forgotten", "9Gi", 8*day))
	obj := hosttest.Await(r.System, web, func(obj *v1alpha1.ResourceRecommend) bool { return obj.GetStatus().GetPods() == 3 })
	r.contains(targets(containers(obj)), "app 1200Mi")

	r.report(steady("web-1-a", "app", 2*day, 1, 500), []usage.Sample{{Pod: "web-1-a", Container: "app", OOMKilled: true, Time: now.Add(-3 * day), MemoryBytes: new(2000.0 * mib)}})
	r.ready("app 1100m 2400Mi")

	r.apply(recommend("Deployment", "", "{containerName: app, controlledResourcesPolicies: [{resourceName: memory, maxAllowed: 1200Mi}]}"), killed("web-1-a", "1200Mi", 0))
	requests := containers(r.ready("app 1200Mi"))[0].GetRequests()
	r.contains(requests.GetUncappedTarget()["memory"]+" "+requests.GetReasons()["memory"], "2400Mi held down by maxAllowed from 2400Mi: web-1-a was killed")
}

func TestTheCPUOfAStartIsKeptApart(t *testing.T) {
	r := newRig(t)
	samples := steady("web-1-a", "app", 2*day, 0.5, 1000)
	for i := 0; i < len(samples); i += 4 {
		samples[i].CPUCores, samples[i].StartedAt = new(4.0), samples[i].Time.Add(-time.Minute)
	}
	r.report(samples)
	policy := `{containerName: app, controlledResourcesPolicies: [{resourceName: cpu, controlledValues: RequestsAndLimits}]}`
	r.apply(deployment("web", "{name: app}"), recommend("Deployment", "", policy))
	r.contains(containers(r.ready("app 550m limits 5000m"))[0].GetRequests().GetReasons()["cpu"], "a start takes up to 4000m")
	r.apply(workload("Job", "web", "", "{name: app}"), pod("web-1-a", "Job/web", "{name: app}"), recommend("Job", "", policy))
	r.ready("app 4400m limits 5000m")
}

func TestUsageIsStillRecordedWhileTheSpecIsAtFault(t *testing.T) {
	r := newRig(t)
	r.apply(deployment("web", app), recommend("Deployment", "", all))
	r.report(steady("web-1-a", "app", 2*day, 1, 1000))
	r.ready("app 1100m 1080Mi")
	for i, c := range [][2]string{{recommend("Deployment", "algorithm: magic", all), "AlgorithmUnsupported"}, {recommend("DaemonSet", "", all), "WorkloadNotFound"}} {
		r.apply(c[0])
		hosttest.Await(r.System, web, func(obj *v1alpha1.ResourceRecommend) bool { return api.ConditionOf(obj, api.Ready).GetReason() == c[1] })
		peak := float64(1500 + 500*i)
		r.report(steady("web-1-a", "app", 0, 1, peak))
		for ctx := bustest.Context(t); ; bus.Sleep(ctx, 20*time.Millisecond) {
			stored, err := history.Load(ctx, r.Conn, web)
			r.must(err)
			if stored.Of("app").Usage.Peak(sizing.Memory) == peak*mib {
				break
			}
		}
	}
	r.replica.Stop()
	r.dropUsage()
	r.Start(recommender.New(&r.cfg))
	r.apply(recommend("Deployment", "", all))
	r.ready("app 1100m 2160Mi")
}
