package control

import (
	"context"
	"errors"
	"strings"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/services/netconfig/internal/device/gnmi"
	"keelson.dev/keelson/services/netconfig/internal/device/netconf"
	"keelson.dev/keelson/services/netconfig/internal/site"
)

type targetRun = reconcile.Run[*v1alpha1.Target]

func (c *control) access(ctx context.Context, r reconcile.Reader, spec *v1alpha1.TargetSpec) (a site.Access, err error) {
	key := r.Key().Sibling("schema", spec.GetSchema())
	loaded := c.schemas.Get(r, key).GetStatus()
	if loaded.GetDigest() == "" {
		return a, reconcile.Waiting("SchemaNotReady", "spec.schema: %s is not there or has not loaded", key)
	}
	a = site.Access{Spec: spec, Dial: gnmi.Dial, Schema: &v1alpha1.KnownSchema{
		Type: key.Name, Vendor: loaded.GetProvider(), Version: loaded.GetVersion(), Digest: loaded.GetDigest(),
	}}
	if spec.GetProtocol() == "netconf" {
		a.Dial = netconf.Dial
	}
	if a.Login, err = c.login(r, spec.GetCredentials()); err == nil {
		a.Model, err = c.models.get(ctx, key, loaded.GetDigest())
	}
	return a, err
}

func (c *control) tendTarget(ctx context.Context, run *targetRun) error {
	run.DependOn(deviceTopic(run.Key()))
	s := c.site(run.Key())
	snapshot, err := c.syncTarget(ctx, run, s.Site)
	if err != nil {
		// The device may stay away for longer than a tombstone is kept.
		s.Lock()
		defer s.Unlock()
		if failed := s.NoteAbandoned(ctx, c.abandonedOn(ctx, run.Key(), s.Site)); failed != nil {
			run.After(time.Minute)
		}
		return err
	}
	run.Object.Status.Capabilities = snapshot.Capabilities
	if run.ClearCondition("FitsSchema"); len(snapshot.Unread) > 0 {
		run.SetCondition("FitsSchema", false, "ValuesLeftOut", "the device has values that its Schema does not allow, at "+strings.Join(snapshot.Unread, ", "))
	}
	return s.views.refresh(ctx, c.rt, run, snapshot)
}

func (c *control) syncTarget(ctx context.Context, run *targetRun, s *site.Site) (none site.Snapshot, err error) {
	access, err := c.access(ctx, run, run.Object.GetSpec())
	s.Lock()
	defer s.Unlock()
	if err != nil {
		s.Close()
		return none, err
	}
	if err := s.Connect(ctx, access); err != nil {
		return none, err
	}
	due, err := s.Sync(ctx)
	if err != nil {
		return none, err
	}
	run.After(due)
	if err := s.Recover(ctx, run); err != nil {
		return none, err
	}
	if err := c.orphanAbandoned(ctx, run, s); err != nil {
		return none, err
	}
	return s.Snapshot(), nil
}

// orphanAbandoned lets go of the values of Configs that went without cleaning up.
func (c *control) orphanAbandoned(ctx context.Context, run *targetRun, s *site.Site) error {
	abandoned := c.abandonedOn(ctx, run.Key(), s)
	for _, name := range s.Applied() {
		gone, err := abandoned(name)
		if gone {
			err = s.Remove(ctx, name, true)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// abandonedOn returns a function that tells whether a Config in a Target's ledger has gone.
func (c *control) abandonedOn(ctx context.Context, target api.Key, s *site.Site) func(name string) (bool, error) {
	bound := map[string]bool{}
	for _, config := range c.bound.Peek(target.Path()) {
		bound[config.Key.Name] = true
	}
	return func(name string) (bool, error) {
		if bound[name] {
			return false, nil
		}
		// The mirror may be behind.
		e, err := c.rt.Conn.Last(ctx, bus.State, bus.StateSpace.Subject(target.Sibling("config", name)))
		if err != nil {
			return false, err
		} else if e.Gone() {
			// Only a tombstone deletes, and a lost record is written again.
			return s.Abandoned(name), nil
		}
		rec, err := bus.ParseRecord(e)
		return err == nil && (rec.Deleted || rec.InForce() && targetOf(rec.Key, rec.Object.(*v1alpha1.Config)) != target), err
	}
}

// releaseTarget keeps the session for as long as Configs need it to clean up.
func (c *control) releaseTarget(ctx context.Context, run *targetRun) error {
	if kept := keptFor(c.bound.Lookup(run, run.Key().Path())); kept != nil {
		if err := c.tendTarget(ctx, run); err != nil {
			return err
		}
		return kept
	}
	if err := run.Claim(ctx); err != nil {
		return err
	}
	s := c.site(run.Key())
	s.Lock()
	defer s.Unlock()
	s.Close()
	s.views = views{}
	return errors.Join(removeViews(ctx, c.rt, run), c.shelf(run.Key()).Clear(ctx))
}

// whyNotConnected is the error of a Config whose device has no session here.
func whyNotConnected(key api.Key, target *v1alpha1.Target) error {
	if target == nil {
		return reconcile.Waiting("TargetNotFound", "there is no %s; apply it", key)
	} else if api.IsReady(target) {
		return reconcile.Unsettled(ReasonTargetNotReady, "connecting to %s", key)
	}
	return reconcile.Waiting(ReasonTargetNotReady, "%s is not Ready; its status says why", key)
}

// ReasonTargetNotReady is for a Config whose device cannot be reached.
const ReasonTargetNotReady = "TargetNotReady"
