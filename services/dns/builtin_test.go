package dns_test

import (
	"fmt"
	"strings"
	"testing"

	wire "github.com/miekg/dns"
	"github.com/spf13/pflag"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/services/dns"
)

func TestEveryReplicaAnswersForEveryRecordEvenWhileNATSIsAway(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	replicas := []*replica{r.start(), r.start()}
	var records []api.Object
	for n := range 20 {
		records = append(records, record(fmt.Sprint("r", n), "builtin", fmt.Sprint("R", n), ip(n), "2001:DB8::1"))
	}
	r.Converge(records...)
	for _, rep := range replicas {
		for n := range records {
			rep.awaitAnswer(fmt.Sprint("r", n, ".", zone), "NOERROR "+ip(n))
		}
	}
	r.NATS.StopAll()
	for _, rep := range replicas {
		bustest.Eventually(t, "the replica to miss NATS", func() bool { return rep.Ready() != nil })
		if got := rep.dig("r7."+zone, wire.TypeAAAA) + ", " + rep.dig(www, wire.TypeA); got != "NOERROR 2001:db8::1, NXDOMAIN" {
			t.Errorf("without NATS: %s", got)
		}
	}
	r.NATS.StartAll()
}

func TestABuiltinRecordCostsOneStoredWriteToMakeChangeOrDelete(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	rep := r.start()
	r.Converge(record("other", "builtin", "other", ip(9)))
	before := r.stored()
	r.Converge(record("web", "builtin", "www", ip(1)))
	r.Converge(record("web", "builtin", "www", ip(2), ip(3)))
	rep.awaitAnswer(www, "NOERROR 192.0.2.2 192.0.2.3")
	r.Remove(r.Key(record("web", "", "")))
	rep.awaitAnswer(www, "NXDOMAIN")
	if writes := r.stored() - before; writes != 3 {
		t.Errorf("%d writes, want 3", writes)
	}
}

func configure(t *testing.T, cfg *dns.Config, args ...string) {
	t.Helper()
	fs := pflag.NewFlagSet("dns", pflag.ContinueOnError)
	cfg.Flags(fs)
	if err := fs.Parse(args); err != nil {
		t.Fatal(err)
	}
}

func TestTheOperatorRestrictsZonesAndTheirTenants(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	open := r.start()
	early := record("web/early", "builtin", "early.shop", ip(1))
	r.Converge(early)
	open.Stop()

	configure(t, &r.cfg, "--dns-zone", "Example.com.", "--dns-zone", "shop.example.com=default/shop", "--dns-name-servers", "a.ns.test")
	rep := r.start()
	if got := rep.dig("early.shop."+zone, wire.TypeA) + ", " + rep.dig(zone, wire.TypeNS); got != "NXDOMAIN, NOERROR a.ns.test." {
		t.Errorf("after the restriction: %s", got)
	}
	r.AwaitReason(r.Key(early), "NotAllowed")
	r.Converge(record("shop/own", "builtin", "early.shop", ip(2)), record("web/www", "builtin", "www", ip(3)))
	r.refused(record("web/reach", "builtin", "*.shop", ip(4)), "NotAllowed", "--dns-zone shop.example.com=default/web")
	above := record("web/above", "builtin", "mail.example", ip(5))
	above.Spec.Zone = "com"
	r.refused(above, "NotAllowed", "builtin does not serve com")
	if got := rep.dig("other.com", wire.TypeA); got != "REFUSED" {
		t.Errorf("outside the zones: %s", got)
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	for flag, says := range map[string]string{
		"--dns-zone=a..b":            "not a DNS name",
		"--dns-zone=example.com=":    "not CLUSTER/NAMESPACE",
		"--dns-share-cluster=eu":     "such as eu=hub/ingress",
		"--dns-share-cluster=a/b=eu": "such as eu=hub/ingress",
	} {
		fs := pflag.NewFlagSet("dns", pflag.ContinueOnError)
		fs.SetOutput(new(strings.Builder))
		new(dns.Config).Flags(fs)
		if err := fs.Parse([]string{flag}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v, want %q", flag, err, says)
		}
	}
}

func TestATenantCannotShadowAnothersWildcardUnlessTheOperatorSharesTheZone(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	rep := r.start()
	r.Converge(record("other/early", "builtin", "early.apps", ip(9)))
	r.Converge(record("shop/all", "builtin", "*.apps", ip(1)))
	r.Converge(record("shop/own", "builtin", "own.apps", ip(2)), record("other/early", "builtin", "early.apps", ip(8)))
	// The last two would make pay.apps exist, and so take it out from under the wildcard.
	for _, name := range []string{"pay.apps", "x.pay.apps", "*.pay.apps"} {
		obj := record("other/shadow", "builtin", name, ip(9))
		r.Publish(obj)
		if rec := r.AwaitRecord(r.Key(obj), settledOrRefused); api.IsReady(rec.Object) {
			t.Errorf("%s was granted", name)
		}
	}
	rep.awaitAnswer("pay.apps."+zone, "NOERROR "+ip(1))
	rep.Stop()

	configure(t, &r.cfg, "--dns-zone", zone)
	r.start().awaitAnswer("x.pay.apps."+zone, "NOERROR "+ip(9))
}

func TestBuiltinGoesOnAnsweringWhileTheServiceIsSetUpAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.cfg.Lifetime = t.Context()
	rep := r.start()
	r.Converge(record("web", "builtin", "www", ip(1)))
	for _, restoring := range []bool{true, false} {
		if _, err := r.Conn.UpdateInstallation(bustest.Context(t), func(inst *bus.Installation) error {
			inst.Restoring = restoring
			return nil
		}); err != nil {
			t.Fatal(err)
		}
		bustest.Eventually(t, "the service to stop or start", func() bool {
			reached := (rep.Ready() != nil) == restoring
			if got := rep.dig(www, wire.TypeA); got != "NOERROR "+ip(1) {
				t.Fatalf("the answer is %s", got)
			}
			return reached
		})
	}
	r.Converge(record("web", "builtin", "www", ip(2)))
	rep.awaitAnswer(www, "NOERROR "+ip(2))
}
