package kube

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/zap"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
)

var node = api.KindFor[*v1alpha1.Node]()

// server answers for the cluster "ours" until it is replaced.
type server struct {
	*Client
	replaced, fenced atomic.Bool
	requests         atomic.Int32
}

func newServer(t *testing.T, handle func(*server, http.ResponseWriter, *http.Request)) *server {
	s := &server{}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/kube-system") {
			s.requests.Add(1)
			handle(s, w, r)
		} else if s.replaced.Load() {
			fmt.Fprint(w, `{"metadata":{"uid":"another"}}`)
		} else {
			fmt.Fprint(w, `{"metadata":{"uid":"ours"}}`)
		}
	}))
	t.Cleanup(web.Close)
	file := filepath.Join(t.TempDir(), "kubeconfig")
	err := os.WriteFile(file, fmt.Appendf(nil, "current-context: c\ncontexts: [{name: c, context: {cluster: c}}]\nclusters: [{name: c, cluster: {server: %q}}]", web.URL), 0o600)
	if err == nil {
		s.Client, err = NewClient(file, func() error {
			if s.fenced.Load() {
				return errors.New("fenced")
			}
			return nil
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// cache returns a cache that already has the node "old".
func (s *server) cache() *Cache[string] {
	c := NewCache(Watched{Client: s.Client, Cluster: "c"}, node, "", func(_ api.Key, meta *Meta, _ []byte) (string, error) { return meta.Name, nil })
	c.Set(api.Key{Kind: node.Token, Cluster: "c", Name: "old"}, "old")
	return c
}

func names(c *Cache[string]) string {
	var all []string
	for _, key := range c.Keys() {
		all = append(all, c.Get(key))
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func TestACacheListsEveryPageAndThenGoesFromWatchToWatch(t *testing.T) {
	c := newServer(t, func(_ *server, w http.ResponseWriter, r *http.Request) {
		switch q := r.URL.Query(); {
		case q.Get("watch") == "true" && q.Get("resourceVersion") == "9":
			fmt.Fprintln(w, `{"type":"ADDED","object":{"metadata":{"name":"c"}}}`, `{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"11"}}}`)
		case q.Get("watch") == "true" && q.Get("resourceVersion") == "11":
			fmt.Fprintln(w, `{"type":"DELETED","object":{"metadata":{"name":"a"}}}`, `{"type":"ERROR","object":{"code":410,"message":"too old"}}`)
		case q.Get("continue") == "":
			fmt.Fprint(w, `{"metadata":{"resourceVersion":"9","continue":"more"},"items":[{"metadata":{"name":"a"}}]}`)
		default:
			fmt.Fprint(w, `{"metadata":{"resourceVersion":"9"},"items":[{"metadata":{"name":"b"}}]}`)
		}
	}).cache()
	if err := c.follow(t.Context(), "ours"); !refused(err, http.StatusGone) || names(c) != "b c" {
		t.Errorf("it has %q after %v", names(c), err)
	}
}

func TestNoAnswerButTheClustersOwnListEmptiesACache(t *testing.T) {
	const empty = `{"metadata":{"resourceVersion":"9"},"items":[]}`
	for name, c := range map[string]struct {
		before, during bool
		body           string
		requests       int32
	}{
		"replaced before the list": {before: true, body: empty},
		"replaced during the list": {during: true, body: empty, requests: 1},
		"not a list":               {body: `{}`, requests: 1},
		"cut short":                {body: empty[:len(empty)-2], requests: 1},
	} {
		s := newServer(t, func(s *server, w http.ResponseWriter, _ *http.Request) {
			s.replaced.Store(c.during)
			fmt.Fprint(w, c.body)
		})
		s.replaced.Store(c.before)
		cache := s.cache()
		if err := cache.follow(t.Context(), "ours"); names(cache) != "old" || cache.Up.Err() == nil || s.requests.Load() != c.requests {
			t.Errorf("%s: it has %q after %d requests and %v", name, names(cache), s.requests.Load(), err)
		}
	}
}

func TestAPatchIsFencedAndAConflictOutdatesWhatWasSeen(t *testing.T) {
	s := newServer(t, func(_ *server, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusConflict) })
	seen := &Meta{Name: "a", UID: "u", ResourceVersion: "1"}
	s.fenced.Store(true)
	if ok, err := s.SetFinalizers(t.Context(), node, seen, nil); ok || err == nil || s.requests.Load() != 0 || seen.Outdated() {
		t.Errorf("fenced: %t, %v", ok, err)
	}
	s.fenced.Store(false)
	if ok, err := s.SetFinalizers(t.Context(), node, seen, nil); ok || err != nil || !seen.Outdated() {
		t.Errorf("in conflict: %t, %v", ok, err)
	}
}

func TestEventsAreBoundedForEachObjectAndGoodNewsLeavesRoomForWarnings(t *testing.T) {
	r := NewRecorder(nil, zap.NewNop())
	// Without a refill, the counts do not depend on how long the test takes.
	r.budgets[false].SetLimit(1e-9)
	for range 1000 {
		r.Record(node, &Meta{UID: "flapping"}, Event{})
	}
	if len(r.reports) != eventsPerObject {
		t.Errorf("one object got %d Events", len(r.reports))
	}
	for i := range 1000 {
		r.Record(node, &Meta{UID: fmt.Sprint(i)}, Event{})
	}
	if r.Record(node, &Meta{UID: "failing"}, Event{Warning: true}); len(r.reports) != eventBurst+1 {
		t.Errorf("there are %d Events in all", len(r.reports))
	}
}
