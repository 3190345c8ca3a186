package v1alpha1

// Check parses the address, if its type says that it is an IP address.
func (x *NodeAddress) Check() []Violation {
	var vs violations
	if x.GetType() == "ExternalIP" || x.GetType() == "InternalIP" {
		vs.addresses("address", []string{x.GetAddress()})
	}
	for i := range vs {
		vs[i].Path = vs[i].Path[:1]
	}
	return vs
}
