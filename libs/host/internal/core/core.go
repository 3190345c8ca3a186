// Package core is the work that belongs to no one service: Providers, Secrets, intents on
// malformed subjects, and the facts of clusters that are gone.
package core

import (
	"context"
	"time"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/libs/secret"
	"keelson.dev/keelson/libs/secret/vault"
)

// Config is what the work needs.
type Config struct {
	Accounts *account.Resolver
	Secrets  *vault.Vault
	Keys     *secret.Keyring
	// SealKey is the ID of the key that all Secrets should be sealed to.
	SealKey          string
	ClusterRetention time.Duration
}

type core struct {
	Config
	rt *reconcile.Runtime
}

// Setup declares the work on a runtime.
func Setup(rt *reconcile.Runtime, cfg Config) {
	c := &core{Config: cfg, rt: rt}
	reconcile.Register(rt, reconcile.Controller[*v1alpha1.Provider]{Reconcile: c.checkProvider, Cleanup: c.releaseProvider})
	rt.Sole("keeping the streams", c.keepStreams)
	rt.Sole("tending secrets", c.tendSecrets)
	rt.Sole("reporting stray intents", c.reportStrays)
	rt.Sole("dropping the facts of silent clusters", c.dropSilentClusters)
}

// keepStreams makes again the streams that no feed would miss, such as the history of statuses.
func (c *core) keepStreams(ctx context.Context) (err error) {
	for err == nil && bus.Sleep(ctx, 5*time.Second) {
		err = c.rt.Conn.Ensure(ctx)
	}
	return err
}

// patience returns when to look again at something that has been waited for since a time.
func patience(since time.Time) time.Duration {
	return min(max(time.Since(since)/4, 200*time.Millisecond), 30*time.Second)
}
