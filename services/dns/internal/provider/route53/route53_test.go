package route53_test

import (
	"net/http"
	"strings"
	"testing"

	"keelson.dev/keelson/services/dns/internal/provider"
	"keelson.dev/keelson/services/dns/internal/provider/providertest"
	"keelson.dev/keelson/services/dns/internal/provider/route53"
	lab "keelson.dev/keelson/tools/lab/route53"
	"keelson.dev/keelson/tools/lab/wire"
)

func TestConforms(t *testing.T) { providertest.Run(t, route53.Driver, providertest.Route53(t).Backend) }

func open(t *testing.T, fake *providertest.Fake) (provider.Zone, error) {
	p, err := route53.Driver.Connect(t.Context(), fake.Account)
	if err != nil {
		t.Fatal(err)
	}
	return p.Open(t.Context(), providertest.Zone)
}

func TestZonesOfOneNameAreNotGuessedBetween(t *testing.T) {
	fake := providertest.Route53(t)
	fake.AddZone(providertest.Zone)
	if _, err := open(t, fake); err == nil || !strings.Contains(err.Error(), fake.ZoneID) {
		t.Errorf("got %v, want an error that offers the IDs", err)
	}
}

func TestAliasesAndWeightedSetsAreObstacles(t *testing.T) {
	fake := providertest.Route53(t)
	zone, err := open(t, fake)
	if err != nil {
		t.Fatal(err)
	}
	for _, set := range []lab.Set{
		{Name: "alias.example.com", Type: "A", Alias: &lab.Alias{DNSName: "balancer.invalid."}},
		{Name: "weighted.example.com", Type: "AAAA", SetIdentifier: "blue", Values: []string{"2001:db8::1"}},
	} {
		fake.Hand.(providertest.Route53Hand).Put(set)
		if entry, err := zone.Read(t.Context(), set.Name); entry.Obstacle == "" || len(entry.Addresses) > 0 {
			t.Errorf("%s: %+v, %v", set.Name, entry, err)
		}
	}
}

func TestARequestThatAWSRepeatsStaysOutOfTheError(t *testing.T) {
	fake := providertest.Route53(t)
	fake.Front.Inject(wire.Fault{Status: http.StatusForbidden, Code: "SignatureDoesNotMatch", Message: "Check the key.\n\nx-amz-security-token:session"})
	if _, err := open(t, fake); err == nil || err.Error() != "AWS answered SignatureDoesNotMatch: Check the key." {
		t.Errorf("got %v", err)
	}
}

func TestThrottlingIsAPauseAndIsNotRetried(t *testing.T) {
	for _, code := range []string{"Throttling", "PriorRequestNotComplete"} {
		fake := providertest.Route53(t)
		fake.Front.Inject(wire.Fault{Status: http.StatusBadRequest, Code: code})
		if _, err := open(t, fake); !provider.Throttled(err) || fake.Calls() != 1 {
			t.Errorf("%s: got %v after %d calls", code, err, fake.Calls())
		}
	}
}
