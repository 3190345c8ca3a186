package reconcile

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

type class int

const (
	failed class = iota
	waiting
	stalled
	unsettled
)

// outcome is an error that says how it is to be shown and retried.
type outcome struct {
	class  class
	reason string
	err    error
}

func (o *outcome) Error() string { return o.err.Error() }
func (o *outcome) Unwrap() error { return o.err }

// Waiting says that the object is not Ready, and that something it depends on, or the time given
// to Run.After, will change that. The reason is one word in CamelCase.
func Waiting(reason, format string, args ...any) error {
	return &outcome{waiting, reason, fmt.Errorf(format, args...)}
}

// Stalled is Waiting for a person. It also sets the Stalled condition, at which `keelson apply
// --wait` gives up, so it is not for what may be a matter of the order in which objects arrive.
func Stalled(reason, format string, args ...any) error {
	return &outcome{stalled, reason, fmt.Errorf(format, args...)}
}

// Unsettled is Waiting for a moment that is not worth a status event: the stored status stays as it
// is, unless there is a new intent to answer.
func Unsettled(reason, format string, args ...any) error {
	return &outcome{unsettled, reason, fmt.Errorf(format, args...)}
}

// Failed gives a reason to an error that is retried with backoff. It returns nil for nil.
func Failed(reason string, err error) error {
	if err == nil {
		return nil
	}
	return &outcome{failed, reason, err}
}

// Reason returns the reason that the Ready condition would give for an error.
func Reason(err error) string { return classify(err).reason }

// IsFailure reports whether an error is one that is retried, and not a kind of waiting.
func IsFailure(err error) bool { return err != nil && classify(err).class == failed }

// IsStalled reports whether an error was made by Stalled.
func IsStalled(err error) bool { return classify(err).class == stalled }

func classify(err error) *outcome {
	if o, ok := errors.AsType[*outcome](err); ok {
		return o
	}
	return &outcome{failed, "Error", err}
}

const (
	firstBackoff = 100 * time.Millisecond
	lastBackoff  = time.Minute
	// recheckEvery is a net under objects that wait for something which announces no change.
	recheckEvery = time.Minute
)

// retryAfter returns when to run again after an error, which was the last of so many in a row.
func retryAfter(err error, failures int) time.Duration {
	var told interface{ RetryAfter() time.Duration }
	switch {
	case errors.As(err, &told) && told.RetryAfter() > 0:
		return told.RetryAfter() + rand.N(firstBackoff)
	case !IsFailure(err):
		return jitter(recheckEvery)
	}
	return jitter(min(firstBackoff<<min(failures-1, 16), lastBackoff))
}

func jitter(d time.Duration) time.Duration { return d - rand.N(d/4) }
