package kube

import (
	"context"
	"sync"
	"time"

	"keelson.dev/keelson/libs/bus"
)

// A rush is a run of status and finalizer writes with no pause as long as lull. Others give way to
// it for its first rushLimit only, so that steady load does not keep them out.
const (
	lull      = 100 * time.Millisecond
	rushLimit = 2 * time.Second
)

// rush lets the writes that people wait for have the API server first.
type rush struct {
	mu          sync.Mutex
	began, last time.Time
}

// note is called before and after each write of a rush.
func (r *rush) note() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.last) >= lull {
		r.began = time.Now()
	}
	r.last = time.Now()
}

func (r *rush) giveWay(ctx context.Context) {
	for {
		r.mu.Lock()
		wait := min(lull-time.Since(r.last), rushLimit-time.Since(r.began))
		r.mu.Unlock()
		if wait <= 0 || !bus.Sleep(ctx, wait) {
			return
		}
	}
}

// GiveWay waits while statuses are being written. It is for Events and annotations.
func (c *Client) GiveWay(ctx context.Context) { c.rush.giveWay(ctx) }
