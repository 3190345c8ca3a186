// Package hosttest runs services inside a test, on real NATS servers.
package hosttest

import (
	"context"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/document"
	"keelson.dev/keelson/libs/api/manifest"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/libs/host"
)

// System is an installation that lasts as long as a test. Its methods fail the test on any error.
type System struct {
	*client.Client
	NATS *bustest.NATS
	// Config is what replicas start with. Its default accounts, none at first, serve every tenant.
	Config host.Config
	t      testing.TB
}

// New returns a system on one NATS server, without services.
func New(t testing.TB) *System { return On(t, bustest.Start(t, 1)) }

// On returns a system on the given servers.
func On(t testing.TB, nats *bustest.NATS) *System {
	return &System{t: t, NATS: nats, Client: client.New(nats.Connect()), Config: host.Config{
		NATS: nats.Options(), SealKeys: filepath.Join(t.TempDir(), "seal.keys"),
		Accounts: account.Policy{Defaults: map[string]account.Account{}, Tenants: account.Everyone},
		Log:      zaptest.NewLogger(t, zaptest.Level(zap.WarnLevel)),
	}}
}

// Replica is one process's worth of services.
type Replica struct {
	*host.Host
	// Stop ends the replica as SIGTERM would, and waits for that. The test's end does it too.
	Stop func()
}

// Launch starts a replica, and returns at once.
func (s *System) Launch(services ...host.Service) *Replica {
	ctx, cancel := context.WithCancel(context.Background())
	r := &Replica{Host: host.New(s.Config, services...)}
	var running sync.WaitGroup
	running.Go(func() {
		if err := r.Run(ctx); err != nil {
			s.t.Errorf("the replica failed: %v", err)
		}
	})
	r.Stop = func() {
		cancel()
		running.Wait()
	}
	s.t.Cleanup(r.Stop)
	return r
}

// Start is Launch that waits until the replica is ready.
func (s *System) Start(services ...host.Service) *Replica {
	s.t.Helper()
	r := s.Launch(services...)
	bustest.Eventually(s.t, "the replica to be ready", func() bool { return r.Ready() == nil || s.t.Failed() })
	return r
}

// Objects returns the objects in YAML manifests.
func Objects(t testing.TB, manifests string) (objects []api.Object) {
	t.Helper()
	docs, err := document.Read("manifests", strings.NewReader(manifests))
	if err != nil {
		t.Fatal(err)
	}
	items, err := manifest.Parse(docs, manifest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, item := range items {
		objects = append(objects, item.Object)
	}
	return objects
}

// Publish applies objects, and does not wait for them.
func (s *System) Publish(objects ...api.Object) []client.Receipt {
	s.t.Helper()
	receipts, err := s.ApplyAll(bustest.Context(s.t), objects)
	if err != nil {
		s.t.Fatal(err)
	}
	return receipts
}

// Converge applies objects, and waits until they are Ready.
func (s *System) Converge(objects ...api.Object) {
	s.t.Helper()
	if err := s.Wait(bustest.Context(s.t), s.Publish(objects...)...); err != nil {
		s.t.Fatal(err)
	}
}

// Remove deletes objects, and waits until they are gone.
func (s *System) Remove(keys ...api.Key) {
	s.t.Helper()
	receipts, err := s.DeleteAll(bustest.Context(s.t), keys)
	if err == nil {
		err = s.Wait(bustest.Context(s.t), receipts...)
	}
	if err != nil {
		s.t.Fatal(err)
	}
}

// AwaitRecord waits until an object has taken up its last intent and its record passes a test.
func (s *System) AwaitRecord(key api.Key, holds func(*bus.Record) bool) (rec *bus.Record) {
	s.t.Helper()
	ctx := bustest.Context(s.t)
	latest, err := s.Latest(ctx, key)
	if err == nil {
		err = s.WaitFor(ctx, []client.Receipt{latest}, func(_ client.Receipt, now *bus.Record) (bool, error) {
			rec = now
			return holds(now), nil
		})
	}
	if err != nil {
		s.t.Fatalf("%v\nlast seen: %+v", err, rec)
	}
	return rec
}

// Await is AwaitRecord for an object of a known kind.
func Await[T api.Object](s *System, key api.Key, holds func(T) bool) T {
	s.t.Helper()
	return s.AwaitRecord(key, func(rec *bus.Record) bool { return holds(rec.Object.(T)) }).Object.(T)
}

// AwaitReason waits until an object's Ready condition has a reason, and returns its message.
func (s *System) AwaitReason(key api.Key, reason string) string {
	s.t.Helper()
	rec := s.AwaitRecord(key, func(rec *bus.Record) bool { return api.ConditionOf(rec.Object, api.Ready).GetReason() == reason })
	return api.ConditionOf(rec.Object, api.Ready).GetMessage()
}
