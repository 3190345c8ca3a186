package dns_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	mdns "github.com/miekg/dns"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/budget"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/host/hosttest"
	"keelson.dev/keelson/services/dns/internal/provider/providertest"
	"keelson.dev/keelson/tools/lab/rfc2136"
	"keelson.dev/keelson/tools/lab/wire"
)

// neverEmpty fails the test if any call finds a name without addresses. A write is always followed
// by a call, since it is read back.
func neverEmpty(t *testing.T, fake *providertest.Fake, name string) {
	fake.Before(func(bool) {
		if len(fake.Values(name, "A"))+len(fake.Values(name, "AAAA")) == 0 {
			t.Errorf("%s was empty", name)
		}
	})
}

func TestAChangedSetIsNeverEmptyInBetween(t *testing.T) {
	onEveryFake(t, func(t *testing.T, fake *providertest.Fake) {
		r, _ := with(t, fake, time.Hour)
		r.Converge(record("web", "lab", "www", ip(1), ip(2)))
		neverEmpty(t, fake, www)
		for i, addresses := range [][]string{ips(3), ips(4, 5, 6), {"2001:db8::1"}, ips(7)} {
			fake.FailWrites(1, i%2 == 0)
			r.Converge(record("web", "lab", "www", addresses...))
		}
		expect(t, fake, www, "A", ip(7))
		expect(t, fake, www, "AAAA")
	})
}

func TestRecordsDeletedOrEditedByHandAreRepaired(t *testing.T) {
	onEveryFake(t, func(t *testing.T, fake *providertest.Fake) {
		r, _ := with(t, fake, often)
		r.Converge(record("web", "lab", "www", ip(1)))
		for _, meddle := range []func(){
			func() { fake.Remove(www, "A") },
			func() { fake.Add(www, "A", foreign, 60) },
		} {
			meddle()
			awaitValues(t, fake, www, ip(1))
		}
	})
}

func TestDriftIsFoundByOneListingForAllOfAZone(t *testing.T) {
	t.Parallel()
	fake := providertest.RFC2136(t)
	r, _ := with(t, fake, often)
	r.Converge(numbered(20)...)
	awaitRounds(t, fake)
	fake.Server.ResetCalls()
	stored, started := r.stored(), time.Now()
	awaitRounds(t, fake)
	calls := fake.Server.Calls()
	if rounds := int(time.Since(started)/often) + 2; len(calls) > rounds || slices.ContainsFunc(calls, func(c rfc2136.Call) bool { return c.Op != rfc2136.Transfer }) {
		t.Errorf("at most %d rounds took the calls %v", rounds, calls)
	}
	if r.stored() != stored {
		t.Error("a drift check stored something")
	}

	fake.Server.Inject(rfc2136.Fault{Op: rfc2136.Transfer, Rcode: mdns.RcodeRefused})
	fake.Remove("r7."+zone, "A")
	awaitValues(t, fake, "r7."+zone, ip(7))
}

func numbered(n int) (records []api.Object) {
	for i := range n {
		records = append(records, record(fmt.Sprint("r", i), "lab", fmt.Sprint("r", i), ip(i)))
	}
	return records
}

func TestARestartWritesNothing(t *testing.T) {
	onEveryFake(t, func(t *testing.T, fake *providertest.Fake) {
		r, rep := with(t, fake, often)
		r.Converge(append(numbered(10), node(1, true), node(2, true), nodeSet("nodes", "lab", nil), nodeSet("inner", "builtin", nil))...)
		r.awaitSet(nodeSet("nodes", "", nil), api.ReasonReconciled, ips(1, 2)...)
		r.awaitSet(nodeSet("inner", "", nil), api.ReasonReconciled, ips(1, 2)...)
		stored := r.stored()
		expectNoWrites(t, fake, func() {
			rep.Stop()
			r.start()
		})
		if more := r.stored() - stored; more != 0 {
			t.Errorf("%d stored writes", more)
		}
	})
}

