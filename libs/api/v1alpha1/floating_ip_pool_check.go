package v1alpha1

// Check parses the addresses, and asks for enough to know which ones are meant.
func (x *FloatingIPPoolSpec) Check() []Violation {
	var vs violations
	vs.objectName("provider", x.GetProvider())
	vs.addresses("ips", x.GetIps())
	if len(x.GetIps()) == 0 && x.GetDesiredIps() == 0 {
		vs.add("ips", "give ips, desiredIPs or both")
	}
	if int(x.GetDesiredIps()) > len(x.GetIps()) && x.GetRegion() == "" {
		vs.add("region", "is required to allocate the addresses that ips lacks")
	}
	if len(x.GetMatch().GetClusters()) > 0 {
		vs.add("match.clusters", "a pool takes nodes from its own cluster only")
	}
	if x.GetMatch().GetIncludeNotReady() {
		vs.add("match.includeNotReady", "a pool's addresses go to Ready nodes only")
	}
	return vs
}

// Holds names the addresses that Keelson allocated and has not released, which may be billed.
func (x *FloatingIPPool) Holds() (held []string) {
	for _, a := range x.GetStatus().GetAllocated() {
		held = append(held, "address "+a.GetIp()+" in "+a.GetRegion()+" at "+a.GetProvider())
	}
	for _, p := range x.GetStatus().GetPendingAllocations() {
		held = append(held, "possibly an address in "+p.GetRegion()+" at "+p.GetProvider()+", from a call that got no answer")
	}
	for _, a := range x.GetStatus().GetAmbiguous() {
		held = append(held, "address "+a.GetIp()+", which may or may not have been allocated for this pool")
	}
	return held
}
