// Package dns is the service that makes DNSRecords and NodeDNSRecordSets true, and that answers
// queries for the records of the builtin provider.
package dns

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/host"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/services/dns/internal/authority"
	"keelson.dev/keelson/services/dns/internal/nodeset"
	"keelson.dev/keelson/services/dns/internal/provider"
	"keelson.dev/keelson/services/dns/internal/provider/cloudflare"
	"keelson.dev/keelson/services/dns/internal/provider/digitalocean"
	"keelson.dev/keelson/services/dns/internal/provider/rfc2136"
	"keelson.dev/keelson/services/dns/internal/provider/route53"
	"keelson.dev/keelson/services/dns/internal/record"
	"keelson.dev/keelson/services/dns/internal/zones"
)

var drivers = map[string]provider.Driver{
	account.AWS:          route53.Driver,
	account.Cloudflare:   cloudflare.Driver,
	account.DigitalOcean: digitalocean.Driver,
	account.RFC2136:      rfc2136.Driver,
}

// New returns the service. The configuration is read when the service starts.
func New(cfg *Config) host.Service {
	return host.Service{Name: "dns", Setup: func(env *host.Env) error {
		if cfg.DriftInterval < 0 {
			return errors.New("--dns-drift-interval must be above 0")
		}
		records := &record.Reconciler{
			Account:       env.Accounts().Resolve,
			PermitBuiltin: cfg.Zones.permit,
			Zones:         zones.NewPool(drivers, cmp.Or(cfg.DriftInterval, defaultDriftInterval)),
		}
		records.Register(env.Runtime)
		sets := &nodeset.Reconciler{Nodes: env.Nodes(), PermitCluster: cfg.Clusters.permit}
		sets.Register(env.Runtime)
		return serve(cfg, env.Runtime, records)
	}}
}

func serve(cfg *Config, rt *reconcile.Runtime, records *record.Reconciler) error {
	if cfg.Listen == "" {
		return nil
	}
	table, err := authority.NewTable(cfg.Zones.names(), cfg.NameServers, reconcile.Watch[*v1alpha1.DNSRecord](rt).Loaded)
	if err != nil {
		return fmt.Errorf("--dns-name-servers: %w", err)
	}
	records.Serve(rt, table)
	server, err := authority.Listen(cfg.Listen, table)
	if err != nil {
		return fmt.Errorf("the builtin DNS server: %w; choose another address with --dns", err)
	}
	if cfg.Listening != nil {
		cfg.Listening(server.Address())
	}
	rt.Go(func(ctx context.Context) error {
		server.Serve(ctx)
		return nil
	})
	return nil
}