func TestASecondPassWritesNothingAfterANormalisedTTLOrALargeSet(t *testing.T) {
	onEveryFake(t, func(t *testing.T, fake *providertest.Fake) {
		if fake.Server != nil {
			fake.Server.SetMinTTL(120)
		}
		r, rep := with(t, fake, often)
		web := record("web", "lab", "www", "2001:0DB8::0001")
		for n := 60; n > 0; n-- {
			web.Spec.Addresses = append(web.Spec.Addresses, ip(n))
		}
		web.Spec.Ttl = 5
		r.Converge(web)
		expectNoWrites(t, fake, func() {
			rep.Stop()
			r.start()
		})
		want := map[string]int32{account.RFC2136: 120, account.AWS: 5, account.Cloudflare: 60, account.DigitalOcean: 30}[fake.Account.Type]
		hosttest.Await(r.System, r.Key(web), func(now *v1alpha1.DNSRecord) bool {
			return api.IsReady(now) && now.GetStatus().GetPublished().GetTtl() == want && len(now.GetStatus().GetPublished().GetAddresses()) == 61
		})
	})
}

// holdFirstWrite keeps the first write in flight until every object has recorded its purpose, which
// is the last thing that it does before it asks for its own.
func holdFirstWrite(r *rig, fake *providertest.Fake, objects []api.Object) {
	proceed := make(chan struct{})
	defer close(proceed)
	fake.Before(func(write bool) {
		if write {
			<-proceed
		}
	})
	r.Publish(objects...)
	for _, obj := range objects {
		hosttest.Await(r.System, r.Key(obj), func(now *v1alpha1.DNSRecord) bool { return len(now.GetStatus().GetPending()) > 0 })
	}
}

func TestWritesAreBatchedWhereTheProviderHasBatches(t *testing.T) {
	onEveryFake(t, func(t *testing.T, fake *providertest.Fake) {
		r, _ := with(t, fake, time.Hour)
		records := numbered(20)
		holdFirstWrite(r, fake, records)
		for _, obj := range records {
			r.AwaitReason(r.Key(obj), api.ReasonReconciled)
		}
		most := len(records) / 2
		if fake.Account.Type == account.DigitalOcean {
			most = 2 * len(records)
		}
		if fake.Writes() > most {
			t.Errorf("%d records took %d writes", len(records), fake.Writes())
		}
	})
}

func TestOneBadNameDoesNotBlockTheOthers(t *testing.T) {
	onEveryFake(t, func(t *testing.T, fake *providertest.Fake) {
		r, _ := with(t, fake, time.Hour)
		fake.Add("r3."+zone, "CNAME", "elsewhere.invalid.", 60)
		// This clash comes too late to be seen, and fails a batch.
		fake.Before(func(write bool) {
			if late := "r5." + zone; write && len(fake.Values(late, "CNAME")) == 0 {
				fake.Add(late, "CNAME", "elsewhere.invalid.", 60)
			}
		})
		records, lost := numbered(10), record("lost", "lab", "www", ip(1))
		lost.Spec.Zone = "example.org"
		r.Publish(lost)
		r.Publish(records[5])
		r.Publish(records...)
		for n, obj := range records {
			if n != 3 && n != 5 {
				r.AwaitReason(r.Key(obj), api.ReasonReconciled)
			} else if message := r.AwaitReason(r.Key(obj), "Conflict"); !strings.Contains(message, "CNAME") {
				t.Errorf("the message is %q", message)
			}
		}
		r.Remove(r.Key(lost), r.Key(records[5]))
		expect(t, fake, "_keelson.r5."+zone, "TXT")
	})
}

func TestA429PausesAllCallsHoweverManyNodesChange(t *testing.T) {
	t.Parallel()
	fake := providertest.DigitalOcean(t)
	r, _ := with(t, fake, time.Hour)
	set, witness := nodeSet("www", "lab", nil), nodeSet("witness", "builtin", nil)
	r.Converge(node(1, true), set, witness)

	fake.Front.ResetCalls()
	fake.Front.Inject(wire.Fault{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"600"}}})
	for n := 2; n < 7; n++ {
		r.Publish(node(n, true))
		hosttest.Await(r.System, r.Key(set).Child("dnsrecord", ""), func(child *v1alpha1.DNSRecord) bool {
			return len(child.GetSpec().GetAddresses()) == n && api.ConditionOf(child, api.Ready).GetReason() == "RateLimited"
		})
	}
	if status := r.awaitSet(set, "RateLimited", ip(1)); !strings.Contains(status.GetError(), "429") || fake.Calls() != 1 {
		t.Errorf("%d calls, and the error %q", fake.Calls(), status.GetError())
	}
	r.awaitSet(witness, api.ReasonReconciled, ips(1, 2, 3, 4, 5, 6)...)
}

