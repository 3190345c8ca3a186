package recommender_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/host/hosttest"
	"keelson.dev/keelson/libs/usage"
	"keelson.dev/keelson/services/recommender"
)

// scripted answers range queries with constants. What the queries mean is tested against the real Prometheus.
type scripted struct {
	t  *testing.T
	mu sync.Mutex
	// failAfter is the Unix time after which memory is not answered, if it is set.
	failAfter float64
	noCPU     bool
	// longest is the most seconds that are answered for at once, if it is set.
	longest float64
	// memoryFrom counts the answered queries of memory by their start.
	memoryFrom map[float64]int
	queries    int
}

func newScripted(t *testing.T) (*scripted, func(*recommender.Config)) {
	s := &scripted{t: t, memoryFrom: map[float64]int{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return s, func(c *recommender.Config) { c.Prometheus.URL = server.URL }
}

func (s *scripted) with(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *scripted) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queries++
	query := r.PostFormValue("query")
	start, _ := strconv.ParseFloat(r.PostFormValue("start"), 64)
	end, _ := strconv.ParseFloat(r.PostFormValue("end"), 64)
	if len(query) > 2500 || end-start > day.Seconds() || !strings.Contains(query, `{namespace="default",`) {
		s.t.Errorf("an unbounded query over %gs: %s", end-start, query)
	}
	var result []string
	usage := func(value int) {
		result = append(result, fmt.Sprintf(`{"metric":{"pod":"web-1-a","container":"app"},"values":[[%.0f,"NaN"],[%.0f,"%d"]]}`, start, end, value))
	}
	switch {
	case s.longest > 0 && end-start > s.longest:
		w.WriteHeader(http.StatusUnprocessableEntity)
		fmt.Fprint(w, `{"status":"error","errorType":"execution","error":"too many samples"}`)
		return
	case strings.Contains(query, "kube_pod_owner"):
		for i := range 150 {
			result = append(result, fmt.Sprintf(`{"metric":{"pod":"web-1-past-%d"},"values":[]}`, i))
		}
	case !strings.Contains(query, "web-1-a"):
	case strings.Contains(query, "memory") && s.failAfter > 0 && end > s.failAfter:
		http.Error(w, "overloaded", http.StatusServiceUnavailable)
		return
	case strings.Contains(query, "memory"):
		s.memoryFrom[start]++
		usage(1000 * mib)
	case !s.noCPU:
		usage(1)
	}
	fmt.Fprintf(w, `{"status":"success","data":{"resultType":"matrix","result":[%s]}}`, strings.Join(result, ","))
}

func TestNothingIsAdvisedUntilHistoryIsLoadedAndTheLoadResumes(t *testing.T) {
	prometheus, configure := newScripted(t)
	prometheus.failAfter = float64(time.Now().Add(-3 * day).Unix())
	r := newRig(t, configure)
	r.report(steady("web-1-a", "app", 2*day, 0.125, 300))
	r.apply(deployment("web", app), recommend("Deployment", "", all))
	r.contains(stages(r.await("DataProcessRegisterFailed", "")), "[Validated=True][Initialized=FalseDataProcessRegisterFailed].")
	r.replica.Stop()
	prometheus.with(func() { prometheus.failAfter = 0 })
	r.Start(recommender.New(&r.cfg))
	r.ready("app 138m 1080Mi")
	prometheus.with(func() {
		// One piece may have been under way at the stop.
		total := 0
		for _, n := range prometheus.memoryFrom {
			total += n
		}
		if total < 15 || total > 17 {
			t.Errorf("two weeks were read in %d pieces: %v", total, prometheus.memoryFrom)
		}
	})
}

func TestAPieceThatIsTooMuchIsHalved(t *testing.T) {
	prometheus, configure := newScripted(t)
	prometheus.longest = (7 * time.Hour).Seconds()
	r := newRig(t, configure)
	r.apply(deployment("web", app), recommend("Deployment", "", all))
	r.ready("app 1100m 1080Mi")
}

func TestAnEmptyAnswerNamesItsQuery(t *testing.T) {
	prometheus, configure := newScripted(t)
	prometheus.noCPU = true
	r := newRig(t, configure)
	r.apply(deployment("web", app), recommend("Deployment", "", all))
	c := api.ConditionOf(r.await("RecommendationNotReady", "app 1080Mi"), "PrometheusRead")
	r.contains(c.GetReason(), "EmptyAnswer")
	r.contains(c.GetMessage(), "irate(container_cpu_usage_seconds_total{")
}

func TestAnotherClustersPrometheusIsNotAsked(t *testing.T) {
	prometheus, configure := newScripted(t)
	r := newRig(t, configure, func(c *recommender.Config) { c.Prometheus.Cluster = "east" })
	r.apply(deployment("web", app), recommend("Deployment", "", all))
	r.awaitMessage("Ready", "--prometheus-cluster names another cluster")
	prometheus.with(func() {
		if prometheus.queries > 0 {
			t.Errorf("%d queries were made", prometheus.queries)
		}
	})
}

func TestAKillWithoutALimitGoesByThePeakInPrometheus(t *testing.T) {
	_, configure := newScripted(t)
	r := newRig(t, configure)
	r.apply(deployment("web", "{name: app}"))
	r.report([]usage.Sample{{Pod: "web-1-a", Container: "app", OOMKilled: true}})
	r.apply(recommend("Deployment", "", all))
	r.contains(targets(containers(hosttest.Await(r.System, web, func(obj *v1alpha1.ResourceRecommend) bool { return api.IsReady(obj) }))), "app 1100m 1200Mi")
}
