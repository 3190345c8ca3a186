package dns

import (
	"context"
	"fmt"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/services/dns/internal/authority"
	"keelson.dev/keelson/services/dns/internal/record"
)

// port is where builtin answers. It can outlast a runtime, because a restore or a new key stops the
// runtimes of all replicas at once.
type port struct {
	cfg *Config
	// kept is the server that runs for the configuration's Lifetime, once it has been opened.
	kept *authority.Server
}

// serve answers from a runtime's records.
func (p *port) serve(rt *reconcile.Runtime, records *record.Reconciler) error {
	cfg := p.cfg
	if cfg.Listen == "" {
		return nil
	}
	table, err := authority.NewTable(cfg.Zones.names(), cfg.NameServers, reconcile.Watch[*v1alpha1.DNSRecord](rt).Loaded)
	if err != nil {
		return fmt.Errorf("--dns-name-servers: %w", err)
	}
	records.Serve(rt, table)
	if p.kept != nil {
		p.kept.Use(table)
		return nil
	}
	server, err := authority.Listen(cfg.Listen, table)
	if err != nil {
		return fmt.Errorf("the builtin DNS server: %w; choose another address with --dns", err)
	}
	if cfg.Listening != nil {
		cfg.Listening(server.Address())
	}
	if cfg.Lifetime != nil {
		p.kept = server
		go server.Serve(cfg.Lifetime)
		return nil
	}
	rt.Go(func(ctx context.Context) error {
		server.Serve(ctx)
		return nil
	})
	return nil
}
