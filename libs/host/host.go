package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/host/internal/core"
	"keelson.dev/keelson/libs/secret"
)

// Host runs the services of one process.
type Host struct {
	cfg      Config
	services []Service
	keyless  bool
	keys     *secret.Keyring
	// running is nil while the services are not.
	running atomic.Pointer[[]*Env]
}

// New returns a host that does nothing until it is Run.
func New(cfg Config, services ...Service) *Host {
	cfg.Log = cmp.Or(cfg.Log, zap.NewNop())
	cfg.Replica = cmp.Or(cfg.Replica, replicaName())
	cfg.NATS.Patient, cfg.NATS.Log, cfg.NATS.Name = true, cfg.Log, "keelson-"+services[0].Name+"-"+cfg.Replica
	h := &Host{cfg: cfg, services: services, keyless: !slices.ContainsFunc(services, func(s Service) bool { return !s.Keyless })}
	// The kinds and chores that belong to no one service are shared among the replicas of all.
	if !h.keyless {
		h.services = append(slices.Clone(services), Service{Name: "core", Setup: func(e *Env) error {
			core.Setup(e.Runtime, core.Config{
				Accounts: e.Accounts(), Secrets: e.Secrets(), Keys: h.keys, SealKey: e.Installation.SealKey,
				ClusterRetention: cmp.Or(cfg.ClusterRetention, 24*time.Hour),
			})
			return nil
		}})
	}
	return h
}

// Run runs the services until the context ends, and then hands their work over. While NATS is
// away it waits.
func (h *Host) Run(ctx context.Context) (err error) {
	defer func() {
		if ctx.Err() != nil {
			err = nil
		}
	}()
	if h.cfg.Workers < 0 || h.cfg.Retention < 0 || h.cfg.ClusterRetention < 0 {
		return errors.New("--workers, --retention and --cluster-retention must be above 0")
	}
	if h.cfg.HTTP != "" {
		stop, err := h.serve()
		if err != nil {
			return err
		}
		defer stop()
	}
	h.cfg.Log.Info("starting", zap.String("replica", h.cfg.Replica))
	conn, err := bus.Connect(h.cfg.NATS)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.Ensure(ctx); err != nil {
		return err
	}
	inst, err := h.join(ctx, conn)
	for err == nil && ctx.Err() == nil {
		inst, err = h.runUntilChanged(ctx, conn, inst)
	}
	return err
}

// runUntilChanged returns the installation that has taken the place of the one it is given.
func (h *Host) runUntilChanged(ctx context.Context, conn *bus.Conn, inst bus.Installation) (bus.Installation, error) {
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var next bus.Installation
	var watchErr error
	watching.Go(func() {
		next, watchErr = h.awaitChange(ctx, conn, inst)
		cancel()
	})
	var err error
	if inst.Restoring {
		h.cfg.Log.Warn("a backup is being restored; the services wait for that to finish")
	} else if err = h.runServices(ctx, conn, inst); err != nil {
		cancel()
	}
	watching.Wait()
	return next, errors.Join(err, watchErr)
}

func (h *Host) runServices(ctx context.Context, conn *bus.Conn, inst bus.Installation) error {
	var envs []*Env
	for _, s := range h.services {
		env := h.newEnv(conn, s.Name, inst)
		if err := s.Setup(env); err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
		envs = append(envs, env)
	}
	h.running.Store(&envs)
	defer h.running.Store(nil)
	g, ctx := errgroup.WithContext(ctx)
	for _, env := range envs {
		g.Go(func() error {
			if err := env.Runtime.Run(ctx); err != nil {
				return fmt.Errorf("%s: %w", env.Runtime.Service, err)
			}
			return nil
		})
	}
	return g.Wait()
}

// Ready returns what keeps the process from being ready, or nil.
func (h *Host) Ready() error {
	envs := h.running.Load()
	if envs == nil {
		return errors.New("waiting for NATS, or for a restore to finish")
	}
	for _, env := range *envs {
		if !env.Runtime.Ready() {
			return fmt.Errorf("%s: catching up with NATS", env.Runtime.Service)
		}
		for _, check := range env.checks {
			if err := check(); err != nil {
				return fmt.Errorf("%s: %w", env.Runtime.Service, err)
			}
		}
	}
	return nil
}
