package authority_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"keelson.dev/keelson/services/dns/internal/authority"
)

func put(t testing.TB, table *authority.Table, owner, zone, name string, addresses ...string) {
	t.Helper()
	set := authority.Set{Zone: zone, Name: name, TTL: 60}
	for _, text := range addresses {
		set.Addresses = append(set.Addresses, netip.MustParseAddr(text))
	}
	if err := table.Put(owner, set); err != nil {
		t.Fatal(err)
	}
}

func numbered(format string, n int) (addresses []string) {
	for i := range n {
		addresses = append(addresses, fmt.Sprintf(format, i/256, i%256))
	}
	return addresses
}

func sample(t testing.TB, nameServers ...string) *authority.Table {
	table, err := authority.NewTable([]string{"empty.test"}, nameServers, func() bool { return true })
	if err != nil {
		t.Fatal(err)
	}
	put(t, table, "apex", "example.com", "example.com", "192.0.2.1")
	put(t, table, "www", "example.com", "www.example.com", "192.0.2.2", "192.0.2.3", "2001:db8::2")
	put(t, table, "deep", "example.com", "a.b.c.example.com", "192.0.2.4")
	put(t, table, "wild", "example.com", "*.apps.example.com", "192.0.2.5")
	put(t, table, "beside", "example.com", "x.own.apps.example.com", "2001:db8::6")
	put(t, table, "nested", "eu.apps.example.com", "www.eu.apps.example.com", "192.0.2.7")
	put(t, table, "forty", "example.com", "forty.example.com", numbered("10.0.%d.%d", 40)...)
	put(t, table, "most", "example.com", "most.example.com", numbered("2001:db8::%d:%d", authority.MaxAddresses)...)
	return table
}

func question(name string, typ uint16) *dns.Msg { return new(dns.Msg).SetQuestion(name+".", typ) }

func exchange(t testing.TB, table *authority.Table, request *dns.Msg, over authority.Transport) *dns.Msg {
	t.Helper()
	data, err := request.Pack()
	if err != nil {
		t.Fatal(err)
	}
	var reply dns.Msg
	if err := reply.Unpack(table.Answer(nil, data, over)); err != nil {
		t.Fatal(err)
	}
	return &reply
}

// summary gives the code, the sorted data of the answers, and the zone that vouches for an absence.
func summary(reply *dns.Msg) string {
	var parts []string
	for _, rr := range reply.Answer {
		parts = append(parts, strings.TrimPrefix(rr.String(), rr.Header().String()))
	}
	slices.Sort(parts)
	for _, rr := range reply.Ns {
		parts = append(parts, dns.TypeToString[rr.Header().Rrtype]+":"+rr.Header().Name)
	}
	return strings.Join(append([]string{dns.RcodeToString[reply.Rcode]}, parts...), " ")
}

func expect(t *testing.T, table *authority.Table, name string, typ uint16, want string) {
	t.Helper()
	reply := exchange(t, table, question(name, typ), authority.UDP)
	if got := summary(reply); got != want {
		t.Errorf("%s %s: got %q, want %q", name, dns.TypeToString[typ], got, want)
	}
	if inZone := reply.Rcode == dns.RcodeSuccess || reply.Rcode == dns.RcodeNameError; reply.Authoritative != inZone || reply.RecursionAvailable {
		t.Errorf("%s: wrong flags in %v", name, reply.MsgHdr)
	}
}

