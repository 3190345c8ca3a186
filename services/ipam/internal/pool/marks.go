package pool

import (
	"context"
	"slices"
	"time"

	"keelson.dev/keelson/services/ipam/internal/cloud"
	"keelson.dev/keelson/services/ipam/internal/placement"
)

// usesMarks is false for a pool that only lists its addresses, which so needs no permission to read marks.
func (p *pass) usesMarks() bool {
	return int(p.Spec.GetDesiredIps()) > len(p.Spec.GetIps()) || p.Deleting || p.hasAllocated() || len(p.Status.GetAmbiguous()) > 0
}

func (p Pool) hasAllocated() bool {
	return len(p.Status.GetAllocated())+len(p.Status.GetPendingAllocations()) > 0
}

// readMarks makes sure of a listing with marks if the pool needs one, and reports whether it had to ask.
func (p *pass) readMarks(ctx context.Context) bool {
	if !p.usesMarks() {
		return false
	}
	since := p.marksSince()
	if p.unsure != nil || p.home.Covers(since, true) {
		return false
	}
	p.unsure = p.home.Ensure(ctx, since, true)
	return true
}

func (p *pass) settle() time.Duration { return p.Timing.Settle + p.home.Rules.Lag }

// marksSince returns how recent the marks must be. The address of an unanswered call is looked for
// at once, when the call has settled, and then after ever longer pauses.
func (p *pass) marksSince() time.Time {
	since := p.Since
	later := func(t time.Time) {
		if t.After(p.began) {
			t = p.began // Another replica's clock may be ahead, and this pass's own calls are the next one's business.
		}
		if t.After(since) {
			since = t
		}
	}
	for _, pending := range p.Status.GetPendingAllocations() {
		call := pending.GetLastCallTime().AsTime()
		look, pause := call, p.settle()
		for ; !call.Add(pause).After(p.began); pause *= 2 {
			look = call.Add(pause)
		}
		later(look)
		p.wake(call.Add(pause))
	}
	// Only a new listing with marks shows that somebody has cleared up an ambiguous address.
	owner, listed := p.Owner.Digest(), placement.Listed(p.Spec)
	if slices.ContainsFunc(p.home.Select(func(a cloud.Address) bool { return a.Provisional && a.Owner == owner }), func(a cloud.Address) bool {
		return placement.Allocated(p.Status, a.IP) == nil && !slices.Contains(listed, a.IP)
	}) {
		later(p.began.Add(-p.Timing.Check))
	}
	return since
}
