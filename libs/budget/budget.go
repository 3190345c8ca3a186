// Package budget keeps all services and replicas that use one account within its rate limits.
//
// Calls are counted in NATS, in sliding windows. Ordinary calls may use four fifths of a limit, so
// that a failover finds room. A 429 stops all calls for as long as the provider says.
package budget

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/shard"
)

const (
	// A call waits this long for room. For longer it fails, and frees its worker.
	maxWait = time.Second
	// A 429 that names no time blocks for defaultBlock.
	defaultBlock = 10 * time.Second
	maxBlock     = time.Hour
	ledgerLife   = 2 * time.Hour
)

// Limit is a number of calls in any window of a length.
type Limit struct {
	Calls int
	Per   time.Duration
}

// Policy is the limits of one API.
type Policy struct {
	Limits []Limit
	// IfAdvertised applies the limits only while the server sends rate limit headers. It is for an
	// endpoint that stands in for the provider's own, and need not have its limits.
	IfAdvertised bool
}

type urgentKey struct{}

// Urgent marks the calls made with a context as part of a failover.
func Urgent(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, true) }

// IsUrgent reports whether a context is marked by Urgent.
func IsUrgent(ctx context.Context) bool { return ctx.Value(urgentKey{}) != nil }

// SpentError says that a call has to wait. It was not made, or the provider refused it unseen.
type SpentError struct {
	Wait time.Duration
	// Refused says that it was the provider who said so.
	Refused bool
}

// Error leaves the time out, so that a status does not change with every attempt.
func (e *SpentError) Error() string {
	if e.Refused {
		return "the provider's rate limit is reached (429); waiting as long as it asks"
	}
	return "the account's rate budget is spent; waiting for room"
}

// RetryAfter tells the reconcile runtime when to try again.
func (e *SpentError) RetryAfter() time.Duration { return e.Wait }

// Transport is an http.RoundTripper that spends one budget.
type Transport struct {
	conn    *bus.Conn
	subject string
	policy  Policy
	next    http.RoundTripper
	exempt  atomic.Bool

	// turn guards the ledger, as this process last read or wrote it.
	turn     chan struct{}
	data     []byte
	revision uint64
}

// New returns a transport for the budget with this ID, which must be one token of a subject.
func New(conn *bus.Conn, id string, policy Policy, next http.RoundTripper) *Transport {
	return &Transport{conn: conn, subject: bus.LivePrefix + "budget." + id, policy: policy, next: next, turn: make(chan struct{}, 1)}
}

// RoundTrip turns a 429 into a SpentError too, and sends nothing for a shard that has been lost.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	if err := cmp.Or(t.spend(ctx), shard.Check(ctx)); err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusTooManyRequests {
		if t.policy.IfAdvertised && resp.StatusCode < http.StatusBadRequest {
			t.exempt.Store(resp.Header.Get("Ratelimit-Limit") == "" && resp.Header.Get("Ratelimit") == "")
		}
		return resp, nil
	}
	resp.Body.Close()
	t.exempt.Store(false)
	wait := blockOf(resp.Header, time.Now())
	until := time.Now().Add(wait)
	// If this cannot be stored, the others find out by a 429 of their own.
	_ = t.update(ctx, func(l *ledger) bool {
		later := until.After(l.BlockedUntil)
		l.BlockedUntil = until
		return later
	})
	return nil, &SpentError{Wait: wait, Refused: true}
}

func (t *Transport) spend(ctx context.Context) error {
	for deadline := time.Now().Add(maxWait); !t.exempt.Load(); {
		var wait time.Duration
		var blocked bool
		err := t.update(ctx, func(l *ledger) bool {
			wait, blocked = l.spend(t.policy.Limits, IsUrgent(ctx), time.Now()), time.Now().Before(l.BlockedUntil)
			return wait <= 0
		})
		switch {
		case err != nil:
			return errors.Join(&SpentError{}, fmt.Errorf("counting the call: %w", err))
		case wait <= 0:
			return nil
		case time.Until(deadline) < wait || !bus.Sleep(ctx, wait):
			return &SpentError{Wait: wait, Refused: blocked}
		}
	}
	return nil
}

// update stores a change if the function says so. It needs no read unless somebody else has
// written: what others do can only make a wait longer.
func (t *Transport) update(ctx context.Context, change func(*ledger) bool) error {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for {
		var l ledger
		_ = json.Unmarshal(t.data, &l) // No ledger is an empty one.
		if !change(&l) {
			return nil
		}
		data, err := json.Marshal(l)
		if err != nil {
			return err
		}
		seq, err := t.conn.Swap(ctx, bus.Expire(bus.NewMsg(t.subject, data), ledgerLife), t.revision)
		if err == nil {
			t.data, t.revision = data, seq
		}
		if !errors.Is(err, bus.ErrConflict) {
			return err
		}
		e, err := t.conn.Last(ctx, bus.Live, t.subject)
		if err != nil {
			return err
		}
		// A ledger that was lost with its server is written again from memory.
		if t.revision = e.Seq; !e.Gone() {
			t.data = e.Data
		}
	}
}

// blockOf reads from a 429 how long to wait.
func blockOf(h http.Header, now time.Time) time.Duration {
	wait := defaultBlock
	if seconds, err := strconv.ParseFloat(h.Get("Retry-After"), 64); err == nil && seconds >= 0 {
		wait = time.Duration(min(seconds, maxBlock.Seconds()) * float64(time.Second))
	} else if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		wait = at.Sub(now)
	} else if reset, err := strconv.ParseInt(h.Get("Ratelimit-Reset"), 10, 64); err == nil {
		// To Hetzner this is when the whole allowance is back, long after calls may go on.
		wait = min(time.Unix(reset, 0).Sub(now), time.Minute)
	}
	return min(max(wait, 100*time.Millisecond), maxBlock)
}
