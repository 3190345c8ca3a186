// Package host runs services: it connects them, gives them their runtime and inputs, serves their
// health and metrics, and stops them for a restore. One process may hold one service or several.
package host

import (
	"sync"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/match"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/libs/secret/vault"
)

// Service is one of Keelson's services.
type Service struct {
	Name string
	// Setup declares the service's controllers, inputs and tasks, and returns. It is called again,
	// with a new Env and after the old one's tasks have ended, whenever the installation changes.
	Setup func(*Env) error
	// Keyless is for a service that must not be able to open secrets, and has no Accounts or Secrets.
	Keyless bool
}

// Env is what a service is set up with. Its methods are for use during Setup, and each declares
// its input the first time that it is called.
type Env struct {
	Runtime *reconcile.Runtime
	// Installation may be empty for a Keyless service that starts before all others.
	Installation bus.Installation

	Nodes    func() *match.Nodes
	Secrets  func() *vault.Vault
	Accounts func() *account.Resolver

	checks []func() error
}

// ReadyWhen adds a condition to the process's readiness. The function returns what is missing.
func (e *Env) ReadyWhen(check func() error) { e.checks = append(e.checks, check) }

func (h *Host) newEnv(conn *bus.Conn, service string, inst bus.Installation) *Env {
	rt := reconcile.New(conn, reconcile.Options{
		Service: service, Replica: h.cfg.Replica, Installation: inst.ID,
		Workers: h.cfg.Workers, Retention: h.cfg.Retention, Log: h.cfg.Log.Named(service),
	})
	e := &Env{Runtime: rt, Installation: inst}
	e.Nodes = sync.OnceValue(func() *match.Nodes { return match.Watch(rt) })
	e.Secrets = sync.OnceValue(func() *vault.Vault { return vault.Watch(rt, h.keys) })
	e.Accounts = sync.OnceValue(func() *account.Resolver { return account.Watch(rt, h.cfg.Accounts, e.Secrets()) })
	return e
}
