package ipam

import (
	"cmp"
	"context"
	"slices"

	"keelson.dev/keelson/libs/match"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/services/ipam/internal/cloud"
	"keelson.dev/keelson/services/ipam/internal/placement"
	"keelson.dev/keelson/services/ipam/internal/pool"
	"keelson.dev/keelson/services/ipam/internal/providers"
)

// surroundings reads the mirrors for a pass. While the facts are stale it returns the error that holds the pool.
func (r *reconciler) surroundings(run *poolRun) (pool.Pool, error) {
	key, spec, status := run.Key(), run.Object.GetSpec(), run.Object.GetStatus()
	p := pool.Pool{
		Spec: spec, Status: status, Deleting: run.Deleting(), Since: run.Since(), Timing: r.timing,
		Owner:      cloud.Owner{Installation: run.Installation(), Pool: key.Path()},
		Neighbours: neighbours{r.pools, run},
		Open: func(ctx context.Context, provider, region string) (providers.Site, error) {
			a, err := r.accounts.Resolve(run, provider)
			if err != nil {
				return providers.Site{}, err
			}
			site, err := r.inventories.Open(ctx, provider, a, region)
			if err != nil {
				return site, reconcile.Stalled("UnsupportedProvider", "spec.provider: %s: %w", provider, err)
			}
			return site, nil
		},
		NodeOn: func(m cloud.Machine) (placement.Node, bool) {
			for _, n := range r.nodes.OnMachine(run, key.Cluster, m.ID()) {
				if node := nodeOf(n, false); node.Machine == m {
					return node, true
				}
			}
			return placement.Node{}, false
		},
	}
	if run.Deleting() {
		return p, nil
	}
	record := r.records.Get(run, "")
	p.Served = slices.Concat(record.GetSpec().GetAddresses(), record.GetStatus().GetPublished().GetAddresses())
	if len(status.GetDnsAddresses()) == 0 && spec.GetDnsRecordSet() != nil {
		// The record has outlived the pool's status, and remembers for it.
		status.DnsAddresses = slices.Clone(record.GetSpec().GetAddresses())
	}
	matching, err := r.nodes.Select(run, key.Cluster, spec.GetMatch())
	for _, n := range matching {
		p.Matching = append(p.Matching, nodeOf(n, true))
	}
	return p, err
}

func nodeOf(n *match.Node, matches bool) placement.Node {
	machine, region := cloud.Locate(n.ProviderID)
	return placement.Node{Name: n.Name, ProviderID: n.ProviderID, Machine: machine, Region: cmp.Or(region, n.Region), Zone: n.Zone, Matches: matches}
}
