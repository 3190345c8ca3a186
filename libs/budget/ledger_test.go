package budget

import (
	"net/http"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestNoWindowEverHasMoreCallsThanItsLimit(t *testing.T) {
	limits := []Limit{{10, time.Minute}, {25, time.Hour}}
	rapid.Check(t, func(t *rapid.T) {
		var l ledger
		var calls []time.Time
		now := time.Unix(1_800_000_000, 0)
		for range 150 {
			now = now.Add(time.Duration(rapid.IntRange(0, 8000).Draw(t, "pause")) * time.Millisecond)
			urgent := rapid.Bool().Draw(t, "urgent")
			if wait := l.spend(limits, urgent, now); wait > 0 {
				if now = now.Add(wait); l.spend(limits, urgent, now) > 0 {
					t.Fatalf("there is still no room after the %s that were asked for", wait)
				}
			}
			calls = append(calls, now)
			for _, limit := range limits {
				if n := len(calls); n > limit.Calls && now.Sub(calls[n-1-limit.Calls]) <= limit.Per {
					t.Fatalf("more than %d calls in %s", limit.Calls, limit.Per)
				}
			}
		}
	})
}

func TestA429SaysHowLongToWait(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	for want, h := range map[time.Duration]http.Header{
		7 * time.Second:  {"Retry-After": {"7"}, "Ratelimit-Reset": {"1800003000"}},
		9 * time.Second:  {"Retry-After": {now.Add(9 * time.Second).UTC().Format(http.TimeFormat)}},
		20 * time.Second: {"Ratelimit-Reset": {"1800000020"}},
		time.Minute:      {"Ratelimit-Reset": {"1800003000"}},
		maxBlock:         {"Retry-After": {"1e300"}},
		defaultBlock:     {"Retry-After": {"soon"}},
	} {
		if got := blockOf(h, now); got != want {
			t.Errorf("%v gave %s, want %s", h, got, want)
		}
	}
}
