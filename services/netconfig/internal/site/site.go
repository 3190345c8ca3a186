// Package site keeps one device: its session, the last reading of it, and the Configs in force on
// it. A Site is used under its lock, so a device has one transaction at a time. Errors are ones
// that a reconciler can return, and hold no secrets.
package site

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bulk"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/libs/secret"
	"keelson.dev/keelson/libs/secret/vault"
	"keelson.dev/keelson/libs/yang"
	"keelson.dev/keelson/libs/yang/merge"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
	"keelson.dev/keelson/services/netconfig/internal/decide"
	"keelson.dev/keelson/services/netconfig/internal/device"
	"keelson.dev/keelson/services/netconfig/internal/ledger"
)

// Model is a compiled Schema.
type Model struct {
	*yang.Model
	Sensitive map[*schema.Node]bool
}

// Access is all that it takes to work with a device.
type Access struct {
	Spec   *v1alpha1.TargetSpec
	Login  secret.Values
	Model  *Model
	Schema *v1alpha1.KnownSchema
	Dial   func(context.Context, *v1alpha1.TargetSpec, secret.Values, *schema.Schema) (device.Session, error)
}

// Events tells a Site's users when to look again. Its functions do not block.
type Events struct {
	// Device is called when the Target has something to do.
	Device func()
	// Config is called with a Config that a change bears on, and with "" for any change at all.
	Config func(name string)
}

// Site is one device.
type Site struct {
	sync.Mutex
	vault  *vault.Vault
	events Events
	access Access
	link   *link

	ledger ledger.Ledger
	// loaded says that configs, stamps, found and veil agree with the ledger.
	loaded  bool
	configs merge.Set
	stamps  map[string]string
	found   *tree.Node
	veil    decide.Veil

	// running is the device as last read, except that echoes stand for what was written.
	running  atomic.Pointer[tree.Node]
	checked  *yang.Checked
	echoes   map[string]echo
	readAt   time.Time
	unread   []string
	attempts map[string]*attempts
}

// New returns a Site that is not connected.
func New(shelf bulk.Shelf, secrets *vault.Vault, events Events) *Site {
	return &Site{vault: secrets, events: events, ledger: ledger.Ledger{Shelf: shelf}, attempts: map[string]*attempts{}}
}

// link is one session, with what its watch has reported.
type link struct {
	device.Session
	began time.Time

	mu    sync.Mutex
	stale []schema.Path
	ended error
}

func (l *link) failure() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ended
}

func (l *link) end(why error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended == nil {
		l.ended = why
	}
}

func (l *link) note(path schema.Path) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stale = decide.Scopes(append(slices.Clone(l.stale), path))
}

func (l *link) takeStale() (scopes []schema.Path) {
	l.mu.Lock()
	defer l.mu.Unlock()
	scopes, l.stale = l.stale, nil
	return scopes
}

// Connected reports whether the device has been read on a session that still stands.
func (s *Site) Connected() bool {
	return s.link != nil && !s.readAt.IsZero() && s.link.failure() == nil
}

// Schema returns the schema in use.
func (s *Site) Schema() *v1alpha1.KnownSchema { return s.access.Schema }

// Close ends the session, if there is one.
func (s *Site) Close() {
	if s.link != nil {
		s.link.Close()
	}
	s.link, s.readAt, s.loaded = nil, time.Time{}, false
}

// hangUp ends a session that can no longer be relied on, and has the Target make another.
func (s *Site) hangUp(why error) {
	s.link.end(why)
	s.link.Close()
	s.events.Device()
}

const (
	dialTimeout = 15 * time.Second
	// A session that ends sooner than steadyAfter is a failure, and the next waits for redialAfter.
	steadyAfter = 10 * time.Second
	redialAfter = 500 * time.Millisecond
)

// lost is the end of a session that did not last.
type lost struct{ error }

func (lost) RetryAfter() time.Duration { return redialAfter }

// Connect makes sure that there is a session with this access.
func (s *Site) Connect(ctx context.Context, a Access) error {
	if l := s.link; l != nil {
		same := a.Model == s.access.Model && proto.Equal(a.Spec, s.access.Spec) && proto.Equal(a.Schema, s.access.Schema) &&
			maps.EqualFunc(a.Login, s.access.Login, slices.Equal)
		why := l.failure()
		if same && why == nil {
			return nil
		}
		if s.Close(); same && time.Since(l.began) < steadyAfter {
			return reconcile.Failed("ConnectionLost", lost{why})
		}
	}
	if a.Model != s.access.Model {
		s.running.Store(nil)
		s.configs, s.checked, s.echoes, s.attempts = merge.Set{}, nil, map[string]echo{}, map[string]*attempts{}
	}
	s.access = a
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	session, err := a.Dial(ctx, a.Spec, a.Login, a.Model.Schema)
	if errors.Is(err, device.ErrUntrusted) {
		return reconcile.Stalled("Untrusted", "%w", err)
	} else if err != nil {
		return reconcile.Failed("Unreachable", err)
	}
	l := &link{Session: session, began: time.Now()}
	wait, err := l.Watch(ctx, s.running.Load, func(path schema.Path) {
		l.note(path)
		s.events.Device()
	})
	if err != nil {
		l.Close()
		return reconcile.Failed("SyncFailed", err)
	}
	s.link = l
	go func() {
		defer s.events.Device()
		defer func() {
			if recover() != nil {
				l.end(errors.New("the netconfig service hit a bug on a notification of the device"))
			}
		}()
		l.end(wait())
	}()
	return nil
}
