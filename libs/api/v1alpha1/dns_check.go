package v1alpha1

import (
	"cmp"

	"keelson.dev/keelson/libs/dnsname"
)

// Check parses the names and addresses.
func (x *DNSRecordSpec) Check() []Violation {
	var vs violations
	vs.objectName("provider", x.GetProvider())
	vs.recordName(x.GetZone(), x.GetRecordName())
	vs.addresses("addresses", x.GetAddresses())
	return vs
}

// Holds names the records at outside providers. Those of builtin end with the object.
func (x *DNSRecord) Holds() (held []string) {
	published := x.GetStatus().GetPublished()
	for _, place := range append([]*RecordPlace{{Provider: published.GetProvider(), Name: published.GetName()}}, x.GetStatus().GetPending()...) {
		if place.GetName() != "" && place.GetProvider() != "builtin" {
			held = append(held, "the address records of "+place.GetName()+" and their TXT marker at "+place.GetProvider())
		}
	}
	for _, left := range x.GetStatus().GetLeftBehind() {
		held = append(held, left.Describe())
	}
	return held
}

// Describe says what there is to remove, and where.
func (x *LeftRecord) Describe() string {
	return "the address records of " + x.GetName() + " and their TXT marker at " + x.GetServer() + ", if the zone " + x.GetZone() + " is still there"
}

// Check parses the names.
func (x *DNSRecordSet) Check() []Violation {
	var vs violations
	vs.objectName("provider", x.GetProvider())
	vs.recordName(x.GetZone(), x.GetRecordName())
	return vs
}

// Check asks for a provider in one of its two places.
func (x *NodeDNSRecordSetSpec) Check() []Violation {
	var vs violations
	vs.objectName("provider", x.GetProvider())
	if x.GetDnsRecordSet() != nil && cmp.Or(x.GetDnsRecordSet().GetProvider(), x.GetProvider()) == "" {
		vs.add("dnsRecordSet.provider", "is required")
	}
	return vs
}

// Record returns the DNSRecord that gives the set these addresses. The provider stands in for an absent one.
func (x *DNSRecordSet) Record(provider string, addresses []string) *DNSRecord {
	return &DNSRecord{Spec: &DNSRecordSpec{
		Provider:   cmp.Or(x.GetProvider(), provider),
		Zone:       x.GetZone(),
		RecordName: x.GetRecordName(),
		Ttl:        x.GetTtl(),
		Adopt:      x.GetAdopt(),
		Addresses:  addresses,
	}}
}

// recordName leaves empty values to the schema, which requires both.
func (vs *violations) recordName(zone, record string) {
	if zone == "" {
		return
	}
	if _, err := dnsname.Zone(zone); err != nil {
		vs.add("zone", "%v", err)
	} else if _, err := dnsname.Full(zone, record); err != nil && record != "" {
		vs.add("recordName", "%v", err)
	}
}
