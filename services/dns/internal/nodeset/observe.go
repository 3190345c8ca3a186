package nodeset

import (
	"cmp"
	"net/netip"
	"slices"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/match"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/services/dns/internal/decide"
)

// The address types that a node has itself. The others are the two spellings of FloatingIP.
const externalIP, internalIP = "ExternalIP", "InternalIP"

// observe returns the set's clusters, and what is wrong with one of them. It returns no cluster if
// the operator does not allow them all.
func (r *Reconciler) observe(run *run) (clusters []decide.Cluster, objection error) {
	spec := run.Object.GetSpec()
	names := slices.Compact(slices.Sorted(slices.Values(spec.GetMatch().GetClusters())))
	if len(names) == 0 {
		names = []string{run.Key().Cluster}
	}
	for _, name := range names {
		if err := r.PermitCluster(run.Key(), name); err != nil {
			return nil, reconcile.Stalled("NotAllowed", "spec.match.clusters: %w", err)
		}
		nodes, err := r.Nodes.Select(run, name, spec.GetMatch())
		objection = cmp.Or(objection, err)
		c := decide.Cluster{Name: name, Stale: err != nil}
		for _, node := range nodes {
			c.Matching = append(c.Matching, r.addresses(run, name, node)...)
		}
		for _, last := range run.Object.GetStatus().GetClusters() {
			if last.GetName() == name {
				c.Last, c.Known = decide.ParseAddresses(last.GetAddresses()), true
			}
		}
		clusters = append(clusters, c)
	}
	return clusters, objection
}

func (r *Reconciler) addresses(run *run, cluster string, node *match.Node) []netip.Addr {
	switch cmp.Or(run.Object.GetSpec().GetAddressType(), externalIP) {
	case externalIP:
		return node.ExternalIPs
	case internalIP:
		return node.InternalIPs
	}
	var floating []string
	for _, pool := range r.pools.Lookup(run, holder(cluster, node.Name)) {
		for ip, status := range pool.Object.GetStatus().GetIps() {
			if active(status) && status.GetNodeName() == node.Name {
				floating = append(floating, ip)
			}
		}
	}
	return decide.ParseAddresses(floating)
}

func holdersOf(key api.Key, pool *v1alpha1.FloatingIPPool) (holders []string) {
	for _, status := range pool.GetStatus().GetIps() {
		if active(status) {
			holders = append(holders, holder(key.Cluster, status.GetNodeName()))
		}
	}
	return holders
}

func holder(cluster, node string) string    { return cluster + "/" + node }
func active(status *v1alpha1.IPStatus) bool { return status.GetState() == "active" }

// remember puts each cluster's part into the status, and reports whether there is any to store. A
// set over one cluster needs none, as it holds whole while that is stale.
func remember(set *v1alpha1.NodeDNSRecordSet, clusters []decide.Cluster) bool {
	if len(decide.NodeAddresses(clusters)) == 0 {
		return false
	}
	set.Status.Clusters = nil
	if len(clusters) == 1 {
		return false
	}
	for _, c := range clusters {
		addresses, _ := c.Contribution()
		sorted := slices.SortedFunc(slices.Values(addresses), netip.Addr.Compare)
		set.Status.Clusters = append(set.Status.Clusters, &v1alpha1.ClusterAddresses{Name: c.Name, Addresses: decide.Texts(slices.Compact(sorted))})
	}
	return true
}
