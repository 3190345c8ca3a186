package decide

import (
	"net/netip"
	"slices"
)

// Cluster is what is known of one cluster that a set takes its nodes from.
type Cluster struct {
	Name string
	// Matching are the addresses of its matching nodes, unless its facts are Stale.
	Matching []netip.Addr
	Stale    bool
	// Last is what it contributed when its facts were last fresh, if Known.
	Last  []netip.Addr
	Known bool
}

// Contribution returns the cluster's part of the set. Stale facts change nothing.
func (c Cluster) Contribution() (addresses []netip.Addr, known bool) {
	if c.Stale {
		return c.Last, c.Known
	}
	return c.Matching, true
}

// NodeAddresses returns what a name should point at, sorted. Nothing means that the name is to stay
// as it is: no node matches, or there is no telling which addresses are a stale cluster's.
func NodeAddresses(clusters []Cluster) (all []netip.Addr) {
	if !slices.ContainsFunc(clusters, func(c Cluster) bool { return !c.Stale }) {
		return nil
	}
	for _, c := range clusters {
		addresses, known := c.Contribution()
		if !known {
			return nil
		}
		all = append(all, addresses...)
	}
	slices.SortFunc(all, netip.Addr.Compare)
	return slices.Compact(all)
}
