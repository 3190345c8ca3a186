package cloud

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Kind says what a failed call means for the next one.
type Kind int

// The kinds of failure. All but Unknown are certain: the call changed nothing.
const (
	// Unknown calls may have been carried out, or may yet be.
	Unknown Kind = iota
	// Refused calls are likely to be refused again: a permission, a quota or a bad request.
	Refused
	// Throttled calls met the rate limit or the account's budget.
	Throttled
	// Conflict means that the address or the machine is not in a state for the call. Another
	// machine, or a later call, may do.
	Conflict
	// Gone means that the account has no such thing.
	Gone
	// Failed means that an accepted action ended without effect.
	Failed
)

// Error is a failed call. Its text is the same each time for the same cause, so that a repeated
// failure does not rewrite a status.
type Error struct {
	Kind Kind
	// Status is the HTTP status of the answer, if there was one.
	Status int
	text   string
	err    error
}

func (e *Error) Error() string { return e.text }
func (e *Error) Unwrap() error { return e.err }

// Errorf returns an Error of a kind.
func Errorf(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, text: fmt.Sprintf(format, args...)}
}

// KindOf returns what an error means.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return Unknown
}

// Answered returns the Error for a provider's answer, judged by its HTTP status.
func Answered(provider string, status int, message string) *Error {
	// Further lines may quote the request, with its credentials.
	message, _, _ = strings.Cut(message, "\n")
	e := &Error{Kind: Refused, Status: status, text: fmt.Sprintf("%s answered %d: %.300s", provider, status, strings.TrimRight(message, "."))}
	switch status {
	case http.StatusTooManyRequests:
		e.Kind = Throttled
	case http.StatusNotFound:
		e.Kind = Gone
	case http.StatusConflict, http.StatusPreconditionFailed, http.StatusUnprocessableEntity, http.StatusLocked:
		e.Kind = Conflict
	case http.StatusUnauthorized, http.StatusForbidden:
		e.text += "; check the account's credentials, permissions and quota"
	}
	if status < http.StatusBadRequest || status >= http.StatusInternalServerError || status == http.StatusRequestTimeout {
		e.Kind = Unknown
	}
	return e
}

type throttled interface {
	error
	RetryAfter() time.Duration
}

// Unanswered returns the Error for a call that got no usable answer.
func Unanswered(provider string, err error) error {
	if t, ok := errors.AsType[throttled](err); ok {
		return &Error{Kind: Throttled, text: t.Error(), err: err}
	}
	kind, cause := Unknown, err
	if op, ok := errors.AsType[*net.OpError](err); ok {
		// The operation's own text has the local port, which differs each time.
		if cause = op.Err; op.Op == "dial" {
			kind, cause = Refused, op
		}
	} else if u, ok := errors.AsType[*url.Error](err); ok {
		cause = u.Err
	}
	return &Error{Kind: kind, text: fmt.Sprintf("%s did not answer: %v", provider, cause), err: err}
}

// Before marks the failure of a call that only prepares another, which was therefore never made.
func Before(doing string, err error) error {
	kind := KindOf(err)
	if kind == Unknown {
		kind = Refused
	}
	return &Error{Kind: kind, text: doing + ": " + err.Error(), err: err}
}

// UnlessGone drops an error that only says that the thing is not there.
func UnlessGone(err error) error {
	if KindOf(err) == Gone {
		return nil
	}
	return err
}
