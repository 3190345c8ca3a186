package providertest

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/services/dns/internal/decide"
	"keelson.dev/keelson/services/dns/internal/provider"
)

// Run checks a driver against a backend whose Zone is empty.
func Run(t *testing.T, driver provider.Driver, backend Backend) {
	p, err := driver.Connect(t.Context(), backend.Account)
	if err != nil {
		t.Fatal(err)
	}
	zone, err := p.Open(t.Context(), Zone)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name  string
		check func(suite)
	}{
		{"every form of name is made, changed and removed", suite.lifeCycle},
		{"other records at the name are left alone", suite.otherRecords},
		{"a wildcard is not taken for the names below it", suite.wildcards},
		{"what is in the way is seen", suite.obstacles},
		{"the largest set is replaced whole", suite.largestSet},
		{"the TTL's bounds are accepted", suite.ttls},
		{"a full batch is accepted and listed", suite.batches},
		{"a stale change is refused where the provider can", suite.staleChanges},
		{"zones are found by ID, and a missing one is an error", suite.zones},
	} {
		t.Run(c.name, func(t *testing.T) { c.check(suite{t, backend, driver.Limits, p, zone}) })
	}
}

type suite struct {
	*testing.T
	backend  Backend
	limits   provider.Limits
	provider provider.Provider
	zone     provider.Zone
}

// marker is as long as any can be.
var marker = decide.NewMarker(strings.Repeat("i", 36), api.Key{Cluster: "c", Namespace: "n", Name: strings.Repeat("x", 253)}, "p", Zone)

func (s suite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s suite) read(name string) provider.Entry {
	s.Helper()
	entry, err := s.zone.Read(s.Context(), name)
	s.must(err)
	return entry
}

func (s suite) change(name string, have provider.Entry, ttl int32, addresses ...string) *provider.Change {
	return decide.Publish(decide.Wish{Zone: Zone, Name: name, Addresses: decide.ParseAddresses(addresses), TTL: ttl, Marker: marker, Adopt: true}, have, s.limits).Change
}

// publish also checks that a second pass would write nothing, and that reading and listing agree.
func (s suite) publish(name string, ttl int32, addresses ...string) {
	s.Helper()
	change := s.change(name, s.read(name), ttl, addresses...)
	if change == nil {
		s.Fatalf("%s: nothing to change", name)
	}
	s.must(s.zone.Apply(s.Context(), []provider.Change{*change}))
	entry := s.read(name)
	if again := s.change(name, entry, ttl, addresses...); again != nil {
		s.Fatalf("%s: a second pass would write %+v", name, again)
	}
	listing, err := s.zone.List(s.Context())
	s.must(err)
	if listed := listing.Records.Entry(Zone, name); !reflect.DeepEqual(listed, entry) {
		s.Fatalf("%s: listed %+v, but read %+v", name, listed, entry)
	}
}

func (s suite) withdraw(name string) {
	s.Helper()
	s.must(s.zone.Apply(s.Context(), []provider.Change{*decide.Withdraw(name, marker, nil, s.read(name), "")}))
	s.expect(name, provider.A)
	s.expect(name, provider.AAAA)
	s.expect(provider.MarkerName(Zone, name), provider.TXT)
}

func (s suite) expect(name, typ string, want ...string) {
	s.Helper()
	if got := s.backend.Values(name, typ); !slices.Equal(got, want) {
		s.Errorf("%s %s is %q, want %q", name, typ, got, want)
	}
}

func (s suite) lifeCycle() {
	longest := strings.Repeat("abcd.", 48) + "a." + Zone
	for _, name := range []string{"www." + Zone, Zone, "*." + Zone, "*.apps." + Zone, "a.b.c." + Zone, "xn--bcher-kva." + Zone, longest} {
		s.publish(name, 60, "192.0.2.1", "192.0.2.2", "2001:db8::1")
		s.expect(name, provider.A, "192.0.2.1", "192.0.2.2")
		s.expect(name, provider.AAAA, "2001:db8::1")
		s.expect(provider.MarkerName(Zone, name), provider.TXT, `"`+marker.String()+`"`)
		s.publish(name, 60, "192.0.2.2", "192.0.2.3", "192.0.2.4")
		s.expect(name, provider.A, "192.0.2.2", "192.0.2.3", "192.0.2.4")
		s.expect(name, provider.AAAA)
		s.withdraw(name)
	}
}

func (s suite) otherRecords() {
	const spf = `"v=spf1 -all"`
	s.backend.Add(Zone, provider.TXT, spf, 300)
	s.backend.Add("below."+Zone, provider.A, "198.51.100.1", 300)
	s.publish(Zone, 60, "192.0.2.1")
	s.withdraw(Zone)
	s.expect(Zone, provider.TXT, spf)
	s.expect("below."+Zone, provider.A, "198.51.100.1")
}

func (s suite) wildcards() {
	s.backend.Add("*.addresses."+Zone, provider.A, "198.51.100.1", 300)
	s.backend.Add("*.addresses."+Zone, provider.TXT, `"text"`, 300)
	s.backend.Add("*.alias."+Zone, provider.CNAME, "elsewhere.invalid.", 300)
	for _, name := range []string{"x.addresses." + Zone, "*.x.addresses." + Zone, "x.alias." + Zone} {
		if entry := s.read(name); !reflect.DeepEqual(entry, provider.Entry{}) {
			s.Errorf("%s has %+v", name, entry)
		}
		s.publish(name, 60, "192.0.2.1")
		s.withdraw(name)
	}
	s.expect("*.addresses."+Zone, provider.A, "198.51.100.1")
}