func TestNamesAreAnsweredAsTheRFCsSay(t *testing.T) {
	const noData, noName = "NOERROR SOA:example.com.", "NXDOMAIN SOA:example.com."
	table := sample(t)
	for _, c := range []struct {
		name string
		typ  uint16
		want string
	}{
		{"example.com", dns.TypeA, "NOERROR 192.0.2.1"},
		{"example.com", dns.TypeAAAA, noData},
		{"example.com", dns.TypeNS, "NOERROR ns.example.com."},
		{"example.com", dns.TypeSOA, "NOERROR ns.example.com. hostmaster.example.com. 1 3600 600 1209600 30"},
		{"example.com", dns.TypeAXFR, "REFUSED"},
		{"www.example.com", dns.TypeA, "NOERROR 192.0.2.2 192.0.2.3"},
		{"www.example.com", dns.TypeAAAA, "NOERROR 2001:db8::2"},
		{"www.example.com", dns.TypeANY, "NOERROR 192.0.2.2 192.0.2.3"},
		{"www.example.com", dns.TypeTXT, noData},
		{"www.example.com", dns.TypeSOA, noData},
		{"x.www.example.com", dns.TypeA, noName},
		{`a\.b.c.example.com`, dns.TypeA, noName},
		{"b.c.example.com", dns.TypeA, noData},
		{"c.example.com", dns.TypeA, noData},
		{"x.apps.example.com", dns.TypeA, "NOERROR 192.0.2.5"},
		{"x.y.apps.example.com", dns.TypeA, "NOERROR 192.0.2.5"},
		{"*.apps.example.com", dns.TypeA, "NOERROR 192.0.2.5"},
		{"x.apps.example.com", dns.TypeAAAA, noData},
		{"apps.example.com", dns.TypeA, noData},
		{"x.*.apps.example.com", dns.TypeA, noName},
		{"own.apps.example.com", dns.TypeA, noData},
		{"x.own.apps.example.com", dns.TypeA, noData},
		{"y.own.apps.example.com", dns.TypeA, noName},
		{"www.eu.apps.example.com", dns.TypeA, "NOERROR 192.0.2.7"},
		{"eu.apps.example.com", dns.TypeA, "NOERROR SOA:eu.apps.example.com."},
		{"x.eu.apps.example.com", dns.TypeA, "NXDOMAIN SOA:eu.apps.example.com."},
		{"x.empty.test", dns.TypeA, "NXDOMAIN SOA:empty.test."},
		{"com", dns.TypeA, "REFUSED"},
		{"", dns.TypeNS, "REFUSED"},
		{"myexample.com", dns.TypeA, "REFUSED"},
	} {
		expect(t, table, c.name, c.typ, c.want)
	}
}

func TestTheOperatorsNameServersAreInNSAndSOA(t *testing.T) {
	table := sample(t, "a.ns.test", "b.ns.test")
	expect(t, table, "example.com", dns.TypeNS, "NOERROR a.ns.test. b.ns.test.")
	expect(t, table, "example.com", dns.TypeSOA, "NOERROR a.ns.test. hostmaster.example.com. 1 3600 600 1209600 30")
}

func TestTheLongestZoneHasAValidSOA(t *testing.T) {
	table, zone := sample(t), strings.Repeat("abcd.", 50)+"com"
	put(t, table, "long", zone, zone, "192.0.2.1")
	expect(t, table, zone, dns.TypeTXT, "NOERROR SOA:"+zone+".")
}

func TestTheQuestionsCaseIsEchoed(t *testing.T) {
	for _, name := range []string{"wWw.ExAmPlE.cOm", "Any.APPS.example.com"} {
		reply := exchange(t, sample(t), question(name, dns.TypeA), authority.UDP)
		if len(reply.Answer) == 0 || reply.Question[0].Name != name+"." || reply.Answer[0].Header().Name != name+"." {
			t.Errorf("%s: %v", name, reply)
		}
	}
}

func TestEachAddressComesFirstForSomeQuery(t *testing.T) {
	table, first := sample(t), map[string]bool{}
	for id := range uint16(40) {
		request := question("forty.example.com", dns.TypeA)
		request.Id = id
		first[exchange(t, table, request, authority.TCP).Answer[0].String()] = true
	}
	if len(first) != 40 {
		t.Errorf("%d of 40 addresses came first", len(first))
	}
}

func TestASetIsSentWholeOrMarkedTruncated(t *testing.T) {
	table := sample(t)
	for _, c := range []struct {
		request *dns.Msg
		over    authority.Transport
		want    int
	}{
		{question("forty.example.com", dns.TypeA), authority.UDP, 0},
		{question("forty.example.com", dns.TypeA).SetEdns0(685, false), authority.UDP, 0},
		{question("forty.example.com", dns.TypeA).SetEdns0(686, false), authority.UDP, 40},
		{question("www.example.com", dns.TypeA).SetEdns0(1, true), authority.UDP, 2},
		{question("most.example.com", dns.TypeAAAA).SetEdns0(65535, false), authority.UDP, 0},
		{question("most.example.com", dns.TypeAAAA), authority.TCP, authority.MaxAddresses},
	} {
		reply := exchange(t, table, c.request, c.over)
		asked, got := c.request.IsEdns0(), reply.IsEdns0()
		if len(reply.Answer) != c.want || reply.Truncated != (c.want == 0) || (asked == nil) != (got == nil) || asked != nil && asked.Do() != got.Do() {
			t.Errorf("%v\ngot %d answers, truncated %t, OPT %v", c.request, len(reply.Answer), reply.Truncated, got)
		}
	}
}

