package control

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/services/netconfig/internal/site"
)

type configRun = reconcile.Run[*v1alpha1.Config]

const (
	// maxAppliedBytes keeps a record, which has the spec too, within what Kubernetes stores.
	maxAppliedBytes = 128 << 10
	// siblingGrace is how long a Config may wait for others that were applied with it, and that it needs.
	siblingGrace = 2 * time.Second
)

func (c *control) applyConfig(ctx context.Context, run *configRun) error {
	spec, status, key := run.Object.GetSpec(), run.Object.GetStatus(), targetOf(run.Key(), run.Object)
	if err := checkBinding(run.Object); err != nil {
		return err
	}
	return c.onDevice(ctx, run, func(s *site.Site) error {
		if status.GetTarget() == "" && c.targets.Get(run, key).GetMetadata().GetDeletionTimestamp() != nil {
			return reconcile.Waiting("TargetNotFound", "%s is being deleted", key)
		}
		status.Target = key.Name
		if err := run.Checkpoint(ctx); err != nil {
			return err
		}
		standing, err := s.Apply(ctx, run, spec)
		status.Deviations, status.DeviationCount = standing.Deviations, standing.DeviationCount
		if !standing.Current {
			return err
		}
		status.AppliedConfig, status.AppliedGeneration = proto.CloneOf(spec), run.Object.GetMetadata().GetGeneration()
		if proto.Size(spec) > maxAppliedBytes {
			status.AppliedConfig.Config = nil
		}
		if last := status.GetLastKnownGoodSchema(); err == nil && last != nil && last.GetDigest() != s.Schema().GetDigest() {
			err = s.Revalidate(run.Key().Name)
		}
		if err == nil {
			status.LastKnownGoodSchema = proto.CloneOf(s.Schema())
		}
		return err
	})
}

func checkBinding(config *v1alpha1.Config) error {
	if bound := config.GetStatus().GetTarget(); bound != "" && bound != config.TargetName() {
		return reconcile.Stalled("TargetChanged", "metadata.labels: the Config is bound to the Target %s; put that back, or delete the Config and apply it anew", bound)
	}
	return nil
}

// onDevice runs a step with the Config's device connected, locked and settled.
func (c *control) onDevice(ctx context.Context, run *configRun, step func(*site.Site) error) (err error) {
	key := targetOf(run.Key(), run.Object)
	run.DependOn(configTopic(key, run.Key().Name))
	target := c.targets.Get(run, key)
	s := c.site(key)
	s.Lock()
	defer s.Unlock()
	if !s.Connected() {
		err = whyNotConnected(key, target)
	} else if err = s.Recover(ctx, run); err == nil {
		err = step(s.Site)
	}
	if err != nil {
		// Any change on the device may be the one that helps. None can come while the lock is held.
		run.DependOn(configTopic(key, ""))
	}
	if _, conflict := errors.AsType[*site.Conflict](err); !conflict {
		return err
	} else if left := siblingGrace - time.Since(run.Since()); left > 0 {
		run.After(left)
		return reconcile.Waiting(site.ReasonInvalid, "%w", err)
	}
	return reconcile.Stalled(site.ReasonInvalid, "%w", err)
}

func (c *control) removeConfig(ctx context.Context, run *configRun) error {
	status := run.Object.GetStatus()
	if status.GetTarget() == "" {
		return nil
	}
	orphan := run.Object.GetSpec().Orphans()
	held, err := c.site(targetOf(run.Key(), run.Object)).Mentions(ctx, run.Key().Name)
	if err == nil && held {
		err = c.onDevice(ctx, run, func(s *site.Site) error {
			if err := run.Claim(ctx); err != nil {
				return err
			}
			return s.Remove(ctx, run.Key().Name, orphan)
		})
	}
	if err == nil && !orphan {
		status.AppliedConfig, status.AppliedGeneration, status.Deviations, status.DeviationCount = nil, 0, nil, 0
	}
	return err
}

// planConfig reads the device on a session of its own, since any replica may be asked.
func (c *control) planConfig(ctx context.Context, run *configRun) ([]api.Change, error) {
	key := targetOf(run.Key(), run.Object)
	target := c.targets.Get(run, key)
	if target == nil {
		return nil, whyNotConnected(key, nil)
	} else if err := checkBinding(run.Object); err != nil && !run.Deleting() {
		return nil, err
	}
	spec := proto.CloneOf(target.GetSpec())
	spec.Sync = nil
	access, err := c.access(ctx, run, spec)
	if err != nil {
		return nil, err
	}
	s := site.New(c.shelf(key), c.vault, site.Events{Device: func() {}, Config: func(string) {}})
	defer s.Close()
	if err := s.Connect(ctx, access); err != nil {
		return nil, err
	}
	if _, err := s.Sync(ctx); err != nil {
		return nil, err
	}
	if err := s.Load(ctx, run); err != nil {
		return nil, err
	}
	return s.Plan(ctx, run, run.Object.GetSpec(), run.Deleting())
}
