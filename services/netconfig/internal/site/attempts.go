package site

import (
	"slices"
	"time"

	"keelson.dev/keelson/libs/reconcile"
)

const (
	// maxMisses is how many writes in a row may fail to take before Keelson stops.
	maxMisses = 3
	// Drift is undone at most maxReverts times in revertWindow, so that a fight with another writer ends.
	maxReverts   = 10
	revertWindow = 10 * time.Minute
)

// attempts counts the writes for one version of a Config.
type attempts struct {
	stamp   string
	misses  int
	why     string
	reverts []time.Time
}

func (s *Site) attemptsOf(name string) *attempts {
	if s.attempts[name] == nil {
		s.attempts[name] = &attempts{}
	}
	return s.attempts[name]
}

// begin starts the count afresh for another version.
func (a *attempts) begin(stamp string) {
	if a.stamp != stamp {
		*a = attempts{stamp: stamp}
	}
}

func (a *attempts) miss(why string) { a.misses, a.why = a.misses+1, why }

func (a *attempts) exhausted() error {
	if a == nil {
		return nil
	}
	if a.misses >= maxMisses {
		return reconcile.Stalled("NotConverging", "%d writes have not taken, so there will be no more until the spec changes; %s", a.misses, a.why)
	}
	return nil
}

func (a *attempts) mayRevert(now time.Time) error {
	a.reverts = slices.DeleteFunc(a.reverts, func(t time.Time) bool { return now.Sub(t) > revertWindow })
	if len(a.reverts) >= maxReverts {
		return reconcile.Stalled("Contested", "drift was undone %d times in %s, so Keelson is pausing; stop what else writes these leaves, or set revertive: false", maxReverts, revertWindow)
	}
	return a.exhausted()
}
