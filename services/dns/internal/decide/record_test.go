package decide_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/services/dns/internal/decide"
	"keelson.dev/keelson/services/dns/internal/provider"
)

const zone, name = "example.com", "www.example.com"

func marker(installation, object string) decide.Marker {
	return decide.NewMarker(installation, api.Key{Cluster: "c", Namespace: "n", Name: object}, "p", zone)
}

var mine = marker("ours", "me")

// entry takes addresses, markers and other texts alike.
func entry(values ...any) provider.Entry {
	records := provider.Records{}
	for _, value := range values {
		text := fmt.Sprint(value)
		if addr, err := netip.ParseAddr(text); err == nil {
			records.Add(provider.AddressRecord(name, addr, 60))
		} else {
			records.Add(provider.Record{Name: provider.MarkerName(zone, name), Type: provider.TXT, Value: text, TTL: 300})
		}
	}
	return records.Entry(zone, name)
}

func wish(addresses ...string) decide.Wish {
	return decide.Wish{Zone: zone, Name: name, Addresses: decide.ParseAddresses(addresses), Marker: mine, Claimants: []string{"c/n/living"}}
}

// steps gives a change as "+added", "-deleted" and "old>new", with markers as their object's name.
func steps(change *provider.Change) string {
	if change == nil {
		return ""
	}
	short := func(r *provider.Record) string {
		_, object, isMarker := strings.Cut(r.Value, "object=c/n/")
		if object, _, _ = strings.Cut(object, ","); isMarker {
			return object
		}
		return r.Value
	}
	var all []string
	for _, s := range change.Steps() {
		switch {
		case s.From == nil:
			all = append(all, "+"+short(s.To))
		case s.To == nil:
			all = append(all, "-"+short(s.From))
		default:
			all = append(all, short(s.From)+">"+short(s.To))
		}
	}
	return strings.Join(all, " ")
}

func TestWhoMayWriteToAName(t *testing.T) {
	for label, c := range map[string]struct {
		have            provider.Entry
		adopt           bool
		steps, conflict string
	}{
		"free":                       {have: entry(), steps: "+me +1.1.1.1"},
		"right already":              {have: entry(mine, "1.1.1.1")},
		"ours, with others":          {have: entry(mine, "2.2.2.2", "3.3.3.3", "::1"), steps: "2.2.2.2>1.1.1.1 -::1 -3.3.3.3"},
		"ours, in the other family":  {have: entry(mine, "::1"), steps: "+1.1.1.1 -::1"},
		"ours, beside a stray text":  {have: entry(mine, "a stray text"), steps: "+1.1.1.1"},
		"hand-made":                  {have: entry("2.2.2.2"), conflict: "did not make"},
		"hand-made and the same":     {have: entry("1.1.1.1"), conflict: "did not make"},
		"hand-made twice over":       {have: entry("2.2.2.2", "2.2.2.2"), conflict: "did not make"},
		"ours twice over":            {have: entry(mine, "1.1.1.1", "1.1.1.1"), steps: "-1.1.1.1"},
		"hand-made, adopted":         {have: entry("2.2.2.2"), adopt: true, steps: "+me 2.2.2.2>1.1.1.1"},
		"another installation's":     {have: entry(marker("theirs", "me"), "2.2.2.2"), adopt: true, conflict: "another Keelson installation"},
		"a living object's":          {have: entry(marker("ours", "living"), "2.2.2.2"), adopt: true, conflict: "belongs to the DNSRecord c/n/living"},
		"left behind":                {have: entry(marker("ours", "gone"), "2.2.2.2"), conflict: "left behind"},
		"left behind, adopted":       {have: entry(marker("ours", "gone"), "1.1.1.1"), adopt: true, steps: "gone>me"},
		"a marker of a later format": {have: entry("keelson=2,x"), adopt: true, conflict: "this version"},
		"a CNAME":                    {have: provider.Entry{Obstacle: "a CNAME record"}, adopt: true, conflict: "CNAME"},
		"a race that was won":        {have: entry(mine, marker("theirs", "x"), "1.1.1.1", "2.2.2.2"), steps: "-2.2.2.2"},
		"a race that was lost":       {have: entry(mine, marker("first", "x"), "1.1.1.1", "2.2.2.2"), steps: "-me", conflict: "another Keelson installation"},
	} {
		w := wish("1.1.1.1")
		w.Adopt = c.adopt
		d := decide.Publish(w, c.have, provider.Limits{})
		if got := steps(d.Change); got != c.steps || !strings.Contains(d.Conflict, c.conflict) || (d.Conflict == "") != (c.conflict == "") {
			t.Errorf("%s: got %q and the conflict %q; want %q and %q", label, got, d.Conflict, c.steps, c.conflict)
		}
	}
}

