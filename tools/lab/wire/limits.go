package wire

import (
	"slices"
	"time"
)

// Limit allows each token so many calls in any window of a length.
type Limit struct {
	Calls  int
	Window time.Duration
}

// Usage is where a token stands against one limit, with the present call counted.
type Usage struct {
	Limit
	Remaining int
	// Reset is when the oldest call leaves the window.
	Reset time.Time
	// Exceeded says that this limit refused the call.
	Exceeded bool
}

// SetLimits replaces the rate limits and forgets earlier calls. None switches limiting off.
func (f *Front) SetLimits(limits ...Limit) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.limiter = limiter{limits: limits, admitted: map[string][]time.Time{}}
}

type limiter struct {
	limits   []Limit
	admitted map[string][]time.Time
}

// admit counts a call unless a limit refuses it.
func (l *limiter) admit(token string, now time.Time) (usage []Usage, ok bool) {
	if len(l.limits) == 0 {
		return nil, true
	}
	times := l.admitted[token]
	expired := len(times)
	for _, limit := range l.limits {
		first, _ := slices.BinarySearchFunc(times, now.Add(1-limit.Window), time.Time.Compare)
		u := Usage{Limit: limit, Remaining: limit.Calls - len(times[first:]), Reset: now.Add(limit.Window)}
		if first < len(times) {
			u.Reset = times[first].Add(limit.Window)
		}
		u.Exceeded = u.Remaining <= 0
		usage, expired = append(usage, u), min(expired, first)
	}
	if slices.ContainsFunc(usage, func(u Usage) bool { return u.Exceeded }) {
		return usage, false
	}
	for i := range usage {
		usage[i].Remaining--
	}
	l.admitted[token] = append(times[expired:], now)
	return usage, true
}
