// Package decide works out what the dns service should do, from plain values and without calls.
// The reconcilers carry its decisions out, and keelson plan prints them.
package decide

import (
	"fmt"
	"net/netip"
	"slices"

	"keelson.dev/keelson/services/dns/internal/provider"
)

// DefaultTTL is for a spec that gives none.
const DefaultTTL = 60

const markerTTL = 300

// Wish is what one object wants at a name.
type Wish struct {
	Zone, Name string
	// Addresses is never empty.
	Addresses []netip.Addr
	TTL       int32
	// ServedTTL is what the provider is known to make of TTL, or 0.
	ServedTTL int32
	Marker    Marker
	Adopt     bool
	// Claimants are the other objects of this installation that want or hold the name, as markers name them.
	Claimants []string
	// Unconfirmed has the addresses of a first write that has not been read back yet.
	Unconfirmed []netip.Addr
}

// Decision is what to do at a name.
type Decision struct {
	// Change is nil if there is nothing to write.
	Change *provider.Change
	// Owned says that the addresses that are there now are the object's.
	Owned bool
	// Conflict, if set, says why the object cannot have the name, and the way out.
	Conflict string
	// Omitted counts the addresses that the provider has no room for.
	Omitted int
}

// Publish decides how to get from what is at a name to what is wished.
func Publish(wish Wish, have provider.Entry, limits provider.Limits) Decision {
	if overtaken(wish, have) {
		d := Decision{Change: Withdraw(wish.Name, wish.Marker, wish.Unconfirmed, have, "")}
		d.Conflict = conflict(wish, d.Change.After)
		return d
	}
	owner, marked := ownerOf(have)
	d := Decision{Owned: marked && owner.sameOwner(wish.Marker)}
	if d.Conflict = conflict(wish, have); d.Conflict != "" {
		if !d.Owned {
			d.Change = Withdraw(wish.Name, wish.Marker, nil, have, "")
		}
		return d
	}

	addresses := Subset(wish.Name, wish.Addresses, AddressesOf(have), limits)
	d.Omitted = len(wish.Addresses) - len(addresses)
	want := provider.Entry{Markers: withoutMarkerOf(have, wish.Marker)}
	if !d.Owned {
		want.Markers = withoutMarkerOf(have, owner)
	}
	marker := provider.Record{Name: provider.MarkerName(wish.Zone, wish.Name), Type: provider.TXT, Value: wish.Marker.String(), TTL: markerTTL}
	if len(have.Markers) > 0 {
		marker.TTL = have.Markers[0].TTL
	}
	want.Markers = append(want.Markers, marker)

	ttl := TTL(wish.TTL, limits)
	if wish.ServedTTL > limits.MinTTL && len(have.Addresses) > 0 && !slices.ContainsFunc(have.Addresses, func(r provider.Record) bool { return r.TTL != wish.ServedTTL }) {
		ttl = wish.ServedTTL
	}
	// An address that joined a proxied name unproxied would expose the origin.
	proxied := slices.ContainsFunc(have.Addresses, func(r provider.Record) bool { return r.Proxied })
	for _, addr := range addresses {
		r := provider.AddressRecord(wish.Name, addr, ttl)
		r.Proxied = proxied
		want.Addresses = append(want.Addresses, r)
	}
	d.Change = changeOrNil(wish.Name, have, want)
	return d
}

// overtaken reports whether somebody else wrote to a free name while the object's first write was on
// its way. Few providers can refuse that write, so it has to be taken back.
func overtaken(wish Wish, have provider.Entry) bool {
	if wish.Adopt || len(wish.Unconfirmed) == 0 || !wish.Marker.In(have) {
		return false
	}
	return len(withoutMarkerOf(have, wish.Marker)) > 0 || len(without(have.Addresses, wish.Unconfirmed)) > 0
}

// without takes away one record for each address, the newest, since a provider may hold a value twice.
func without(records []provider.Record, addresses []netip.Addr) []provider.Record {
	records = slices.Clone(records)
	slices.Reverse(records)
	for _, value := range Texts(addresses) {
		if i := slices.IndexFunc(records, func(r provider.Record) bool { return r.Value == value }); i >= 0 {
			records = slices.Delete(records, i, i+1)
		}
	}
	slices.Reverse(records)
	return records
}

func conflict(wish Wish, have provider.Entry) string {
	owner, marked := ownerOf(have)
	at := provider.MarkerName(wish.Zone, wish.Name)
	switch {
	case have.Obstacle != "":
		return fmt.Sprintf("%s has %s, so it cannot have addresses here; remove that or choose another name", wish.Name, have.Obstacle)
	case marked && owner.sameOwner(wish.Marker):
		return ""
	case marked && owner.Installation != wish.Marker.Installation:
		// Two installations that both adopted would take the name from each other for ever.
		return fmt.Sprintf("%s belongs to %s of another Keelson installation (%s); delete that object, or if it is gone, the TXT record %s", wish.Name, owner.Object, owner.Installation, at)
	case marked && slices.Contains(wish.Claimants, owner.Object):
		return fmt.Sprintf("%s belongs to the DNSRecord %s; delete that object or choose another name", wish.Name, owner.Object)
	case marked && !wish.Adopt:
		return fmt.Sprintf("%s was left behind by the DNSRecord %s; set adopt: true to take it over", wish.Name, owner.Object)
	case !marked && len(have.Markers) > 0:
		return fmt.Sprintf("the TXT record %s is not one that this version of Keelson wrote; remove it or choose another name", at)
	case !marked && len(have.Addresses) > 0 && !wish.Adopt:
		return fmt.Sprintf("%s has address records that Keelson did not make; remove them, or set adopt: true to take them over", wish.Name)
	}
	return ""
}

// Withdraw decides how to remove an object's records from a name, and returns nil if it has none
// there. Records that were last written through keepVia stay. While a first write is unconfirmed,
// the marker speaks only for that write's addresses.
func Withdraw(name string, mine Marker, unconfirmed []netip.Addr, have provider.Entry, keepVia string) *provider.Change {
	want := provider.Entry{Addresses: have.Addresses, Markers: withoutMarkerOf(have, mine)}
	if owner, marked := ownerOf(have); marked && owner.sameOwner(mine) {
		if owner.Via == keepVia {
			return nil
		}
		want.Addresses = nil
	}
	if len(unconfirmed) > 0 && mine.In(have) {
		want.Addresses = without(have.Addresses, unconfirmed)
	}
	return changeOrNil(name, have, want)
}

// ownerOf takes the first marker in order. There are several only after a race at a provider without
// compare-and-swap, and those who do not take their write back then agree on the winner.
func ownerOf(have provider.Entry) (Marker, bool) {
	for _, r := range have.Markers {
		if m, ok := parseMarker(r.Value); ok {
			return m, true
		}
	}
	return Marker{}, false
}

func withoutMarkerOf(have provider.Entry, owner Marker) []provider.Record {
	return slices.DeleteFunc(slices.Clone(have.Markers), func(r provider.Record) bool {
		m, ok := parseMarker(r.Value)
		return ok && m.sameOwner(owner)
	})
}

func changeOrNil(name string, have, want provider.Entry) *provider.Change {
	change := &provider.Change{Name: name, Before: have, After: want}
	if len(change.Steps()) == 0 {
		return nil
	}
	return change
}

// TTL returns the time to live that a provider is asked for.
func TTL(spec int32, limits provider.Limits) int32 {
	if spec == 0 {
		spec = DefaultTTL
	}
	if limits.MaxTTL > 0 {
		spec = min(spec, limits.MaxTTL)
	}
	return max(spec, limits.MinTTL)
}
