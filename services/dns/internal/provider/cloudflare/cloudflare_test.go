package cloudflare_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/services/dns/internal/decide"
	"keelson.dev/keelson/services/dns/internal/provider"
	"keelson.dev/keelson/services/dns/internal/provider/cloudflare"
	"keelson.dev/keelson/services/dns/internal/provider/providertest"
	lab "keelson.dev/keelson/tools/lab/cloudflare"
	"keelson.dev/keelson/tools/lab/wire"
)

func TestConforms(t *testing.T) {
	providertest.Run(t, cloudflare.Driver, providertest.Cloudflare(t).Backend)
}

func TestAProxiedNameStaysProxiedAndIsPatchedInPlace(t *testing.T) {
	const name = "www.example.com"
	fake := providertest.Cloudflare(t)
	cloud := fake.Hand.(providertest.CloudflareHand).Cloud
	cloud.Add(lab.Record{Name: name, Type: "A", Content: "198.51.100.1", TTL: 1, Proxied: true, Comment: "kept"})
	p, _ := cloudflare.Driver.Connect(t.Context(), fake.Account)
	zone, err := p.Open(t.Context(), providertest.Zone)
	if err != nil {
		t.Fatal(err)
	}
	wish := decide.Wish{Zone: zone.Name(), Name: name, Addresses: decide.ParseAddresses([]string{"192.0.2.1", "192.0.2.2"}), Adopt: true, Marker: decide.Marker{Installation: "i", Object: "o", Via: "v"}}
	for range 2 {
		entry, err := zone.Read(t.Context(), name)
		if change := decide.Publish(wish, entry, cloudflare.Driver.Limits).Change; err == nil && change != nil {
			err = zone.Apply(t.Context(), []provider.Change{*change})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if got := cloud.Records(name, "A"); len(got) != 2 || !got[0].Proxied || !got[1].Proxied || got[0].Comment != "kept" || got[0].Content != "192.0.2.1" {
		t.Errorf("the records are %+v", got)
	}
	if writes := fake.Front.Calls(wire.Writes); len(writes) != 1 || strings.Contains(writes[0].Body, "deletes") {
		t.Errorf("the writes were %v", writes)
	}
}

func TestAZoneThatIsGoneIsToldFromATokenThatIsRefused(t *testing.T) {
	for _, c := range []struct {
		status, code int
		message      string
		gone         bool
	}{
		{400, 1001, "Invalid zone identifier", true},
		{403, 9109, "Invalid zone identifier", true},
		{404, 7003, "Could not route", true},
		{403, 9109, "Invalid access token", false},
		{403, 10000, "Authentication error", false},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			fmt.Fprintf(w, `{"success": false, "errors": [{"code": %d, "message": %q}]}`, c.code, c.message)
		}))
		p, _ := cloudflare.Driver.Connect(t.Context(), providertest.HTTP(account.Cloudflare, server.URL))
		if _, err := p.Open(t.Context(), strings.Repeat("a", 32)); errors.Is(err, provider.ErrNoZone) != c.gone {
			t.Errorf("%+v: got %v", c, err)
		}
		server.Close()
	}
}
