package placement

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// leastPatience is how long an address that has a node to go to stays in DNS, where the TTL is
// shorter. Taking it out sooner would reach few resolvers before it is back.
const leastPatience = time.Minute

// publish works out the DNS name's addresses: those that reach a matching node or soon will again.
// The name keeps its last ones rather than have none.
func (d *decider) publish() {
	status := d.out.Status
	if d.Spec.GetDnsRecordSet() == nil || d.Deleting {
		status.DnsAddresses = nil
		return
	}
	patience := seconds(d.Spec.GetFailoverGraceSeconds()) + max(leastPatience, time.Duration(d.Spec.GetDnsRecordSet().GetTtl())*time.Second)
	var ips []string
	for _, m := range d.members {
		since := m.is.GetStrandedSince()
		moving := m.enabled && m.published && since != nil && (m.bound || m.busy() || d.inGrace(m))
		if m.is.GetState() == Active || (moving && d.until(since.AsTime().Add(patience))) {
			ips = append(ips, m.IP)
		}
	}
	if len(ips) > 0 {
		status.DnsAddresses = slices.SortedFunc(slices.Values(ips), compareIPs)
	}
}

func (d *decider) summarise() {
	status := d.out.Status
	for _, m := range d.members {
		if cause := d.Failed[m.IP]; cause != "" {
			if m.is.Error = cause; m.is.GetState() == NoMatch || m.is.GetState() == Unassigned {
				m.is.State = Error
			}
			d.problem(ProviderError, "%s: %s", m.IP, cause)
		}
	}

	const shown = 4
	var parts []string
	for _, ip := range slices.SortedFunc(maps.Keys(status.GetIps()), compareIPs) {
		switch s := status.GetIps()[ip]; s.GetState() {
		case Disabled:
		case Active:
			parts = append(parts, ip+"="+s.GetNodeName())
		default:
			parts = append(parts, ip+"=<"+s.GetState()+">")
		}
	}
	if len(parts) > shown {
		parts = append(parts[:shown-1], fmt.Sprintf("+%d more", len(parts)-shown+1))
	}
	status.Summary = strings.Join(parts, ",")
}
