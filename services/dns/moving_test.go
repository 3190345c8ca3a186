package dns_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/host/hosttest"
	"keelson.dev/keelson/services/dns/internal/provider/providertest"
	"keelson.dev/keelson/tools/lab/wire"
)

func TestAFailedNodeLeavesTheOldNameWhileARenameFails(t *testing.T) {
	onBuiltinAndOutside(t, func(r *rig, provider string, serves func(string, int)) {
		set := nodeSet("www", provider, nil)
		r.Converge(node(1, true), node(2, true), set)
		set.Spec.DnsRecordSet.Provider = "mistyped"
		r.refused(set, "ProviderNotFound", "mistyped")
		r.Publish(node(1, false))
		serves(www, 2)
	})
}

func TestAnOldNameIsNotTakenBackWhileARenameFails(t *testing.T) {
	t.Parallel()
	fake := providertest.RFC2136(t)
	r, _ := with(t, fake, time.Hour)
	r.Converge(adopting(record("web", "lab", "www", ip(1))))
	fake.Remove("_keelson."+www, "TXT")
	r.refused(adopting(record("web", "mistyped", "www", ip(2))), "ProviderNotFound", "mistyped")
	expect(t, fake, www, "A", ip(1))
}

func TestAFailedRenameDoesNotHandTheNameToAnotherTenant(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	rep := r.start()
	r.Converge(record("shop/web", "builtin", "www", ip(1)))
	r.refused(record("other/web", "builtin", "www", ip(9)), "Conflict", "belongs to")
	r.refused(record("shop/web", "mistyped", "www", ip(1)), "ProviderNotFound", "mistyped")
	hosttest.Await(r.System, r.Key(record("shop/web", "", "")), func(now *v1alpha1.DNSRecord) bool {
		if now.GetStatus().GetPublished() == nil {
			t.Error("the name was given up")
		}
		return true
	})

	r.Converge(record("shop/web", "builtin", "x", ip(1)), record("other/web", "builtin", "y", ip(9)))
	r.Converge(record("shop/web", "builtin", "y", ip(1)), record("other/web", "builtin", "x", ip(9)))
	rep.awaitAnswer("y."+zone, "NOERROR "+ip(1))
}

func leftBehind(obj api.Object) string { return api.ConditionOf(obj, "LeftBehind").GetMessage() }

func TestRecordsAtAProvidersEarlierEndpointAreNamed(t *testing.T) {
	t.Parallel()
	first, second := providertest.RFC2136(t), providertest.RFC2136(t)
	r, _ := with(t, first, time.Hour)
	set := nodeSet("www", "lab", nil)
	r.Converge(node(1, true), set)
	for _, move := range [][2]*providertest.Fake{{first, second}, {second, first}} {
		from, to := move[0].Account.Endpoint, move[1].Account.Endpoint
		r.Converge(providerFor("lab", move[1])...)
		hosttest.Await(r.System, r.Key(set), func(now *v1alpha1.NodeDNSRecordSet) bool {
			return api.IsReady(now) && strings.Contains(leftBehind(now), from) && !strings.Contains(leftBehind(now), to)
		})
	}
	r.Remove(r.Key(set))
	if message := r.AwaitReason(r.Key(set).Child("dnsrecord", ""), api.ReasonDeleted); !strings.Contains(message, second.Account.Endpoint) {
		t.Errorf("the last status says %q", message)
	}
	expect(t, first, www, "A")
}

func TestAnotherSpellingOfAnEndpointLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	fake := providertest.Cloudflare(t)
	r, _ := with(t, fake, time.Hour)
	r.Converge(record("web", "lab", "www", ip(1)))
	fake.Account.Endpoint += "/"
	r.Converge(providerFor("lab", fake)...)
	r.Converge(record("web", "lab", "www", ip(2)))
	r.Remove(r.Key(record("web", "", "")))
	if message := r.AwaitReason(r.Key(record("web", "", "")), api.ReasonDeleted); message != api.NothingLeft {
		t.Errorf("the last status says %q", message)
	}
}

func TestADeletionThatCannotFindItsZoneSaysWhatMayBeLeft(t *testing.T) {
	t.Parallel()
	fake := providertest.DigitalOcean(t)
	r, _ := with(t, fake, time.Hour)
	web := record("web", "lab", "www", ip(1))
	r.Converge(web)
	fake.Front.Inject(wire.Fault{Status: http.StatusNotFound})
	r.Remove(r.Key(web))
	if message := r.AwaitReason(r.Key(web), api.ReasonDeleted); !strings.Contains(message, www) {
		t.Errorf("the last status says %q", message)
	}
}
