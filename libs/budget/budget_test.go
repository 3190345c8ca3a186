package budget_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"keelson.dev/keelson/libs/budget"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/shard"
)

func TestReplicasShareOneBudget(t *testing.T) {
	servers := bustest.Start(t, 1)
	var seen atomic.Int32
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if seen.Add(1); r.URL.Path == "/throttled" {
			w.Header().Set("Retry-After", "600")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	defer provider.Close()
	replicas := func(id string, policy budget.Policy) (clients [2]*http.Client) {
		seen.Store(0)
		for i := range clients {
			clients[i] = &http.Client{Transport: budget.New(servers.Connect(), id, policy, http.DefaultTransport)}
		}
		return clients
	}
	call := func(ctx context.Context, c *http.Client, path string) error {
		req, _ := http.NewRequestWithContext(ctx, http.MethodGet, provider.URL+path, nil)
		resp, err := c.Do(req)
		if err == nil {
			resp.Body.Close()
		}
		return err
	}
	policy := budget.Policy{Limits: []budget.Limit{{Calls: 25, Per: time.Hour}}}

	clients := replicas("shared", policy)
	for i := range 30 {
		_ = call(t.Context(), clients[i%2], "/")
	}
	if seen.Load() != 20 {
		t.Errorf("%d ordinary calls went out, want four fifths of 25", seen.Load())
	}
	if err := call(budget.Urgent(t.Context()), clients[0], "/"); err != nil {
		t.Errorf("a failover found no room: %v", err)
	}

	clients = replicas("throttled", policy)
	for i, path := range []string{"/throttled", "/"} {
		spent, ok := errors.AsType[*budget.SpentError](call(budget.Urgent(t.Context()), clients[i], path))
		if !ok || spent.RetryAfter() < 9*time.Minute || seen.Load() != 1 {
			t.Errorf("replica %d got %+v, and the provider saw %d calls", i, spent, seen.Load())
		}
	}

	policy.IfAdvertised = true
	clients = replicas("stand-in", policy)
	for range 30 {
		if err := call(t.Context(), clients[0], "/"); err != nil {
			t.Fatalf("an endpoint that advertises no limit was held to one: %v", err)
		}
	}
}

func TestNoCallIsSentForALostShardEvenIfItsContextHasNotEnded(t *testing.T) {
	conn := bustest.Start(t, 1).Connect()
	provider := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the provider was called") }))
	defer provider.Close()
	member := shard.New(conn, shard.Config{Group: "g", Replica: "a", Shards: 1})
	ctx, leave := context.WithCancel(t.Context())
	left := make(chan error)
	go func() { left <- member.Run(ctx) }()
	var hold *shard.Hold
	bustest.Eventually(t, "the shard", func() bool { hold = member.Hold(0); return hold != nil })
	leave()
	if err := <-left; err != nil {
		t.Fatal(err)
	}

	req, _ := http.NewRequestWithContext(context.WithoutCancel(hold.Context), http.MethodPost, provider.URL, nil)
	resp, err := budget.New(conn, "id", budget.Policy{}, http.DefaultTransport).RoundTrip(req)
	if err == nil {
		resp.Body.Close()
	}
	if !errors.Is(err, shard.ErrLost) {
		t.Errorf("got %v", err)
	}
}
