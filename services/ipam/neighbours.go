package ipam

import (
	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/services/ipam/internal/cloud"
	"keelson.dev/keelson/services/ipam/internal/placement"
)

// holdings indexes a pool by the addresses that it has, and by the machines that they are on.
func holdings(_ api.Key, p *v1alpha1.FloatingIPPool) (values []string) {
	status := p.GetStatus()
	for ip, s := range status.GetIps() {
		if !placement.Holds(status, ip) {
			continue
		}
		values = append(values, status.GetCloud()+" "+ip)
		if m := placement.Target(s); m != "" {
			values = append(values, status.GetCloud()+" "+string(m))
		}
	}
	return values
}

// neighbours is the pool.Neighbours of a run, which runs again when an answer changes.
type neighbours struct {
	pools *reconcile.Index[*v1alpha1.FloatingIPPool]
	run   *poolRun
}

// Rival does not name another tenant's pool.
func (n neighbours) Rival(cloud, ip string, holding bool) string {
	self := reconcile.Found[*v1alpha1.FloatingIPPool]{Key: n.run.Key(), Object: n.run.Object}
	for _, other := range n.pools.Lookup(n.run, cloud+" "+ip) {
		switch {
		case other.Key == self.Key || (holding && self.CompareAge(other) < 0):
		case other.Key.Tenant() == self.Key.Tenant():
			return other.Key.String()
		default:
			return "a pool in another namespace"
		}
	}
	return ""
}

func (n neighbours) On(in string, m cloud.Machine) (ips []string) {
	for _, other := range n.pools.Lookup(n.run, in+" "+string(m)) {
		for ip, s := range other.Object.GetStatus().GetIps() {
			if other.Key != n.run.Key() && placement.Target(s) == m {
				ips = append(ips, ip)
			}
		}
	}
	return ips
}