func TestAFailedNodeLeavesTheSetWhenBulkWorkHasSpentTheBudget(t *testing.T) {
	t.Parallel()
	fake, r := providertest.DigitalOcean(t), newRig(t)
	r.Config.Accounts.Defaults[account.DigitalOcean] = fake.Account
	r.Config.Accounts.Limits[account.DigitalOcean] = []budget.Limit{{Calls: 20, Per: time.Hour}}
	r.start()
	set := nodeSet("www", account.DigitalOcean, nil)
	r.Publish(node(1, true), node(2, true), set)
	r.awaitSet(set, api.ReasonReconciled, ips(1, 2)...)
	r.refused(record("bulk", account.DigitalOcean, "bulk", ips(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)...), "RateLimited", "budget is spent")
	r.Publish(node(1, false))
	r.awaitSet(set, api.ReasonReconciled, ip(2))
	expect(t, fake, www, "A", ip(2))
}

func TestHundredsOfZonesStayUnderTheRateLimitAndSurviveA429(t *testing.T) {
	t.Parallel()
	const zones, limit, window = 200, 250, 500 * time.Millisecond
	fake, r := providertest.Cloudflare(t), newRig(t)
	r.Config.Accounts.Limits = map[string][]budget.Limit{account.Cloudflare: {{Calls: limit, Per: window}}}
	r.start()
	r.Converge(providerFor("lab", fake)...)
	records := numbered(zones)
	for n, obj := range records {
		obj.(*v1alpha1.DNSRecord).Spec.Zone = fmt.Sprint("zone", n, ".test")
		fake.AddZone(fmt.Sprint("zone", n, ".test"))
	}
	var once sync.Once
	fake.Front.After(func(c wire.Call) {
		if wire.Writes(c) {
			once.Do(func() {
				fake.Front.Inject(wire.Fault{Times: 1, Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"0.2"}}})
			})
		}
	})
	started := time.Now()
	r.Converge(records...)
	// The time can only have been too long on a busy machine, which allows more calls and not fewer.
	if calls, allowed := fake.Calls(), limit*(1+int(time.Since(started)/window)); calls > allowed || calls > 5*zones {
		t.Errorf("%d calls, where the limit allows %d", calls, allowed)
	}
	if refused := len(fake.Front.Calls(wire.Status(http.StatusTooManyRequests))); refused != 1 || len(fake.Front.Calls(wire.Writes, wire.Status(http.StatusOK))) != zones {
		t.Errorf("%d calls were refused, and there were %d writes", refused, fake.Writes())
	}
}

func TestANameOutlastsAMoveThatGetsNoFurtherThanTheMarker(t *testing.T) {
	t.Parallel()
	fake := providertest.DigitalOcean(t)
	r, rep := with(t, fake, time.Hour)
	r.Converge(record("web", "builtin", "www", ip(1)))
	fake.Front.Inject(wire.Fault{Match: func(c wire.Call) bool { return strings.Contains(c.Body, ip(1)) }, Status: http.StatusForbidden})
	r.Publish(record("web", "lab", "www", ip(1)))
	bustest.Eventually(t, "three tries", func() bool { return len(fake.Front.Calls(wire.Status(http.StatusForbidden))) >= 3 })
	if got := rep.dig(www, mdns.TypeA); got != "NOERROR "+ip(1) {
		t.Errorf("builtin answers %s", got)
	}
	r.Remove(r.Key(record("web", "", "")))
	expect(t, fake, "_keelson."+www, "TXT")
}

func TestAProvidersErrorIsShownOnceAndWithoutItsCredentials(t *testing.T) {
	onEveryFake(t, func(t *testing.T, fake *providertest.Fake) {
		r, _ := with(t, fake, time.Hour)
		fake.FailWrites(0, false)
		set := nodeSet("www", "lab", nil)
		r.Publish(node(1, true), set)
		status := r.awaitSet(set, "ProviderError")
		for _, secret := range fake.Account.Credentials {
			if len(secret) > len("keelson") && strings.Contains(status.GetError(), secret) {
				t.Errorf("the error has a credential: %s", status.GetError())
			}
		}
		if status.GetState() != "in-progress" || !strings.Contains(status.GetError(), "writing www.example.com at lab") {
			t.Errorf("the status is %v", status)
		}
		stored, writes := r.stored(), fake.Writes()
		bustest.Eventually(t, "two more tries", func() bool { return fake.Writes() >= writes+2 })
		if r.stored() != stored {
			t.Error("the same error was stored again")
		}
		fake.Heal()
		r.awaitSet(set, api.ReasonReconciled, ip(1))
	})
}
