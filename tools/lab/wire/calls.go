package wire

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Call is one request and how it ended.
type Call struct {
	// Time is when the request arrived.
	Time                time.Time
	Method, Path, Query string
	// Action is the operation of an AWS query call, whose method and path are always POST and /.
	Action string
	// Token is the bearer token, or the access key ID of a call signed for AWS.
	Token string
	Body  string
	// Status is 0 for a reply that was lost.
	Status int
	// Applied says that the fake carried the call out, whatever the caller was told.
	Applied bool
}

func newCall(r *http.Request, body []byte) Call {
	c := Call{Time: time.Now(), Method: r.Method, Path: r.URL.Path, Query: r.URL.RawQuery, Token: Token(r), Body: string(body)}
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		form, _ := url.ParseQuery(c.Body)
		c.Action = form.Get("Action")
	}
	return c
}

// Token returns a request's bearer token, or the access key ID that signed it.
func Token(r *http.Request) string {
	header := r.Header.Get("Authorization")
	if _, scope, signed := strings.Cut(header, "Credential="); signed {
		key, _, _ := strings.Cut(scope, "/")
		return key
	}
	return strings.TrimSpace(strings.TrimPrefix(header, "Bearer"))
}

// String leaves the token out.
func (c Call) String() string { return fmt.Sprintf("%s %s%s %d", c.Method, c.Path, c.Action, c.Status) }

// Match selects calls. Nil selects all.
type Match func(Call) bool

func (m Match) selects(c Call) bool { return m == nil || m(c) }

// Route selects by method and path. An empty method is any, and * stands for one step of the path.
func Route(method, path string) Match {
	want := strings.Split(path, "/")
	return func(c Call) bool {
		return (method == "" || c.Method == method) &&
			slices.EqualFunc(want, strings.Split(c.Path, "/"), func(w, step string) bool { return w == "*" || w == step })
	}
}

// Under selects the calls whose path starts with a prefix.
func Under(prefix string) Match {
	return func(c Call) bool { return strings.HasPrefix(c.Path, prefix) }
}

// Action selects AWS query calls by their operation.
func Action(name string) Match { return func(c Call) bool { return c.Action == name } }

// Status selects the calls that were answered with a status.
func Status(status int) Match { return func(c Call) bool { return c.Status == status } }

// Writes selects the calls that ask for a change.
func Writes(c Call) bool {
	return c.Method != http.MethodGet && c.Method != http.MethodHead && !strings.HasPrefix(c.Action, "Describe")
}

// Calls returns the finished calls that meet every match, in the order in which they finished.
func (f *Front) Calls(matches ...Match) []Call {
	f.mu.Lock()
	calls := slices.Clone(f.calls)
	f.mu.Unlock()
	return slices.DeleteFunc(calls, func(c Call) bool {
		return slices.ContainsFunc(matches, func(m Match) bool { return !m.selects(c) })
	})
}

// ResetCalls empties the log.
func (f *Front) ResetCalls() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls = nil
}

// keptCalls bounds the log of a lab that runs for days. It is far above what any test makes.
const keptCalls = 250_000

func (f *Front) log(c Call) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.calls) == 2*keptCalls {
		f.calls = slices.Delete(f.calls, 0, keptCalls)
	}
	f.calls = append(f.calls, c)
}
