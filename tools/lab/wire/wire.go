// Package wire is the HTTP front that all simulated clouds share. It logs each call, and on demand
// delays it, fails it, loses its reply or holds it to a rate limit.
//
// A fake embeds a *Front around its own handler. Every method is safe for concurrent use, and hooks
// run without a lock held, so they may block or call the fake.
package wire

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

// Dialect is what differs between providers in front of their handlers.
type Dialect struct {
	// Error writes an error in the provider's format. The code may be empty.
	Error func(w http.ResponseWriter, status int, code, message string)
	// Limited, if set, adds the provider's rate headers to a reply while limits are on.
	Limited func(h http.Header, usage []Usage)
	// Throttled, if set, replaces the plain 429 for a call above a limit.
	Throttled func(w http.ResponseWriter)
}

// Hook sees a call. The request waits until it returns.
type Hook func(Call)

// Front is an http.Handler around a fake's own.
type Front struct {
	next    http.Handler
	dialect Dialect

	mu            sync.Mutex
	calls         []Call
	faults        []*Fault
	before, after []*Hook
	latency       time.Duration
	limiter       limiter
}

// New puts a front before a handler.
func New(next http.Handler, dialect Dialect) *Front { return &Front{next: next, dialect: dialect} }

// SetLatency delays every call before it is applied.
func (f *Front) SetLatency(d time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.latency = d
}

// Before adds a hook that runs when a call arrives. Blocking in it holds the call in flight: it is
// applied afterwards even if its sender has given up.
func (f *Front) Before(hook Hook) (remove func()) { return enlist(f, &f.before, &hook) }

// After adds a hook that runs when a call has been logged, before its reply is sent.
func (f *Front) After(hook Hook) (remove func()) { return enlist(f, &f.after, &hook) }

// enlist replaces the list and never changes it in place, so that readers can use it unlocked.
func enlist[T any](f *Front, list *[]*T, item *T) (remove func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	*list = append(slices.Clip(*list), item)
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		*list = slices.DeleteFunc(slices.Clone(*list), func(other *T) bool { return other == item })
	}
}

// ServeHTTP answers a call, or cuts the connection where a fault loses the reply.
func (f *Front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply := f.serve(r)
	if reply == nil {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w)
}

// RoundTrip answers a call in memory, whatever its host, for tests that want no sockets.
func (f *Front) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer r.Body.Close()
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	reply := f.serve(r.Clone(r.Context()))
	if reply == nil {
		return nil, io.ErrUnexpectedEOF
	}
	response := reply.Result()
	response.Request = r
	return response, nil
}

const maxBody = 8 << 20

// serve returns nil for a reply that is lost.
func (f *Front) serve(r *http.Request) *httptest.ResponseRecorder {
	var body []byte
	if r.Body != nil {
		var err error
		if body, err = io.ReadAll(io.LimitReader(r.Body, maxBody)); err != nil {
			return nil
		}
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	call := newCall(r, body)

	f.mu.Lock()
	before, after, latency := f.before, f.after, f.latency
	f.mu.Unlock()
	for _, hook := range before {
		(*hook)(call)
	}
	time.Sleep(latency)

	reply := f.answer(r, &call)
	f.log(call)
	for _, hook := range after {
		(*hook)(call)
	}
	return reply
}

func (f *Front) answer(r *http.Request, call *Call) *httptest.ResponseRecorder {
	var fault *Fault
	f.mu.Lock()
	usage, admitted := f.limiter.admit(call.Token, time.Now())
	if admitted {
		fault = f.takeFault(*call)
	}
	f.mu.Unlock()

	reply := httptest.NewRecorder()
	if len(usage) > 0 && f.dialect.Limited != nil {
		f.dialect.Limited(reply.Header(), usage)
	}
	switch {
	case !admitted && f.dialect.Throttled != nil:
		f.dialect.Throttled(reply)
	case !admitted:
		f.dialect.Error(reply, http.StatusTooManyRequests, "", "API rate limit exceeded.")
	case fault == nil:
		f.next.ServeHTTP(reply, r)
		call.Applied = reply.Code < http.StatusBadRequest
	default:
		if fault.Apply {
			unseen := httptest.NewRecorder()
			f.next.ServeHTTP(unseen, r)
			call.Applied = unseen.Code < http.StatusBadRequest
		}
		if fault.Status == 0 {
			return nil
		}
		fault.write(reply, f.dialect)
	}
	call.Status = reply.Code
	return reply
}
