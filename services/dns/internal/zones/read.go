package zones

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"keelson.dev/keelson/services/dns/internal/provider"
)

// Zone is one zone of one account.
type Zone struct {
	client *client
	id     string
	round  time.Duration
	// used is guarded by the pool's lock.
	used time.Time

	opening turn
	opened  atomic.Pointer[opened]

	listing   turn
	listed    atomic.Pointer[listed]
	listCalls atomic.Int64
	readers   atomic.Int64

	writing turn
	mu      sync.Mutex
	queue   []*write
}

// opened is the outcome of looking the zone up.
type opened struct {
	zone  provider.Zone
	err   error
	ended time.Time
}

// listed is the outcome of a listing.
type listed struct {
	provider.Listing
	zone    string
	err     error
	started time.Time
}

// Reading is what was at a name.
type Reading struct {
	provider.Entry
	// Zone is the zone's name, even if it was given by ID.
	Zone string
}

// Limits returns the provider's bounds.
func (z *Zone) Limits() provider.Limits { return z.client.driver.Limits }

// Read returns what is at a name, as seen after this call began. Only this is fit to write on.
func (z *Zone) Read(ctx context.Context, name string) (Reading, error) {
	now, readers := time.Now(), z.readers.Add(1)
	defer z.readers.Add(-1)
	// Reading by name takes a call for the name and one for its marker.
	if !z.Limits().CheapReads && z.listCalls.Load() <= 2*readers {
		l := z.listSince(ctx, now)
		if l.err != nil || !l.Torn {
			return l.reading(name), l.err
		}
	}
	zone, err := z.open(ctx)
	if err != nil {
		return Reading{}, err
	}
	entry, err := zone.Read(ctx, name)
	z.doubt(ctx, err)
	return Reading{entry, zone.Name()}, err
}

// Recent returns what was at a name in this round of drift checks.
func (z *Zone) Recent(ctx context.Context, name string) (Reading, error) {
	l := z.listSince(ctx, time.Now().Add(-z.interval()))
	return l.reading(name), l.err
}

// NextRound returns how long it is until Recent will list again. Names that wait for it share that
// listing, so drift is found within one interval.
func (z *Zone) NextRound() time.Duration {
	interval := z.interval()
	if l := z.listed.Load(); l != nil {
		if left := interval - time.Since(l.started); left > 0 {
			return left
		}
	}
	return interval
}

// interval grows with the account's zones, so that drift checks keep to their share of its budget.
func (z *Zone) interval() time.Duration {
	allowed, needed := int64(z.Limits().ListCalls), z.client.listCalls.Load()
	if allowed == 0 || needed <= allowed {
		return z.round
	}
	return z.round / time.Duration(allowed) * time.Duration(needed)
}

func (l *listed) reading(name string) Reading { return Reading{l.Records.Entry(l.zone, name), l.zone} }

// listSince returns a listing that started after a time, and makes one only if nobody else has.
func (z *Zone) listSince(ctx context.Context, since time.Time) *listed {
	if l := z.listed.Load(); l != nil && l.started.After(since) {
		return l
	}
	if err := z.listing.take(ctx); err != nil {
		return &listed{err: err}
	}
	defer z.listing.pass()
	if l := z.listed.Load(); l != nil && l.started.After(since) {
		return l
	}
	l := &listed{started: time.Now()}
	var zone provider.Zone
	if zone, l.err = z.open(ctx); l.err == nil {
		l.zone = zone.Name()
		l.Listing, l.err = zone.List(ctx)
		z.doubt(ctx, l.err)
	}
	// Even a listing that never gets to its end shows that reading by name is cheaper.
	if l.err == nil || int64(l.Calls) > z.listCalls.Load() {
		z.client.listCalls.Add(int64(l.Calls) - z.listCalls.Swap(int64(l.Calls)))
	}
	if holdsForAll(ctx, l.err) {
		z.listed.Store(l)
	}
	return l
}

// holdsForAll reports whether another caller would have had the same outcome. One with a live
// context or a more urgent call might not.
func holdsForAll(ctx context.Context, err error) bool {
	return err == nil || ctx.Err() == nil && !provider.Throttled(err)
}

// open shares a failure only with those who were waiting for it.
func (z *Zone) open(ctx context.Context) (provider.Zone, error) {
	asked := time.Now()
	if err := z.opening.take(ctx); err != nil {
		return nil, err
	}
	defer z.opening.pass()
	if o := z.opened.Load(); o != nil && (o.err == nil || o.ended.After(asked)) {
		return o.zone, o.err
	}
	o := &opened{}
	var p provider.Provider
	if p, o.err = z.client.provider(ctx); o.err == nil {
		o.zone, o.err = p.Open(ctx, z.id)
	}
	if o.ended = time.Now(); holdsForAll(ctx, o.err) {
		z.opened.Store(o)
	}
	return o.zone, o.err
}

// doubt has the zone looked up again after a failed read: it may have been made anew, with another ID.
func (z *Zone) doubt(ctx context.Context, err error) {
	if err != nil && holdsForAll(ctx, err) {
		z.opened.Store(nil)
	}
}