func TestOddRequestsGetTheirErrorCodes(t *testing.T) {
	for want, edits := range map[int][]func(*dns.Msg){
		dns.RcodeBadVers:        {func(m *dns.Msg) { m.SetEdns0(512, false).IsEdns0().SetVersion(1) }},
		dns.RcodeNotImplemented: {func(m *dns.Msg) { m.Opcode = dns.OpcodeUpdate }},
		dns.RcodeRefused:        {func(m *dns.Msg) { m.Question[0].Qclass = dns.ClassCHAOS }},
		dns.RcodeFormatError: {
			func(m *dns.Msg) { m.SetEdns0(512, false).SetEdns0(512, false) },
			func(m *dns.Msg) { m.Question = nil },
			func(m *dns.Msg) { m.Question = append(m.Question, m.Question[0]) },
		},
	} {
		for _, edit := range edits {
			request := question("www.example.com", dns.TypeA)
			edit(request)
			if reply := exchange(t, sample(t), request, authority.UDP); reply.Rcode != want || len(reply.Answer) > 0 {
				t.Errorf("%v\ngot %v, want code %d", request, reply, want)
			}
		}
	}
}

func TestNothingIsDeniedBeforeTheFirstLoad(t *testing.T) {
	table, _ := authority.NewTable([]string{"example.com"}, nil, func() bool { return false })
	expect(t, table, "www.example.com", dns.TypeA, "SERVFAIL")
	expect(t, table, "www.example.org", dns.TypeA, "SERVFAIL")
}

func TestNamesAndZonesGoWithTheirLastSet(t *testing.T) {
	table := sample(t)
	table.Remove("deep")
	expect(t, table, "c.example.com", dns.TypeA, "NXDOMAIN SOA:example.com.")
	put(t, table, "nested", "example.org", "www.example.org", "192.0.2.8")
	expect(t, table, "www.eu.apps.example.com", dns.TypeA, "NOERROR 192.0.2.5")
	put(t, table, "heir", "example.org", "www.example.org", "192.0.2.9")
	table.Remove("nested")
	expect(t, table, "www.example.org", dns.TypeA, "NOERROR 192.0.2.9")
	table.Remove("heir")
	expect(t, table, "www.example.org", dns.TypeA, "REFUSED")
}

func FuzzAnswer(f *testing.F) {
	table := sample(f)
	for _, request := range []*dns.Msg{
		question("wWw.example.com", dns.TypeA), question("example.com", dns.TypeNS).SetEdns0(4096, true),
		question("x.apps.example.com", dns.TypeANY), question("most.example.com", dns.TypeAAAA), new(dns.Msg).SetUpdate("example.com."),
	} {
		data, _ := request.Pack()
		for size := range len(data) + 1 {
			f.Add(data[:size])
		}
	}
	f.Fuzz(func(t *testing.T, request []byte) {
		data := table.Answer(nil, request, authority.UDP)
		if silent := len(request) < 12 || request[2]&0x80 != 0; silent != (len(data) == 0) {
			t.Fatalf("answered with %d bytes", len(data))
		} else if silent {
			return
		}
		var reply dns.Msg
		if err := reply.Unpack(data); err != nil {
			t.Fatal(err)
		}
		if !reply.Response || reply.RecursionAvailable || !slices.Equal(data[:2], request[:2]) || len(data) > 1232 || len(data) > 512 && reply.IsEdns0() == nil {
			t.Fatalf("%d bytes: %v", len(data), &reply)
		}
		for _, rr := range reply.Answer {
			if rr.Header().Name != reply.Question[0].Name {
				t.Fatalf("the answer is for another name: %v", &reply)
			}
		}
	})
}

func BenchmarkAnswer(b *testing.B) {
	table := sample(b)
	request, _ := question("www.example.com", dns.TypeA).SetEdns0(1232, false).Pack()
	var buf []byte
	b.ReportAllocs()
	for b.Loop() {
		buf = table.Answer(buf, request, authority.UDP)
	}
}
