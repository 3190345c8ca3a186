package dns_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/services/dns/internal/provider/providertest"
)

// beforeFirstWrite runs a hook between the service's reading of a name and its write.
func beforeFirstWrite(fake *providertest.Fake, hook func()) {
	var once sync.Once
	fake.Before(func(write bool) {
		if write {
			once.Do(hook)
		}
	})
}

func TestARecordMadeJustBeforeTheFirstWriteIsLeftAlone(t *testing.T) {
	onEveryFake(t, func(t *testing.T, fake *providertest.Fake) {
		r, _ := with(t, fake, often)
		for i, c := range []struct {
			typ, value string
			replyLost  bool
		}{{"A", foreign, false}, {"AAAA", "2001:db8::f", false}, {"A", ip(1), false}, {"A", foreign, true}} {
			label := fmt.Sprint("r", i)
			name, obj := label+"."+zone, record(label, "lab", label, ip(1))
			beforeFirstWrite(fake, func() { fake.Add(name, c.typ, c.value, 300) })
			if c.replyLost {
				fake.FailWrites(1, true)
			}
			r.Publish(obj)
			r.AwaitRecord(r.Key(obj), settledOrRefused)
			r.refused(obj, "Conflict", "did not make")
			expect(t, fake, "_keelson."+name, "TXT")
			if c.typ != "A" {
				expect(t, fake, name, "A")
			}
			r.Remove(r.Key(obj))
			expect(t, fake, name, c.typ, c.value)
		}
	})
}

func TestDeletingAfterAnUnconfirmedFirstWriteRemovesOnlyWhatWasSent(t *testing.T) {
	t.Parallel()
	fake := providertest.Cloudflare(t)
	r, rep := with(t, fake, time.Hour)
	web, stopped := record("web", "lab", "www", ip(1)), make(chan struct{})
	beforeFirstWrite(fake, func() {
		fake.Add(www, "A", foreign, 300)
		rep.Stop()
		close(stopped)
	})
	r.Publish(web)
	<-stopped
	awaitValues(t, fake, www, ip(1), foreign)
	if _, err := r.Delete(bustest.Context(t), r.Key(web)); err != nil {
		t.Fatal(err)
	}
	r.start()
	r.AwaitReason(r.Key(web), api.ReasonDeleted)
	expect(t, fake, www, "A", foreign)
	expect(t, fake, "_keelson."+www, "TXT")
}

func TestTheOlderOfTwoThatArriveTogetherGetsTheName(t *testing.T) {
	for _, down := range []bool{false, true} {
		t.Run(fmt.Sprint("down=", down), func(t *testing.T) {
			t.Parallel()
			r, rep := with(t, providertest.RFC2136(t), time.Hour)
			var objects []api.Object
			for n := range 20 {
				name, provider := fmt.Sprint("n", n), []string{"builtin", "lab"}[n%2]
				objects = append(objects, record("z-"+name, provider, name, ip(1)), record("a-"+name, provider, name, ip(2)))
			}
			if down {
				rep.Stop()
			}
			r.Publish(objects...)
			r.start()
			for i, obj := range objects {
				now := r.AwaitRecord(r.Key(obj), settledOrRefused).Object.(*v1alpha1.DNSRecord)
				if older := i%2 == 0; api.IsReady(now) != older {
					t.Errorf("%s: %v", r.Key(obj), api.ConditionOf(now, api.Ready))
				}
			}
		})
	}
}

func settledOrRefused(rec *bus.Record) bool {
	return api.IsReady(rec.Object) || api.ConditionOf(rec.Object, api.Ready).GetReason() == "Conflict"
}
