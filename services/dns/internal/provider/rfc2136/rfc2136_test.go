package rfc2136_test

import (
	"strings"
	"testing"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/services/dns/internal/provider/providertest"
	"keelson.dev/keelson/services/dns/internal/provider/rfc2136"
)

func TestConforms(t *testing.T) { providertest.Run(t, rfc2136.Driver, providertest.RFC2136(t).Backend) }

func TestABadKeyIsExplainedAndNotShown(t *testing.T) { badKeys(t, providertest.RFC2136(t).Account) }

func badKeys(t *testing.T, good account.Account) {
	name, secret := good.Credentials[account.TSIGKeyName], good.Credentials[account.TSIGSecret]
	for _, c := range [][3]string{
		{name, "b3RoZXIgc2VjcmV0", "does not accept the TSIG key"},
		{"other", secret, "does not accept the TSIG key"},
		{name, "not base64!", "must be base64"},
	} {
		p, err := rfc2136.Driver.Connect(t.Context(), providertest.TSIG(good.Endpoint, c[0], c[1]))
		if err == nil {
			zone, _ := p.Open(t.Context(), providertest.Zone)
			_, err = zone.Read(t.Context(), providertest.Zone)
		}
		if err == nil || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), c[1]) {
			t.Errorf("got %v, want %q", err, c[2])
		}
	}
}

func TestANameInANestedZoneIsNotWrittenToTheOuter(t *testing.T) {
	fake := providertest.RFC2136(t)
	fake.AddZone("eu.example.com")
	p, err := rfc2136.Driver.Connect(t.Context(), fake.Account)
	if err != nil {
		t.Fatal(err)
	}
	zone, _ := p.Open(t.Context(), providertest.Zone)
	if entry, err := zone.Read(t.Context(), "www.eu.example.com"); !strings.Contains(entry.Obstacle, "the zone eu.example.com") {
		t.Errorf("got %+v, %v", entry, err)
	}
}

func TestAReferralToTheZonesOwnServersIsNotAnEmptyName(t *testing.T) {
	const moved = "moved." + providertest.Zone
	fake := providertest.RFC2136(t)
	fake.Add(moved, "NS", "ns.invalid.", 60)
	p, _ := rfc2136.Driver.Connect(t.Context(), fake.Account)
	zone, _ := p.Open(t.Context(), moved)
	if _, err := zone.Read(t.Context(), "www."+moved); err == nil || !strings.Contains(err.Error(), "primary") {
		t.Errorf("got %v", err)
	}
}
