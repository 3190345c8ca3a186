package rfc2136

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

// zone holds records by plain name. Neither a list nor a record in it is ever changed in place.
type zone struct {
	name    string
	records map[string][]dns.RR
	// below counts the names with records at or below each name.
	below map[string]int
}

func (z zone) set(name string, rrs []dns.RR) {
	delta := min(len(rrs), 1) - min(len(z.records[name]), 1)
	if z.records[name] = rrs; len(rrs) == 0 {
		delete(z.records, name)
	}
	for ; name != ""; name = parent(name) {
		z.below[name] += delta
	}
}

func parent(name string) string {
	_, rest, _ := strings.Cut(name, ".")
	return rest
}

func ofType(rrs []dns.RR, typ uint16) []dns.RR {
	return slices.DeleteFunc(slices.Clone(rrs), func(rr dns.RR) bool { return rr.Header().Rrtype != typ })
}

func value(rr dns.RR) string { return strings.TrimPrefix(rr.String(), rr.Header().String()) }

func values(rrs []dns.RR) (all []string) {
	for _, rr := range rrs {
		all = append(all, value(rr))
	}
	slices.Sort(all)
	return all
}

// zoneOf returns the closest zone around a name.
func (s *Server) zoneOf(name string) (zone, bool) {
	for ; name != ""; name = parent(name) {
		if z, ok := s.zones[name]; ok {
			return z, true
		}
	}
	return zone{}, false
}

// AddZone makes a zone with its SOA and NS records.
func (s *Server) AddZone(name string) {
	name = plain(name)
	s.mu.Lock()
	s.zones[name] = zone{name, map[string][]dns.RR{}, map[string]int{}}
	s.mu.Unlock()
	s.Add(name, "SOA", "ns.invalid. hostmaster.invalid. 1 3600 600 86400 30", 60)
	s.Add(name, "NS", "ns.invalid.", 60)
}

// Add adds a record unchecked, as a person would. The value is as in a zone file, with quotes
// around text. It panics on a record that is malformed or in no zone.
func (s *Server) Add(name, typ, value string, ttl int) {
	defer s.lock()()
	name = plain(name)
	rr, err := dns.NewRR(fmt.Sprintf("%s. %d IN %s %s", name, ttl, typ, value))
	z, ok := s.zoneOf(name)
	if err != nil || !ok {
		panic(fmt.Sprintf("rfc2136: cannot add %s %s %s: in a zone: %t, error: %v", name, typ, value, ok, err))
	}
	z.set(name, insert(z.records[name], rr))
}

// Remove deletes the records of a name and type behind their user's back.
func (s *Server) Remove(name, typ string) {
	defer s.lock()()
	name = plain(name)
	if z, ok := s.zoneOf(name); ok {
		z.set(name, slices.DeleteFunc(slices.Clone(z.records[name]), func(rr dns.RR) bool { return dns.TypeToString[rr.Header().Rrtype] == typ }))
	}
}

// Values returns the sorted values of a name and type, as in a zone file. No wildcard applies.
func (s *Server) Values(name, typ string) []string {
	defer s.lock()()
	z, _ := s.zoneOf(plain(name))
	return values(ofType(z.records[plain(name)], dns.StringToType[typ]))
}

// Names returns the sorted names that have records in a zone, without the last dot.
func (s *Server) Names(zone string) []string {
	defer s.lock()()
	return slices.Sorted(maps.Keys(s.zones[plain(zone)].records))
}

// SetMinTTL raises lower TTLs in updates without a word, as some hosts do.
func (s *Server) SetMinTTL(ttl uint32) {
	defer s.lock()()
	s.minTTL = ttl
}

func (s *Server) query(reply *dns.Msg) {
	q := reply.Question[0]
	name := plain(q.Name)
	z, ok := s.zoneOf(name)
	if !ok {
		reply.Rcode = dns.RcodeRefused
		return
	}
	for cut := name; cut != z.name; cut = parent(cut) {
		if reply.Ns = ofType(z.records[cut], dns.TypeNS); len(reply.Ns) > 0 {
			return
		}
	}
	reply.Authoritative = true
	source := name
	for encloser := name; z.below[encloser] == 0; {
		encloser = parent(encloser)
		source = "*." + encloser
	}
	for _, rr := range z.records[source] {
		if typ := rr.Header().Rrtype; typ == q.Qtype || typ == dns.TypeCNAME {
			rr = dns.Copy(rr)
			rr.Header().Name = q.Name
			reply.Answer = append(reply.Answer, rr)
		}
	}
	if len(reply.Answer) == 0 {
		reply.Ns = []dns.RR{dns.Copy(z.soa())}
	}
	if z.below[source] == 0 {
		reply.Rcode = dns.RcodeNameError
	}
}

func (z zone) soa() dns.RR { return ofType(z.records[z.name], dns.TypeSOA)[0] }

func (s *Server) transfer(reply *dns.Msg) {
	z, ok := s.zones[plain(reply.Question[0].Name)]
	if !ok {
		reply.Rcode = dns.RcodeNotAuth
		return
	}
	reply.Answer = []dns.RR{z.soa()}
	for _, rrs := range z.records {
		for _, rr := range rrs {
			if rr.Header().Rrtype != dns.TypeSOA {
				reply.Answer = append(reply.Answer, rr)
			}
		}
	}
	reply.Answer = append(reply.Answer, z.soa())
}
