package advice

import (
	"fmt"
	"math"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/sizing"
	"keelson.dev/keelson/libs/sizing/policy"
	"keelson.dev/keelson/services/recommender/internal/history"
	"keelson.dev/keelson/services/recommender/internal/inbox"
	"keelson.dev/keelson/services/recommender/internal/workload"
)

var now = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func TestAdviceKeepsItsBoundsAndIsTheSameWhenRepeated(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := rapid.SampledFrom(sizing.Resources[:]).Draw(t, "resource")
		amount := func(name string) float64 { return float64(rapid.IntRange(1, 5000).Draw(t, name)) * r.RoundUp(0) }
		maybe := func(name string, otherwise float64) float64 {
			if rapid.Bool().Draw(t, "has "+name) {
				return amount(name)
			}
			return otherwise
		}
		rule := policy.Rule{Resource: r, Min: maybe("min", 0), Buffer: rapid.IntRange(0, 100).Draw(t, "buffer"), Requests: true, Limits: true}
		rule.HasMin, rule.Max = rule.Min > 0, rule.Min+maybe("room", math.Inf(1))
		c := workload.Container{Name: "app", KilledAt: rapid.SampledFrom([]int64{0, now.Unix()}).Draw(t, "killed")}
		c.Requests[r], c.Limits[r] = maybe("request", 0), maybe("limit", 0)
		pod := workload.Pod{Name: "p", Containers: []workload.Container{c}, Live: true}
		s, err := NewSubject(workload.Workload{Exists: true, Containers: pod.Containers, Pods: []workload.Pod{pod}}, policy.Policy{
			Estimator:  sizing.Estimator{Algorithm: rapid.SampledFrom(sizing.Algorithms).Draw(t, "algorithm")},
			Containers: map[string][]policy.Rule{"*": {rule}},
		})
		if err != nil {
			t.Fatal(err)
		}
		var rec history.Record
		for ago := range rapid.Int64Range(1, 30).Draw(t, "hours") {
			rec.Of("app").Add(r, now.Unix()-3600*ago, amount("usage"))
		}
		advise := func() *v1alpha1.RecommendResources {
			s.Absorb(&rec, pod, []inbox.Container{})
			advice, _ := s.Advise(&rec, true, now)
			return advice
		}
		advice := advise()
		got := advice.GetContainerRecommendations()[0]
		request, _ := v1alpha1.ParseQuantity(got.GetRequests().GetTarget()[r.String()])
		limit, _ := v1alpha1.ParseQuantity(got.GetLimits().GetTarget()[r.String()])
		if request <= 0 || request < rule.Min-1e-9 || limit < request || limit > rule.Max+1e-9 {
			t.Fatalf("%+v gave %v", rule, got)
		}
		if again := advise(); !proto.Equal(advice, again) {
			t.Fatalf("%v became %v", advice, again)
		}
	})
}

func TestAHugeStatefulSetStaysWithinItsRecord(t *testing.T) {
	w := workload.Workload{Ref: workload.Ref{Kind: "StatefulSet"}, Exists: true, Containers: []workload.Container{{Name: "app"}}}
	for i := range MaxSeries + 10 {
		w.Pods = append(w.Pods, workload.Pod{Name: fmt.Sprint("db-", i), Live: true})
	}
	s, err := NewSubject(w, policy.Policy{Containers: map[string][]policy.Rule{"*": {{}}}})
	if err != nil {
		t.Fatal(err)
	}
	var rec history.Record
	if len(s.Own) != MaxSeries-1 || s.LeftOut != 11 || len(s.SeriesOf(&rec, "db-505", "app")) != 1 || len(s.SeriesOf(&rec, "db-5", "app")) != 2 {
		t.Errorf("%d pods have their own advice, and %d are left out", len(s.Own), s.LeftOut)
	}
}

// memoryAdvice returns a function that absorbs the usage of a pod with a limit, and gives its memory request.
func memoryAdvice(t *testing.T, rec *history.Record) func(limit float64, usage inbox.Container, at time.Time) string {
	return func(limit float64, usage inbox.Container, at time.Time) string {
		pod := workload.Pod{Name: "p", Containers: []workload.Container{{Name: "app", Limits: workload.Amounts{sizing.Memory: limit * sizing.MiB}}}, Live: true}
		s, err := NewSubject(workload.Workload{Exists: true, Containers: pod.Containers, Pods: []workload.Pod{pod}}, policy.Policy{
			MinHistory: day, Containers: map[string][]policy.Rule{"*": {{Resource: sizing.Memory, Max: math.Inf(1), Requests: true}}},
		})
		if err != nil {
			t.Fatal(err)
		}
		s.Absorb(rec, pod, []inbox.Container{usage})
		advice, _ := s.Advise(rec, true, at)
		return advice.GetContainerRecommendations()[0].GetRequests().GetTarget()["memory"]
	}
}

func TestKillsThatAreSeenAgainAfterAResizeRaiseNothing(t *testing.T) {
	early, late := inbox.Kill{At: now.Unix() - 600}, inbox.Kill{At: now.Unix()}
	for _, kills := range [][]inbox.Kill{{early, late}, {late, early}} {
		advise := memoryAdvice(t, &history.Record{})
		for _, limit := range []float64{1000, 1200} {
			if got := advise(limit, inbox.Container{Name: "app", Kills: kills}, now); got != "1200Mi" {
				t.Errorf("%v with a limit of %gMi: %s, want 1200Mi", kills, limit, got)
			}
		}
		between := inbox.Kill{At: now.Unix() - 300, Memory: 2000 * sizing.MiB}
		if got := advise(1200, inbox.Container{Name: "app", Kills: []inbox.Kill{between}}, now); got != "2400Mi" {
			t.Errorf("a late kill that says what it used: %s, want 2400Mi", got)
		}
	}
}

func TestTheFirstSamplesAfterALongPauseOnlyRaiseAdvice(t *testing.T) {
	for _, pause := range []time.Duration{9 * day, 30 * day} {
		var rec history.Record
		advise := memoryAdvice(t, &rec)
		for _, c := range []struct {
			after, span time.Duration
			mebibytes   float64
			want        string
		}{{0, 2 * day, 1000, "1000Mi"}, {pause, 0, 300, "1000Mi"}, {pause + day, day, 500, "500Mi"}, {2 * pause, 0, 2000, "2000Mi"}} {
			at := now.Add(c.after)
			for ago := time.Duration(0); ago <= c.span; ago += time.Hour {
				rec.Of("app").Add(sizing.Memory, at.Add(-ago).Unix(), c.mebibytes*sizing.MiB)
			}
			if got := advise(0, inbox.Container{}, at); got != c.want {
				t.Errorf("after %s, with a pause of %s: %s, want %s", c.after, pause, got, c.want)
			}
		}
	}
}
