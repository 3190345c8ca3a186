package dns_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/libs/host/hosttest"
	"keelson.dev/keelson/services/dns/internal/provider/providertest"
)

const foreign = "198.51.100.1"

func TestAHandMadeRecordIsAConflictUntilItIsAdopted(t *testing.T) {
	onEveryFake(t, func(t *testing.T, fake *providertest.Fake) {
		r, _ := with(t, fake, often)
		fake.Add(www, "A", foreign, 300)
		web := record("web", "lab", "www", ip(1))
		expectNoWrites(t, fake, func() { r.refused(web, "Conflict", "set adopt: true") })
		r.Remove(r.Key(web))
		expect(t, fake, www, "A", foreign)

		r.Converge(adopting(web))
		expect(t, fake, www, "A", ip(1))
	})
}

func TestOwnershipWorksAtTheApexBesideSPF(t *testing.T) {
	onEveryFake(t, func(t *testing.T, fake *providertest.Fake) {
		const spf = `"v=spf1 -all"`
		r, _ := with(t, fake, time.Hour)
		fake.Add(zone, "TXT", spf, 300)
		apex := record("apex", "lab", "@", ip(1))
		r.Converge(apex)
		expect(t, fake, zone, "A", ip(1))
		r.refused(adopting(record("rival", "lab", "EXAMPLE.com.", ip(2))), "Conflict", "belongs to DNSRecord default/apex")
		r.Remove(r.Key(record("rival", "", "")))
		r.Remove(r.Key(apex))
		expect(t, fake, zone, "A")
		expect(t, fake, "_keelson."+zone, "TXT")
		expect(t, fake, zone, "TXT", spf)
	})
}

func TestTwoInstallationsInOneZoneLeaveEachOthersRecordsAlone(t *testing.T) {
	onEveryFake(t, func(t *testing.T, fake *providertest.Fake) {
		first, _ := with(t, fake, often)
		second, _ := with(t, fake, often)
		first.Converge(adopting(record("web", "lab", "www", ip(1))))
		second.Converge(record("own", "lab", "own", ip(3)))
		same := adopting(record("web", "lab", "www", ip(2)))
		expectNoWrites(t, fake, func() {
			second.refused(same, "Conflict", "another Keelson installation")
			second.Remove(second.Key(same))
		})
		expect(t, fake, www, "A", ip(1))

		second.refused(same, "Conflict", "another Keelson installation")
		first.Remove(first.Key(same))
		awaitValues(t, fake, www, ip(2))
		expect(t, fake, "own."+zone, "A", ip(3))
	})
}

// onBuiltinAndOutside gives a test a provider's name, and a way to wait for what that serves.
func onBuiltinAndOutside(t *testing.T, test func(r *rig, provider string, serves func(name string, n int))) {
	t.Parallel()
	t.Run("builtin", func(t *testing.T) {
		t.Parallel()
		r := newRig(t)
		rep := r.start()
		test(r, "builtin", func(name string, n int) { rep.awaitAnswer(name, "NOERROR "+ip(n)) })
	})
	t.Run("outside", func(t *testing.T) {
		t.Parallel()
		fake := providertest.RFC2136(t)
		r, _ := with(t, fake, time.Hour)
		test(r, "lab", func(name string, n int) { awaitValues(t, fake, name, ip(n)) })
	})
}

func TestTheHolderKeepsANameAndTheOldestWaiterGetsItNext(t *testing.T) {
	onBuiltinAndOutside(t, func(r *rig, provider string, serves func(string, int)) {
		r.Converge(record("z-oldest", provider, "elsewhere", ip(1)))
		r.Publish(record("y-holder", provider, "www", ip(2)), record("a-youngest", provider, "WWW.example.com.", ip(3)))
		r.AwaitReason(r.Key(record("a-youngest", "", "")), "Conflict")
		r.refused(record("z-oldest", provider, "www", ip(1)), "Conflict", "belongs to DNSRecord default/y-holder")
		serves(www, 2)
		serves("elsewhere."+zone, 1)

		r.Remove(r.Key(record("y-holder", "", "")))
		serves(www, 1)
		r.Converge(record("z-oldest", provider, "elsewhere", ip(1)))
		serves(www, 3)
	})
}

func TestTwoObjectsCanSwapNames(t *testing.T) {
	onBuiltinAndOutside(t, func(r *rig, provider string, serves func(string, int)) {
		r.Converge(record("a", provider, "x", ip(1)), record("b", provider, "y", ip(2)))
		r.Converge(record("a", provider, "y", ip(1)), record("b", provider, "x", ip(2)))
		serves("x."+zone, 2)
		serves("y."+zone, 1)
	})
}

func TestOneNameAtTwoProvidersIsNoConflict(t *testing.T) {
	t.Parallel()
	inner, outer := providertest.RFC2136(t), providertest.RFC2136(t)
	r, rep := with(t, inner, time.Hour)
	r.Converge(providerFor("other/lab", outer)...)
	r.Converge(record("a", "lab", "www", ip(1)), record("other/a", "lab", "www", ip(2)), record("b", "builtin", "www", ip(3)))
	expect(t, inner, www, "A", ip(1))
	expect(t, outer, www, "A", ip(2))
	rep.awaitAnswer(www, "NOERROR "+ip(3))
}

