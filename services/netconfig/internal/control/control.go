// Package control holds the reconcilers of Schemas, Targets and Configs. A Target and its Configs
// have one shard key, so they meet on one replica, where they share a site.Site.
package control

import (
	"cmp"
	"context"
	"maps"
	"sync"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bulk"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/libs/secret/vault"
	"keelson.dev/keelson/services/netconfig/internal/site"
)

type control struct {
	rt      *reconcile.Runtime
	vault   *vault.Vault
	models  models
	schemas reconcile.Mirror[*v1alpha1.Schema]
	targets reconcile.Mirror[*v1alpha1.Target]
	configs reconcile.Mirror[*v1alpha1.Config]
	// bound finds Configs by their Target's path, and users Targets by their Schema's.
	bound *reconcile.Index[*v1alpha1.Config]
	users *reconcile.Index[*v1alpha1.Target]

	mu    sync.Mutex
	sites map[api.Key]*tended
}

// tended is a site with what its Target's reconciler remembers of it.
type tended struct {
	*site.Site
	views views
}

// Register declares the controllers. The timeout bounds one run, and so one transaction.
func Register(rt *reconcile.Runtime, secrets *vault.Vault, timeout time.Duration) Screen {
	c := &control{
		rt: rt, vault: secrets, models: models{conn: rt.Conn}, sites: map[api.Key]*tended{},
		schemas: reconcile.Watch[*v1alpha1.Schema](rt), targets: reconcile.Watch[*v1alpha1.Target](rt), configs: reconcile.Watch[*v1alpha1.Config](rt),
	}
	c.bound = c.configs.Index(func(key api.Key, config *v1alpha1.Config) []string {
		return []string{key.Sibling("target", config.GetStatus().GetTarget()).Path()}
	})
	c.users = c.targets.Index(func(key api.Key, target *v1alpha1.Target) []string {
		return []string{key.Sibling("schema", target.GetSpec().GetSchema()).Path()}
	})
	c.configs.OnChange(func(key api.Key, old, now *v1alpha1.Config) {
		if now == nil {
			rt.Changed(deviceTopic(targetOf(key, old)))
		}
	})
	c.schemas.OnChange(func(key api.Key, _, now *v1alpha1.Schema) { c.models.keepOnly(key, now.GetStatus().GetDigest()) })
	reconcile.Register(rt, reconcile.Controller[*v1alpha1.Schema]{Reconcile: c.loadSchema, Cleanup: c.releaseSchema, Timeout: 10 * time.Minute})
	// Each device has a lane, so that those that do not answer hold up no others.
	reconcile.Register(rt, reconcile.Controller[*v1alpha1.Target]{
		Reconcile: c.tendTarget, Cleanup: c.releaseTarget, Timeout: timeout,
		Lane: func(target *v1alpha1.Target) string { return target.GetMetadata().GetName() },
	})
	reconcile.Register(rt, reconcile.Controller[*v1alpha1.Config]{
		Reconcile: c.applyConfig, Cleanup: c.removeConfig, Plan: c.planConfig, Screen: c.screenConfig, Timeout: timeout,
		Shard: func(key api.Key, config *v1alpha1.Config) string { return targetOf(key, config).Path() },
		Lane:  (*v1alpha1.Config).TargetName,
	})
	rt.Go(c.closeIdleSites)
	ForgetClearText(rt, "config", c.screenConfig)
	return c.screen
}

// targetOf keeps a Config with the device that has its values, whatever its labels come to say.
func targetOf(key api.Key, config *v1alpha1.Config) api.Key {
	return key.Sibling("target", cmp.Or(config.GetStatus().GetTarget(), config.TargetName()))
}

func deviceTopic(target api.Key) string { return "device " + target.Path() }

func configTopic(target api.Key, name string) string { return "device " + target.Path() + " " + name }

func (c *control) shelf(key api.Key) bulk.Shelf { return bulk.Shelf{Conn: c.rt.Conn, Key: key} }

func (c *control) site(target api.Key) *tended {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sites[target] == nil {
		c.sites[target] = &tended{Site: site.New(c.shelf(target), c.vault, site.Events{
			Device: func() { c.rt.Changed(deviceTopic(target)) },
			Config: func(name string) { c.rt.Changed(configTopic(target, name)) },
		})}
	}
	return c.sites[target]
}

// closeIdleSites hangs up on the devices that this replica no longer has, and at its end on all.
func (c *control) closeIdleSites(ctx context.Context) error {
	for running := true; running; {
		running = bus.Sleep(ctx, time.Second)
		var idle []*tended
		c.mu.Lock()
		maps.DeleteFunc(c.sites, func(key api.Key, s *tended) bool {
			if running && c.rt.Watched(deviceTopic(key)) {
				return false
			}
			idle = append(idle, s)
			return true
		})
		c.mu.Unlock()
		for _, s := range idle {
			s.Lock()
			s.Close()
			s.Unlock()
		}
	}
	return nil
}

// keptFor is the error of an object that cannot go before its users have.
func keptFor[T api.Object](users []reconcile.Found[T]) error {
	if len(users) == 0 {
		return nil
	}
	return reconcile.Waiting(api.ReasonDeleting, "it is kept while it is in use, by %s among %d in all", users[0].Key, len(users))
}
