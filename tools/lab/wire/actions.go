package wire

import (
	"slices"
	"time"
)

// Outcome is how an accepted action ends.
type Outcome int

// The ways in which an action can end.
const (
	// Completed takes effect.
	Completed Outcome = iota
	// Errored has no effect, and says so.
	Errored
	// Ineffective has no effect, and says that it completed.
	Ineffective
)

// Actions are a fake's changes in progress. They end when the fake next looks, so it needs no
// goroutine. The fake's own lock guards them.
type Actions[T any] struct {
	// Time is how long new actions take.
	Time time.Duration
	// Next has the outcomes of the next actions. Later ones complete.
	Next    []Outcome
	running []running[T]
}

type running[T any] struct {
	action  T
	outcome Outcome
	ends    time.Time
}

// Start begins an action.
func (a *Actions[T]) Start(action T) {
	r := running[T]{action: action, ends: time.Now().Add(a.Time)}
	if len(a.Next) > 0 {
		r.outcome, a.Next = a.Next[0], a.Next[1:]
	}
	a.running = append(a.running, r)
}

// Any reports whether is holds for an action in progress.
func (a *Actions[T]) Any(is func(T) bool) bool {
	return slices.ContainsFunc(a.running, func(r running[T]) bool { return is(r.action) })
}

// Hurry makes all actions due.
func (a *Actions[T]) Hurry() {
	for i := range a.running {
		a.running[i].ends = time.Time{}
	}
}

// Finish ends the actions that are due, oldest first.
func (a *Actions[T]) Finish(end func(T, Outcome)) {
	now := time.Now()
	a.running = slices.DeleteFunc(a.running, func(r running[T]) bool {
		due := !r.ends.After(now)
		if due {
			end(r.action, r.outcome)
		}
		return due
	})
}
