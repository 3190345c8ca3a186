package prom

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"keelson.dev/keelson/services/recommender/internal/history"
)

func TestAFifthQueryWaitsForItsTurn(t *testing.T) {
	const atOnce = 4
	arrived, release := make(chan struct{}, atOnce+1), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		arrived <- struct{}{}
		<-release
		fmt.Fprint(w, `{"status":"success","data":{"resultType":"matrix","result":[]}}`)
	}))
	defer server.Close()
	c, err := New(Config{URL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	for range atOnce {
		running.Go(func() {
			if _, err := c.query(t.Context(), "up", 0, step); err != nil {
				t.Error(err)
			}
		})
		<-arrived
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := c.query(ctx, "up", 0, step); !errors.Is(err, context.DeadlineExceeded) || len(arrived) > 0 {
		t.Errorf("it ended with %v, and %d more reached Prometheus", err, len(arrived))
	}
	close(release)
	running.Wait()
}

func TestAPartialAnswerDoesNotMoveTheCursor(t *testing.T) {
	for warning, whole := range map[string]bool{"remote_read: connection refused": false, "PromQL info: metric might not be a counter": true} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"status":"success","warnings":[%q],"data":{"resultType":"matrix","result":[]}}`, warning)
		}))
		defer server.Close()
		c, err := New(Config{URL: server.URL})
		if err != nil {
			t.Fatal(err)
		}
		var cur history.Cursor
		err = c.Read(t.Context(), &cur, Target{Pods: []string{"p"}, Containers: []string{"app"}}, time.Now(), nil)
		if (err == nil) != whole || cur.Loaded != whole || (cur.Through > 0) != whole {
			t.Errorf("%s: %v, with the cursor at %d", warning, err, cur.Through)
		}
	}
}
