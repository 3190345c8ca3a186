// Package dns is the service that makes DNSRecords and NodeDNSRecordSets true, and that answers
// queries for the records of the builtin provider.
package dns

import (
	"cmp"
	"errors"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/host"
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
	builtin := &port{cfg: cfg}
	return host.Service{Name: "dns", Setup: func(env *host.Env) error {
		if cfg.DriftInterval < 0 {
			return errors.New("--dns-drift-interval must be above 0")
		}
		records := &record.Reconciler{
			Account:       env.Accounts().Resolve,
			PermitBuiltin: cfg.Zones.permit,
			Unassigned:    len(cfg.Zones) == 0,
			Zones:         zones.NewPool(drivers, cmp.Or(cfg.DriftInterval, defaultDriftInterval)),
		}
		records.Register(env.Runtime)
		sets := &nodeset.Reconciler{Nodes: env.Nodes(), PermitCluster: cfg.Clusters.permit}
		sets.Register(env.Runtime)
		return builtin.serve(env.Runtime, records)
	}}
}