func (s suite) obstacles() {
	for name, typ := range map[string]string{"cname." + Zone: provider.CNAME, "delegated." + Zone: provider.NS} {
		s.backend.Add(name, typ, "elsewhere.invalid.", 300)
		if s.read(name).Obstacle == "" {
			s.Errorf("the %s record at %s was not seen", typ, name)
		}
	}
	s.backend.Add("foreign."+Zone, provider.AAAA, "2001:db8::7", 300)
	if entry := s.read("foreign." + Zone); len(entry.Addresses) != 1 || len(entry.Markers) != 0 || entry.Obstacle != "" {
		s.Errorf("a hand-made record reads as %+v", entry)
	}
	s.publish("foreign."+Zone, 60, "192.0.2.1")
	s.expect("foreign."+Zone, provider.AAAA)
}

func (s suite) largestSet() {
	name := "largest." + Zone
	for round := range 2 {
		var addresses []string
		for i := range s.limits.PerType + 1 {
			addresses = append(addresses, fmt.Sprintf("2001:1db8:1111:1111:1111:1111:111%d:%x", round, 0x1000+i))
		}
		s.publish(name, 60, addresses...)
		if got := len(s.backend.Values(name, provider.AAAA)); got != s.limits.PerType {
			s.Errorf("%d addresses are served, want %d", got, s.limits.PerType)
		}
	}
	s.withdraw(name)
}

func (s suite) ttls() {
	for asked, want := range map[int32]int32{1: max(1, s.limits.MinTTL), 604800: cmp.Or(s.limits.MaxTTL, 604800)} {
		s.publish("ttl."+Zone, asked, "192.0.2.1", "192.0.2.2")
		if got := s.read("ttl." + Zone).Addresses[0].TTL; got != want {
			s.Errorf("the TTL %d became %d, want %d", asked, got, want)
		}
	}
}

// batches writes enough long names to need several pages and several messages of a transfer.
func (s suite) batches() {
	const names = 160
	name := func(i int) string {
		return fmt.Sprintf("n%03d.%sbatch.%s", i, strings.Repeat(fmt.Sprintf("l%03d.", i), 44), Zone)
	}
	var batch []provider.Change
	for i := range names {
		batch = append(batch, *s.change(name(i), provider.Entry{}, 60, "192.0.2.1"))
		if (len(batch)+1)*batch[0].Size() > s.limits.Batch || i == names-1 {
			s.must(s.zone.Apply(s.Context(), batch))
			batch = nil
		}
	}
	listing, err := s.zone.List(s.Context())
	s.must(err)
	for i := range names {
		if again := s.change(name(i), listing.Records.Entry(Zone, name(i)), 60, "192.0.2.1"); again != nil || listing.Torn {
			s.Fatalf("name %d is not listed as it was written (torn: %t)", i, listing.Torn)
		}
	}
}

func (s suite) staleChanges() {
	if !s.backend.Swaps {
		return
	}
	for label, meddle := range map[string]func(name string){
		"address": func(name string) { s.backend.Add(name, provider.A, "198.51.100.1", 60) },
		"alias":   func(name string) { s.backend.Add(name, provider.CNAME, "elsewhere.invalid.", 60) },
		"marker":  func(name string) { s.backend.Add(provider.MarkerName(Zone, name), provider.TXT, `"theirs"`, 60) },
	} {
		name, beside := label+".stale."+Zone, "beside.stale."+Zone
		batch := []provider.Change{*s.change(beside, s.read(beside), 60, "192.0.2.1"), *s.change(name, s.read(name), 60, "192.0.2.1")}
		meddle(name)
		if s.zone.Apply(s.Context(), batch) == nil || s.zone.Apply(s.Context(), batch[1:]) == nil || slices.Contains(s.backend.Values(name, provider.A), "192.0.2.1") {
			s.Errorf("a name was written although it had got another's %s", label)
		}
		s.expect(beside, provider.A)
	}

	name := "lost.stale." + Zone
	s.publish(name, 60, "192.0.2.1")
	change := s.change(name, s.read(name), 60, "192.0.2.2")
	s.backend.Remove(provider.MarkerName(Zone, name), provider.TXT)
	if s.zone.Apply(s.Context(), []provider.Change{*change}) == nil {
		s.Error("a name was written although it had lost its marker")
	}
	s.expect(name, provider.A, "192.0.2.1")
}

func (s suite) zones() {
	if s.backend.ZoneID != "" {
		byID, err := s.provider.Open(s.Context(), s.backend.ZoneID)
		s.must(err)
		if byID.Name() != Zone {
			s.Errorf("the zone's name is %q", byID.Name())
		}
		s.zone = byID
		s.publish("by-id."+Zone, 60, "192.0.2.1")
	}
	missing, err := s.provider.Open(s.Context(), "example.org")
	if err == nil {
		_, err = missing.Read(s.Context(), "www.example.org")
	}
	// A DNS server's refusal may as well mean that it has the zone and will not tell.
	if certain := !s.limits.CheapReads; err == nil || errors.Is(err, provider.ErrNoZone) != certain {
		s.Errorf("reading a missing zone: %v", err)
	}
}
