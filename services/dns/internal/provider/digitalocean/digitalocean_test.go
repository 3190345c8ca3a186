package digitalocean_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/services/dns/internal/provider/digitalocean"
	"keelson.dev/keelson/services/dns/internal/provider/providertest"
	"keelson.dev/keelson/tools/lab/wire"
)

func TestConforms(t *testing.T) {
	providertest.Run(t, digitalocean.Driver, providertest.DigitalOcean(t).Backend)
}

func TestAListingThatSkippedARecordSaysSo(t *testing.T) {
	fake := providertest.DigitalOcean(t)
	for i := range 300 {
		fake.Add(fmt.Sprintf("n%d.example.com", i), "A", "192.0.2.1", 60)
	}
	fake.Front.After(func(wire.Call) { fake.Remove("n0.example.com", "A") })
	p, _ := digitalocean.Driver.Connect(t.Context(), fake.Account)
	zone, _ := p.Open(t.Context(), providertest.Zone)
	for _, want := range []bool{true, false} {
		if listing, err := zone.List(t.Context()); err != nil || listing.Torn != want || listing.Calls != 2 {
			t.Errorf("torn: %t, want %t; %d calls, %v", listing.Torn, want, listing.Calls, err)
		}
	}
}

func TestAReplyWithoutAListIsNotAnEmptyName(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }))
	defer server.Close()
	p, _ := digitalocean.Driver.Connect(t.Context(), providertest.HTTP(account.DigitalOcean, server.URL))
	zone, _ := p.Open(t.Context(), providertest.Zone)
	if _, err := zone.Read(t.Context(), providertest.Zone); err == nil {
		t.Error("the reply was believed")
	}
}
