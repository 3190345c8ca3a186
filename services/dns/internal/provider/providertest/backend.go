// Package providertest has the conformance suite that every DNS provider passes, and the simulated
// providers in the one form that the service's tests use.
package providertest

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/dnsname"
	"keelson.dev/keelson/tools/lab/cloudflare"
	"keelson.dev/keelson/tools/lab/digitalocean"
	"keelson.dev/keelson/tools/lab/rfc2136"
	"keelson.dev/keelson/tools/lab/route53"
	"keelson.dev/keelson/tools/lab/wire"
)

// Zone is the zone that every backend has.
const Zone = "example.com"

// Hand reads and edits a zone as a person would, without the code under test. Text has its quotes.
type Hand interface {
	Add(name, typ, value string, ttl int)
	Remove(name, typ string)
	// Values is sorted.
	Values(name, typ string) []string
}

// Backend is a provider to test against.
type Backend struct {
	Account account.Account
	Hand
	// ZoneID is empty where zones have none.
	ZoneID string
	// Swaps says that it refuses a change to records that are no longer as they were read.
	Swaps bool
}

// Fake is a simulated Backend.
type Fake struct {
	Backend
	// Front is set for those that speak HTTP, and Server for the other.
	Front  *wire.Front
	Server *rfc2136.Server
	// AddZone makes a further zone.
	AddZone func(name string)
}

// Fakes start each simulated provider for the length of a test, by account type.
var Fakes = map[string]func(testing.TB) *Fake{
	account.RFC2136:      RFC2136,
	account.AWS:          Route53,
	account.Cloudflare:   Cloudflare,
	account.DigitalOcean: DigitalOcean,
}

// Writes counts the calls that asked for a change.
func (f *Fake) Writes() int {
	if f.Server != nil {
		return len(f.Server.Calls(rfc2136.Update))
	}
	return len(f.Front.Calls(wire.Writes))
}

// Calls counts all calls.
func (f *Fake) Calls() int {
	if f.Server != nil {
		return len(f.Server.Calls())
	}
	return len(f.Front.Calls())
}

// FailWrites makes so many writes fail, after they were carried out or without that.
func (f *Fake) FailWrites(times int, applied bool) {
	if f.Server != nil {
		f.Server.Inject(rfc2136.Fault{Op: rfc2136.Update, Times: times, Apply: applied, Rcode: dns.RcodeServerFailure})
	} else {
		f.Front.Inject(wire.Fault{Match: wire.Writes, Times: times, Apply: applied, Status: http.StatusInternalServerError})
	}
}

// Heal removes every fault.
func (f *Fake) Heal() {
	if f.Server != nil {
		f.Server.ClearFaults()
	} else {
		f.Front.ClearFaults()
	}
}

// Before runs a hook whenever a call arrives, and tells it whether that is a write.
func (f *Fake) Before(hook func(write bool)) {
	if f.Server != nil {
		f.Server.Before(func(c rfc2136.Call) { hook(c.Op == rfc2136.Update) })
	} else {
		f.Front.Before(func(c wire.Call) { hook(wire.Writes(c)) })
	}
}

// RFC2136 starts a simulated DNS server.
func RFC2136(t testing.TB) *Fake {
	server, err := rfc2136.Start("127.0.0.1:0", Zone)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return &Fake{Backend: Backend{Account: TSIG(server.Address, server.KeyName, server.Secret), Hand: server, Swaps: true}, Server: server, AddZone: server.AddZone}
}

// TSIG returns the account of a DNS server.
func TSIG(address, keyName, secret string) account.Account {
	return account.Account{Type: account.RFC2136, Endpoint: address, Credentials: account.Credentials{account.TSIGKeyName: keyName, account.TSIGSecret: secret}}
}

// HTTP returns an account at a URL, with made-up credentials and no rate budget.
func HTTP(typ, url string) account.Account {
	a := account.Account{Type: typ, Endpoint: url, Credentials: account.Credentials{account.Token: "lab-token"}, HTTP: &http.Client{Timeout: time.Minute}}
	if typ == account.AWS {
		a.Credentials = account.Credentials{account.AccessKeyID: "lab-key", account.SecretAccessKey: "lab-secret"}
	}
	return a
}

func serve(t testing.TB, front *wire.Front) string {
	server := httptest.NewServer(front)
	t.Cleanup(server.Close)
	return server.URL
}

// Route53 starts a simulated Route 53.
func Route53(t testing.TB) *Fake {
	cloud := route53.New()
	backend := Backend{Account: HTTP(account.AWS, serve(t, cloud.Front)), Hand: Route53Hand{cloud}, ZoneID: cloud.AddZone(Zone), Swaps: true}
	return &Fake{Backend: backend, Front: cloud.Front, AddZone: func(name string) { cloud.AddZone(name) }}
}

// Route53Hand is the Hand of Route53.
type Route53Hand struct{ *route53.Cloud }

// Add implements Hand.
func (h Route53Hand) Add(name, typ, value string, ttl int) {
	h.Put(route53.Set{Name: name, Type: typ, TTL: ttl, Values: append(h.Values(name, typ), value)})
}

// Cloudflare starts a simulated Cloudflare.
func Cloudflare(t testing.TB) *Fake {
	cloud := cloudflare.New()
	backend := Backend{Account: HTTP(account.Cloudflare, serve(t, cloud.Front)+cloudflare.Prefix), Hand: CloudflareHand{cloud}, ZoneID: cloud.AddZone(Zone)}
	return &Fake{Backend: backend, Front: cloud.Front, AddZone: func(name string) { cloud.AddZone(name) }}
}

// CloudflareHand is the Hand of Cloudflare.
type CloudflareHand struct{ *cloudflare.Cloud }

// Add implements Hand.
func (h CloudflareHand) Add(name, typ, value string, ttl int) {
	h.Cloud.Add(cloudflare.Record{Name: name, Type: typ, Content: value, TTL: ttl})
}

// Values implements Hand.
func (h CloudflareHand) Values(name, typ string) (values []string) {
	for _, r := range h.Records(name, typ) {
		values = append(values, r.Content)
	}
	slices.Sort(values)
	return values
}

// DigitalOcean starts a simulated DigitalOcean.
func DigitalOcean(t testing.TB) *Fake {
	cloud := digitalocean.New()
	cloud.AddDomain(Zone)
	return &Fake{Backend: Backend{Account: HTTP(account.DigitalOcean, serve(t, cloud.Front)), Hand: digitalOceanHand{cloud}}, Front: cloud.Front, AddZone: cloud.AddDomain}
}

type digitalOceanHand struct{ cloud *digitalocean.Cloud }

func (h digitalOceanHand) Add(name, typ, value string, ttl int) {
	h.cloud.AddRecord(Zone, digitalocean.Record{Name: dnsname.Relative(name, Zone), Type: typ, Data: strings.Trim(value, `"`), TTL: ttl})
}

func (h digitalOceanHand) records(name, typ string) []digitalocean.Record {
	return slices.DeleteFunc(h.cloud.Records(Zone), func(r digitalocean.Record) bool { return r.Name != dnsname.Relative(name, Zone) || r.Type != typ })
}

func (h digitalOceanHand) Remove(name, typ string) {
	for _, r := range h.records(name, typ) {
		h.cloud.RemoveRecord(Zone, r.ID)
	}
}

func (h digitalOceanHand) Values(name, typ string) (values []string) {
	for _, r := range h.records(name, typ) {
		if typ == "TXT" {
			r.Data = `"` + r.Data + `"`
		}
		values = append(values, r.Data)
	}
	slices.Sort(values)
	return values
}
