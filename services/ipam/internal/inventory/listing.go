package inventory

import (
	"context"
	"time"

	"keelson.dev/keelson/services/ipam/internal/cloud"
)

// listing is how the listings of one sort, with marks or without, have gone.
type listing struct {
	// began is the start of the last one that succeeded.
	began time.Time
	// After a failure all pools get the same error until retry, and do not each try for themselves.
	err   error
	pause time.Duration
	retry time.Time
}

const (
	firstPause, longestPause = 100 * time.Millisecond, 30 * time.Second
	listingTimeout           = 2 * time.Minute
)

func (l *listing) covers(since time.Time) bool { return !l.began.IsZero() && !l.began.Before(since) }

func (inv *Inventory) listing(marks bool) *listing {
	if marks {
		return &inv.full
	}
	return &inv.plain
}

// Covers reports whether the inventory has a listing that began no earlier than since.
func (inv *Inventory) Covers(since time.Time, marks bool) bool {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return inv.listing(marks).covers(since)
}

// Marked returns when the last listing with marks began.
func (inv *Inventory) Marked() time.Time {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return inv.full.began
}

// Pages returns how many calls a listing takes.
func (inv *Inventory) Pages() int {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return inv.pages
}

// Ensure returns when Covers is true. Those who wait together share one listing.
func (inv *Inventory) Ensure(ctx context.Context, since time.Time, marks bool) error {
	if inv.Covers(since, marks) {
		return nil
	}
	select {
	case inv.turn <- struct{}{}:
		defer func() { <-inv.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	inv.mu.Lock()
	last := *inv.listing(marks)
	inv.mu.Unlock()
	began := time.Now()
	switch {
	case last.covers(since):
		return nil
	case began.Before(last.retry):
		return last.err
	}
	addresses, err := inv.list(ctx, marks)

	inv.mu.Lock()
	defer inv.mu.Unlock()
	switch l := inv.listing(marks); {
	case err == nil:
		inv.merge(addresses, began, marks)
		if *l, inv.plain = (listing{began: began}), (listing{began: began}); !inv.marksCost() {
			inv.full = inv.plain
		}
	case ctx.Err() == nil && cloud.KindOf(err) != cloud.Throttled:
		// The caller's end is no failure of the account, and the budget knows its own pause.
		l.err, l.pause = err, min(max(2*l.pause, firstPause), longestPause)
		l.retry = time.Now().Add(l.pause)
	}
	return err
}

// list asks twice before it believes that an attached address has gone from a listing of several pages, as
// one that is released between two pages makes another slip from the second to the first.
func (inv *Inventory) list(ctx context.Context, marks bool) ([]cloud.Address, error) {
	addresses, err := inv.Provider.List(ctx, marks)
	if size := inv.Rules.PageSize; err != nil || size == 0 || len(addresses) < size {
		return addresses, err
	}
	listed := ipsOf(addresses)
	if len(inv.Select(func(a cloud.Address) bool { return !listed[a.IP] && a.Machine != "" })) == 0 {
		return addresses, nil
	}
	return inv.Provider.List(ctx, marks)
}

func ipsOf(addresses []cloud.Address) map[string]bool {
	ips := make(map[string]bool, len(addresses))
	for _, a := range addresses {
		ips[a.IP] = true
	}
	return ips
}

func (inv *Inventory) marksCost() bool {
	_, apart := inv.Provider.(cloud.Marker)
	return apart
}

// Poll starts a listing in the background if one is due, so that no failover waits for it. It
// returns when to look at the inventory again, and an error if listings have failed for a whole period.
func (inv *Inventory) Poll() (next time.Time, err error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	now := time.Now()
	period := inv.period()
	if next = inv.plain.began.Add(period); now.After(next.Add(period)) {
		err = inv.plain.err
	}
	if next.Before(inv.plain.retry) {
		next = inv.plain.retry
	}
	if next.Before(inv.excused) {
		next = inv.excused
	}
	if now.Before(next) {
		return next, err
	}
	if inv.polling.IsZero() {
		inv.polling = now
		go inv.poll(now)
	}
	return now.Add(max(inv.interval/200, now.Sub(inv.polling)/2)), err
}

func (inv *Inventory) failing() bool {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return inv.plain.err != nil
}

// period is longer for an account of more than two pages, so that it costs no more calls an hour.
func (inv *Inventory) period() time.Duration {
	return inv.interval * time.Duration(max(inv.pages, 2)) / 2
}

// poll is for all pools of the account, so it has no one run's context, nor its shard.
func (inv *Inventory) poll(since time.Time) {
	ctx, cancel := context.WithTimeout(context.Background(), listingTimeout)
	defer cancel()
	var err error
	// After a failure only a listing of its own shows that this replica reaches the provider again.
	if inv.failing() || !inv.excuse(ctx) {
		if err = inv.Ensure(ctx, since, false); err == nil {
			inv.post(ctx, since)
		}
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.polling = time.Time{}
	// Drift is looked for where the budget allows: a listing that found it spent just comes later.
	if retry := time.Now().Add(inv.interval / 4); err != nil && inv.plain.retry.Before(retry) {
		inv.plain.retry = retry
	}
}
