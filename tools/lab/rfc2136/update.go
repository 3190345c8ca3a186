package rfc2136

import (
	"maps"
	"slices"

	"github.com/miekg/dns"
)

// maxPerType is BIND's default for max-records-per-type.
const maxPerType = 100

// update follows RFC 2136, section 3, and changes nothing unless it returns success.
func (s *Server) update(request *dns.Msg, call *Call) int {
	z, ok := s.zones[call.Name]
	if !ok {
		return dns.RcodeNotAuth
	}
	for _, rr := range slices.Concat(request.Answer, request.Ns) {
		if !dns.IsSubDomain(z.name+".", rr.Header().Name) {
			return dns.RcodeNotZone
		}
	}
	if rcode := z.check(request.Answer); rcode != dns.RcodeSuccess {
		return rcode
	}
	edited := map[string][]dns.RR{}
	for _, rr := range request.Ns {
		h := rr.Header()
		name := plain(h.Name)
		rrs, seen := edited[name]
		if !seen {
			rrs = z.records[name]
		}
		h.Ttl = max(h.Ttl, s.minTTL)
		if edited[name] = edit(rrs, rr); len(ofType(edited[name], h.Rrtype)) > maxPerType {
			return dns.RcodeServerFailure
		}
	}
	for _, name := range slices.Sorted(maps.Keys(edited)) {
		for _, typ := range []uint16{dns.TypeA, dns.TypeAAAA, dns.TypeCNAME, dns.TypeTXT} {
			if before, after := values(ofType(z.records[name], typ)), values(ofType(edited[name], typ)); !slices.Equal(before, after) {
				call.Changes = append(call.Changes, Change{name, dns.TypeToString[typ], before, after})
			}
		}
		z.set(name, edited[name])
	}
	call.Applied = call.Op == Update
	return dns.RcodeSuccess
}

func (z zone) check(prerequisites []dns.RR) int {
	type set struct {
		name string
		typ  uint16
	}
	exact := map[set][]dns.RR{}
	for _, rr := range prerequisites {
		h := rr.Header()
		there, missing, present := z.records[plain(h.Name)], dns.RcodeNameError, dns.RcodeYXDomain
		if h.Rrtype != dns.TypeANY {
			there, missing, present = ofType(there, h.Rrtype), dns.RcodeNXRrset, dns.RcodeYXRrset
		}
		switch {
		case h.Ttl != 0:
			return dns.RcodeFormatError
		case h.Class == dns.ClassANY && len(there) == 0:
			return missing
		case h.Class == dns.ClassNONE && len(there) > 0:
			return present
		case h.Class == dns.ClassINET:
			at := set{plain(h.Name), h.Rrtype}
			exact[at] = append(exact[at], rr)
		}
	}
	for at, want := range exact {
		if !slices.Equal(values(want), values(ofType(z.records[at.name], at.typ))) {
			return dns.RcodeNXRrset
		}
	}
	return dns.RcodeSuccess
}

// edit applies one line of an update to a name's records.
func edit(rrs []dns.RR, line dns.RR) []dns.RR {
	h := line.Header()
	if h.Class != dns.ClassINET {
		return slices.DeleteFunc(slices.Clone(rrs), func(rr dns.RR) bool {
			typ := rr.Header().Rrtype
			return typ != dns.TypeSOA && (h.Rrtype == dns.TypeANY || h.Rrtype == typ) && (h.Class == dns.ClassANY || value(rr) == value(line))
		})
	}
	// What would stand beside a CNAME is dropped without a word (section 3.4.2.2).
	if len(rrs) > 0 && (rrs[0].Header().Rrtype == dns.TypeCNAME) != (h.Rrtype == dns.TypeCNAME) {
		return rrs
	}
	return insert(rrs, line)
}

// insert gives the whole set the new record's TTL.
func insert(rrs []dns.RR, added dns.RR) []dns.RR {
	result := []dns.RR{added}
	for _, rr := range rrs {
		if h := rr.Header(); h.Rrtype == added.Header().Rrtype {
			if dns.IsDuplicate(rr, added) {
				continue
			}
			rr = dns.Copy(rr)
			rr.Header().Ttl = added.Header().Ttl
		}
		result = append(result, rr)
	}
	return result
}
