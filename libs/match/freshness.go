package match

import (
	"time"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/reconcile"
)

// ReasonStale is the reason of an object that holds because its cluster's facts are stale.
const ReasonStale = "FactsStale"

// settleTime is how long facts may be unvouched for before statuses say so. A bridge's takeover
// or restart is over within it.
const settleTime = 4 * time.Second

type trust int

const (
	fresh trust = iota
	settling
	stale
)

// freshness is what a cluster's bridge has said. Package bus describes the protocol.
type freshness struct {
	// mark is the sequence of the sync mark, and pulseMark the one that the last pulse named.
	mark, pulseMark uint64
	synced          bool
	pulseAt         time.Time

	trust    trust
	doubtful time.Time
}

// judge brings trust up to date, and reports whether it has changed.
func (f *freshness) judge(now time.Time) bool {
	was := f.trust
	direct := f.mark == 0 && f.pulseAt.IsZero()
	switch {
	case direct || (f.synced && f.pulseMark == f.mark && now.Sub(f.pulseAt) < bus.PulseTimeout):
		f.trust = fresh
	case was == fresh:
		f.trust, f.doubtful = settling, now
	case now.Sub(f.doubtful) >= settleTime:
		f.trust = stale
	}
	return f.trust != was
}

// objection returns why nothing may be decided from the facts, or nil.
func (f *freshness) objection(cluster string) error {
	const format = "the facts of cluster %s are stale, because its bridge %s; nothing is moved or removed until it is back, " +
		"or until `keelson cluster forget %[1]s`"
	why := "is down or cut off"
	if !f.synced {
		why = "has not finished catching up"
	}
	switch f.trust {
	case settling:
		return reconcile.Unsettled(ReasonStale, format, cluster, why)
	case stale:
		return reconcile.Waiting(ReasonStale, format, cluster, why)
	}
	return nil
}