func TestEverySpellingMeansTheSameOnEveryProviderAndRenamingCleansUp(t *testing.T) {
	onEveryFake(t, func(t *testing.T, fake *providertest.Fake) {
		r, _ := with(t, fake, time.Hour)
		last := "none." + zone
		for spelling, name := range map[string]string{"WWW": www, "api.Example.com.": "api." + zone, "@": zone, "*.Apps": "*.apps." + zone, "Bücher": "xn--bcher-kva." + zone} {
			r.Converge(record("web", "lab", spelling, ip(1)))
			expect(t, fake, name, "A", ip(1))
			expect(t, fake, last, "A")
			expect(t, fake, "_keelson."+last, "TXT")
			last = name
		}
		r.Converge(record("web", "builtin", "www", ip(1)))
		expect(t, fake, last, "A")
	})
}

func TestMovingBetweenTwoNamesOfOneZoneDeletesNothing(t *testing.T) {
	t.Parallel()
	fake := providertest.Cloudflare(t)
	r, _ := with(t, fake, time.Hour)
	r.Converge(providerFor("twin", fake)...)
	r.Converge(record("web", "lab", www, ip(1)))
	neverEmpty(t, fake, www)
	byID := record("web", "twin", www, ip(1))
	r.Converge(byID)
	byID.Spec.Zone = fake.ZoneID
	r.Converge(byID)
	expect(t, fake, www, "A", ip(1))

	outside := record("outside", "lab", "www.example.org", ip(2))
	outside.Spec.Zone = fake.ZoneID
	r.refused(outside, "ZoneNotFound", "which is example.com")
}

func TestAProviderThatPointsElsewhereDeletesNothingThere(t *testing.T) {
	t.Parallel()
	ours, theirs := providertest.RFC2136(t), providertest.RFC2136(t)
	theirs.Add(www, "A", ip(1), 60)
	r, rep := with(t, ours, time.Hour)
	kept, deleted := record("kept", "lab", "api", ip(1)), record("deleted", "lab", "www", ip(1))
	theirs.Add("api."+zone, "A", ip(1), 60)
	r.Converge(kept, deleted)

	rep.Stop()
	r.Publish(providerFor("lab", theirs)...)
	ours.Server.Close()
	if _, err := r.Delete(bustest.Context(t), r.Key(deleted)); err != nil {
		t.Fatal(err)
	}
	r.start()
	r.AwaitRecord(r.Key(deleted), func(rec *bus.Record) bool { return rec.Deleted })
	r.AwaitReason(r.Key(kept), "Conflict")
	if theirs.Writes() != 0 {
		t.Errorf("%d writes to the other server", theirs.Writes())
	}
}

func TestACrashDuringTheFirstWriteLeavesNothingAfterARename(t *testing.T) {
	onEveryFake(t, func(t *testing.T, fake *providertest.Fake) {
		r, rep := with(t, fake, time.Hour)
		var held atomic.Bool
		arrived, proceed := make(chan struct{}), make(chan struct{})
		fake.Before(func(write bool) {
			if write && held.CompareAndSwap(false, true) {
				close(arrived)
				<-proceed
			}
		})
		r.Publish(record("web", "lab", "www", ip(1)))
		<-arrived
		// Without NATS the replica can store nothing more, as after a crash.
		r.NATS.StopAll()
		close(proceed)
		bustest.Eventually(t, "the write to land", func() bool { return len(fake.Values("_keelson."+www, "TXT")) == 1 })
		rep.Stop()
		r.NATS.StartAll()

		r.Publish(record("web", "lab", "api", ip(1)))
		r.start()
		r.AwaitReason(r.Key(record("web", "", "")), api.ReasonReconciled)
		expect(t, fake, www, "A")
		expect(t, fake, "_keelson."+www, "TXT")
	})
}

func TestAnAbandonedRecordIsNamedAndFoundAgainByAnObjectOfItsName(t *testing.T) {
	t.Parallel()
	fake := providertest.RFC2136(t)
	r, _ := with(t, fake, often)
	web := record("web", "lab", "www", ip(1))
	r.Converge(web)
	expectNoWrites(t, fake, func() {
		if _, err := r.Delete(bustest.Context(t), r.Key(web), client.Abandon); err != nil {
			t.Fatal(err)
		}
		if message := r.AwaitReason(r.Key(web), api.ReasonAbandoned); !strings.Contains(message, www) {
			t.Errorf("the last status says %q", message)
		}
		r.refused(record("earlier", "lab", "www", ip(2)), "Conflict", "left behind by the DNSRecord default/default/web")
		r.Converge(web)
	})
	hosttest.Await(r.System, r.Key(web), func(now *v1alpha1.DNSRecord) bool { return now.GetStatus().GetPublished().GetName() == www })
}

func TestANameThatCannotBeServedOrMarkedIsAConflict(t *testing.T) {
	onEveryFake(t, func(t *testing.T, fake *providertest.Fake) {
		r, _ := with(t, fake, time.Hour)
		fake.Add("sub."+zone, "NS", "ns.invalid.", 60)
		fake.Add("_keelson."+www, "CNAME", "elsewhere.invalid.", 60)
		for i, name := range []string{"a.b.sub", "www"} {
			obj := record(fmt.Sprint("r", i), "lab", name, ip(1))
			r.Publish(obj)
			r.AwaitRecord(r.Key(obj), func(rec *bus.Record) bool { return settledOrRefused(rec) || fake.Writes() > 0 })
		}
		if fake.Writes() > 0 {
			t.Errorf("%d writes", fake.Writes())
		}
	})
}