func TestAFirstWriteThatWasOvertakenIsTakenBack(t *testing.T) {
	for label, c := range map[string]struct {
		have            provider.Entry
		adopt           bool
		steps, conflict string
	}{
		"not overtaken":                {have: entry(mine, "1.1.1.1")},
		"cut short":                    {have: entry(mine), steps: "+1.1.1.1"},
		"never arrived":                {have: entry("1.1.1.1"), conflict: "did not make"},
		"by hand":                      {have: entry(mine, "1.1.1.1", "2.2.2.2"), steps: "-1.1.1.1 -me", conflict: "did not make"},
		"by hand, and adopting":        {have: entry(mine, "1.1.1.1", "2.2.2.2"), adopt: true, steps: "-2.2.2.2"},
		"by a marker that sorts first": {have: entry(mine, marker("first", "x"), "1.1.1.1", "2.2.2.2"), steps: "-1.1.1.1 -me", conflict: "another Keelson"},
		"by a marker that sorts last":  {have: entry(mine, marker("theirs", "x"), "1.1.1.1"), steps: "-1.1.1.1 -me", conflict: "another Keelson"},
	} {
		w := wish("1.1.1.1")
		w.Adopt, w.Unconfirmed = c.adopt, w.Addresses
		d := decide.Publish(w, c.have, provider.Limits{})
		if got := steps(d.Change); got != c.steps || !strings.Contains(d.Conflict, c.conflict) || (d.Conflict == "") != (c.conflict == "") {
			t.Errorf("%s: got %q and the conflict %q; want %q and %q", label, got, d.Conflict, c.steps, c.conflict)
		}
	}
}

func TestOnlyMarkedRecordsAreWithdrawnAndTheMarkerGoesLast(t *testing.T) {
	for _, c := range []struct {
		have          provider.Entry
		keepVia, want string
	}{
		{entry(mine, "1.1.1.1", "::1", "a stray text"), "", "-::1 -1.1.1.1 -me"},
		{entry(mine, "1.1.1.1"), mine.Via, ""},
		{entry("1.1.1.1"), "", ""},
		{entry(marker("theirs", "me"), "1.1.1.1"), "", ""},
		{entry(marker("first", "x"), mine, "1.1.1.1"), "", "-me"},
	} {
		if got := steps(decide.Withdraw(name, mine, nil, c.have, c.keepVia)); got != c.want {
			t.Errorf("%+v: got %q, want %q", c.have, got, c.want)
		}
	}
}

func TestMarkersOfLongNamesFitOneStringAndDiffer(t *testing.T) {
	installation, long := strings.Repeat("i", 64), strings.Repeat("x", 252)
	a, b := marker(installation, long+"a"), marker(installation, long+"b")
	if len(a.String()) > 255 || a == b {
		t.Errorf("%s\n%s", a, b)
	}
}

func addresses(format string, n int) []netip.Addr {
	var texts []string
	for i := range n {
		texts = append(texts, fmt.Sprintf(format, i+1))
	}
	return decide.ParseAddresses(texts)
}

func TestASubsetChangesOnlyWhereAServedAddressLeft(t *testing.T) {
	limits, all := provider.Limits{PerType: 10}, addresses("10.0.0.%d", 200)
	first := decide.Subset(name, all[:100], nil, limits)
	if grown := decide.Subset(name, all, first, limits); len(first) != 10 || !slices.Equal(grown, first) {
		t.Errorf("more nodes changed %v to %v", first, grown)
	}
	next := decide.Subset(name, slices.DeleteFunc(slices.Clone(all), func(a netip.Addr) bool { return a == first[0] }), first, limits)
	if kept := slices.DeleteFunc(slices.Clone(next), func(a netip.Addr) bool { return !slices.Contains(first, a) }); len(next) != 10 || !slices.Equal(kept, first[1:]) {
		t.Errorf("losing %s changed %v to %v", first[0], first, next)
	}
	if other := decide.Subset("other."+zone, all[:100], nil, limits); slices.Equal(other, first) {
		t.Error("two names were given the same nodes")
	}
}

func TestBothFamiliesShareANamesRoom(t *testing.T) {
	for _, c := range [][4]int{{20, 20, 5, 5}, {20, 2, 8, 2}, {1, 20, 1, 9}, {20, 0, 10, 0}, {4, 4, 4, 4}} {
		chosen := decide.Subset(name, slices.Concat(addresses("10.0.0.%d", c[0]), addresses("::%d", c[1])), nil, provider.Limits{PerType: 10, PerName: 10})
		v4 := len(slices.DeleteFunc(slices.Clone(chosen), netip.Addr.Is6))
		if v4 != c[2] || len(chosen)-v4 != c[3] {
			t.Errorf("%v: got %d and %d", c, v4, len(chosen)-v4)
		}
	}
}

func TestTheHolderKeepsANameAndTheOldestIsNext(t *testing.T) {
	old, young := api.Key{Name: "old"}, api.Key{Name: "young"}
	for _, c := range []struct {
		oldHolds, youngHolds bool
		winner               api.Key
	}{{false, false, old}, {false, true, young}, {true, false, old}, {true, true, old}} {
		for _, me := range []api.Key{old, young} {
			if why := decide.Turn(name, me, []decide.Contender{{Key: old, Holds: c.oldHolds}, {Key: young, Holds: c.youngHolds}}); (why == "") != (me == c.winner) {
				t.Errorf("%+v: %s is told %q", c, me.Name, why)
			}
		}
	}
}

func TestAStaleClustersPartStands(t *testing.T) {
	a := addresses("10.0.0.%d", 3)
	fresh := decide.Cluster{Matching: a[:1], Last: a[1:2], Known: true}
	stale := decide.Cluster{Stale: true, Last: a[2:], Known: true}
	for _, c := range []struct {
		clusters []decide.Cluster
		want     []netip.Addr
	}{
		{[]decide.Cluster{fresh, fresh}, a[:1]},
		{[]decide.Cluster{stale, fresh}, []netip.Addr{a[0], a[2]}},
		{[]decide.Cluster{stale}, nil},
		{[]decide.Cluster{fresh, {Stale: true, Matching: a}}, nil},
	} {
		if got := decide.NodeAddresses(c.clusters); !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v, want %v", c.clusters, got, c.want)
		}
	}
}
