package provider

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// The record types that Keelson writes, or that can be in its way.
const (
	A     = "A"
	AAAA  = "AAAA"
	TXT   = "TXT"
	CNAME = "CNAME"
	NS    = "NS"
	// Special stands for anything else that rules out plain addresses. Its value says what it is.
	Special = "special"
)

// Record is one value at one name.
type Record struct {
	Name, Type string
	// Value is an address in its shortest form, or text as in a zone file without the outer quotes.
	Value string
	TTL   int32
	// ID is the provider's handle, where it has them.
	ID string
	// Proxied is Cloudflare's flag. A proxied record's TTL cannot be set.
	Proxied bool
}

// Data returns the value as in a zone file.
func (r Record) Data() string {
	if r.Type == TXT {
		return `"` + r.Value + `"`
	}
	return r.Value
}

// AddressRecord returns the A or AAAA record for an address.
func AddressRecord(name string, addr netip.Addr, ttl int32) Record {
	r := Record{Name: name, Type: AAAA, Value: addr.String(), TTL: ttl}
	if addr.Is4() {
		r.Type = A
	}
	return r
}

// Records holds records by name.
type Records map[string][]Record

// Add takes a record as a provider spells it, and drops it if it could be of no consequence.
func (rs Records) Add(r Record) {
	r.Name = strings.ToLower(strings.TrimSuffix(r.Name, "."))
	switch r.Type {
	case A, AAAA:
		if addr, err := netip.ParseAddr(r.Value); err == nil {
			r.Value = addr.String()
		}
	case TXT:
		if !strings.HasPrefix(r.Name, markerLabel) {
			return
		}
		if n := len(r.Value); n >= 2 && r.Value[0] == '"' && r.Value[n-1] == '"' {
			r.Value = r.Value[1 : n-1]
		}
	case CNAME, NS, Special:
	default:
		return
	}
	rs[r.Name] = append(rs[r.Name], r)
}

// Entry is all that bears on one name's addresses.
type Entry struct {
	// Addresses are the A and AAAA records at the name.
	Addresses []Record
	// Markers are the TXT records at its MarkerName.
	Markers []Record
	// Obstacle, if set, is something that addresses cannot be put beside, such as "a CNAME record".
	Obstacle string
}

// Entry gathers a name's records, sorted by value.
func (rs Records) Entry(zone, name string) (e Entry) {
	for _, r := range rs[name] {
		switch {
		case r.Type == A || r.Type == AAAA:
			e.Addresses = append(e.Addresses, r)
		case r.Type == CNAME:
			e.Obstacle = "a CNAME record"
		case r.Type == NS && name != zone:
			e.Obstacle = "a delegation to other name servers"
		case r.Type == Special:
			e.Obstacle = r.Value
		}
	}
	marker := MarkerName(zone, name)
	e.Obstacle, e.Markers = cmp.Or(e.Obstacle, rs.obstacleAround(zone, name, marker)), OfType(rs[marker], TXT)
	for _, records := range [][]Record{e.Addresses, e.Markers} {
		slices.SortStableFunc(records, func(a, b Record) int { return strings.Compare(a.Value, b.Value) })
	}
	return e
}

// obstacleAround finds what would leave a name's addresses unserved, or without their marker.
func (rs Records) obstacleAround(zone, name, marker string) string {
	for above := name; strings.HasSuffix(above, "."+zone); _, above, _ = strings.Cut(above, ".") {
		if len(OfType(rs[above], NS)) > 0 {
			return "the zone " + above + " around it"
		}
	}
	if len(OfType(rs[marker], CNAME)) > 0 {
		return "a CNAME record in the place of its marker, " + marker
	}
	return ""
}

// OfType returns a copy of the records of one type.
func OfType(records []Record, typ string) (of []Record) {
	for _, r := range records {
		if r.Type == typ {
			of = append(of, r)
		}
	}
	return of
}

const markerLabel = "_keelson"

// MarkerName returns where the TXT record that names a name's owner is kept. It is a name of its
// own, so other TXT records are never touched, and lies in the zone even for the apex.
func MarkerName(zone, name string) string {
	marker := markerLabel + "." + name
	if parent, wild := strings.CutPrefix(name, "*."); wild {
		marker = markerLabel + "-wildcard." + parent
	}
	if len(marker) > 253 {
		digest := sha256.Sum256([]byte(name))
		marker = fmt.Sprintf("%s-%x.%s", markerLabel, digest[:10], zone)
	}
	return marker
}
