package wire_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"keelson.dev/keelson/tools/lab/wire"
)

func counter() (*wire.Front, *atomic.Int32) {
	var applied atomic.Int32
	return wire.New(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { applied.Add(1) }), wire.Dialect{
		Error: func(w http.ResponseWriter, status int, _, message string) { http.Error(w, message, status) },
	}), &applied
}

// post returns the status, or 0 for no reply.
func post(client *http.Client, url, token string) int {
	r, _ := http.NewRequest(http.MethodPost, url, strings.NewReader("{}"))
	r.Header.Set("Authorization", "Bearer "+token)
	response, err := client.Do(r)
	if err != nil {
		return 0
	}
	response.Body.Close()
	return response.StatusCode
}

func TestFaultsFailOrLoseRepliesAndTheLogSaysWhatWasApplied(t *testing.T) {
	front, applied := counter()
	server := httptest.NewServer(front)
	defer server.Close()
	things := wire.Route(http.MethodPost, "/things/*")
	front.Inject(wire.Fault{Match: wire.Under("/other"), Status: 403})
	front.Inject(wire.Fault{Match: things, Times: 1, Status: 500})
	front.Inject(wire.Fault{Match: things, Times: 1, Status: 502, Apply: true})
	front.Inject(wire.Fault{Match: things, Times: 1, Apply: true})
	for i, want := range []int{500, 502, 0, 200} {
		got := post(server.Client(), server.URL+"/things/1", "key")
		if c := front.Calls(things)[i]; got != want || c.Status != want || c.Applied != (i > 0) || c.Token != "key" {
			t.Errorf("call %d got %d and was logged as %#v, want status %d", i, got, c, want)
		}
	}
	if applied.Load() != 3 {
		t.Errorf("%d calls were applied, want 3", applied.Load())
	}
}

func TestLimitsSlideAndAreKeptForEachToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		front, _ := counter()
		front.SetLimits(wire.Limit{Calls: 3, Window: time.Hour}, wire.Limit{Calls: 2, Window: time.Minute})
		var got []int
		for _, step := range []struct {
			wait  time.Duration
			token string
		}{{0, "a"}, {30 * time.Second, "a"}, {0, "a"}, {0, "b"}, {30 * time.Second, "a"}, {time.Minute, "a"}, {58 * time.Minute, "a"}} {
			time.Sleep(step.wait)
			got = append(got, post(&http.Client{Transport: front}, "http://cloud.invalid/", step.token))
		}
		if want := []int{200, 200, 429, 200, 200, 429, 200}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
