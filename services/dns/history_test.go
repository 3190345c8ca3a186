package dns_test

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/dnsname"
	"keelson.dev/keelson/libs/host/hosttest"
	"keelson.dev/keelson/services/dns/internal/provider"
	"keelson.dev/keelson/services/dns/internal/provider/providertest"
)

const theirs = "theirs." + zone

var contested = []string{www, zone, "*." + zone, "a.www." + zone, theirs}

// event is one step of a history. Each action uses the fields that it needs.
type event struct {
	Action, Name string
	Number       int
	Hosts        []int
	Flag         bool
}

var events = rapid.Custom(func(t *rapid.T) event {
	return event{
		Action: rapid.SampledFrom([]string{"apply", "node", "settle", "apply", "fault", "delete", "node", "rename", "meddle", "restart"}).Draw(t, "action"),
		Name:   rapid.SampledFrom(contested).Draw(t, "name"),
		Number: rapid.IntRange(0, 2).Draw(t, "number"),
		Hosts:  rapid.SliceOfNDistinct(rapid.IntRange(4, 9), 1, 3, rapid.ID).Draw(t, "hosts"),
		Flag:   rapid.Bool().Draw(t, "flag"),
	}
})

// history drives the service, and knows what it has asked of it.
type history struct {
	*rig
	fake    *providertest.Fake
	replica *replica
	set     *v1alpha1.NodeDNSRecordSet
	healthy map[int]bool
	// records has the DNSRecords that were applied, with nil for one that has since been deleted.
	records map[api.Key]*v1alpha1.DNSRecord

	mu sync.Mutex
	// holders has the object that was seen to hold a name, until it is told to give the name up.
	holders map[string]api.Key
	// emptied has the names whose addresses were deleted by hand since they were last seen right.
	emptied map[string]bool
}

func TestRandomHistoriesKeepOwnershipAndNeverEmptyAName(t *testing.T) {
	onEveryFake(t, func(t *testing.T, fake *providertest.Fake) {
		fake.Add(theirs, "A", foreign, 60)
		h := &history{fake: fake, set: nodeSet("www", "lab", nil), healthy: map[int]bool{0: true}, records: map[api.Key]*v1alpha1.DNSRecord{}, holders: map[string]api.Key{}, emptied: map[string]bool{}}
		h.rig, h.replica = with(t, fake, often)
		fake.Before(func(bool) { h.checkProvider() })
		h.Converge(node(0, true), h.set)
		for i, e := range rapid.SliceOfN(events, 80, 80).Example(len(fake.Account.Type)) {
			if h.apply(e); t.Failed() {
				t.Fatalf("at event %d, %+v", i, e)
			}
		}
		h.settle()

		keys := slices.Collect(maps.Keys(h.records))
		for _, key := range append(keys, h.child()) {
			h.release(key, "")
		}
		h.Remove(append(keys, h.Key(h.set))...)
		h.checkProvider()
		for _, name := range contested {
			if expect(t, fake, provider.MarkerName(zone, name), "TXT"); name != theirs {
				expect(t, fake, name, "A")
			}
		}
	})
}

// checkProvider has what must hold at every moment.
func (h *history) checkProvider() {
	h.mu.Lock()
	defer h.mu.Unlock()
	expect(h.t, h.fake, theirs, "A", foreign)
	for name, holder := range h.holders {
		if len(h.fake.Values(name, "A")) == 0 && !h.emptied[name] {
			h.t.Errorf("%s is empty, although %s wants it", name, holder)
		}
	}
}

// release lets an object give up every name but one.
func (h *history) release(key api.Key, kept string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.holders, func(name string, holder api.Key) bool { return holder == key && name != kept })
}

func (h *history) child() api.Key { return h.Key(h.set).Child("dnsrecord", "") }

func (h *history) apply(e event) {
	obj := record(fmt.Sprint("r", e.Number), "lab", e.Name, ips(slices.Sorted(slices.Values(e.Hosts))...)...)
	key := h.Key(obj)
	switch e.Action {
	case "apply":
		h.release(key, e.Name)
		h.records[key] = obj
		h.Publish(obj)
	case "delete":
		h.release(key, "")
		h.records[key] = nil
		if _, err := h.Delete(bustest.Context(h.t), key); err != nil {
			h.t.Fatal(err)
		}
	case "rename":
		h.release(h.child(), e.Name)
		h.set.Spec.DnsRecordSet.RecordName = e.Name
		h.Publish(h.set)
	case "node":
		h.healthy[e.Number] = e.Flag
		h.Publish(node(e.Number, e.Flag))
	case "fault":
		h.fake.Heal()
		h.fake.FailWrites(1, e.Flag)
	case "meddle":
		h.mu.Lock()
		if _, held := h.holders[e.Name]; held {
			h.emptied[e.Name] = true
			h.fake.Remove(e.Name, "A")
		}
		h.mu.Unlock()
	case "restart":
		h.settle()
		h.replica.Stop()
		h.replica = h.start()
	case "settle":
		h.settle()
	}
}

// settle waits until the provider serves what the objects ask for, and checks that no name has
// changed hands unless its holder gave it up.
func (h *history) settle() {
	h.fake.Heal()
	var holders map[string]api.Key
	bustest.Eventually(h.t, "the records to be right", func() (settled bool) {
		holders, settled = h.observe()
		return settled
	})
	h.mu.Lock()
	defer h.mu.Unlock()
	for name, holder := range h.holders {
		if holders[name] != holder {
			h.t.Errorf("%s went from %s to %s", name, holder, holders[name])
		}
	}
	h.holders, h.emptied = holders, map[string]bool{}
}

// observe reports whether each wanted name has one Ready object, whose addresses it has.
func (h *history) observe() (holders map[string]api.Key, settled bool) {
	anyway := func(*bus.Record) bool { return true }
	h.AwaitRecord(h.Key(h.set), anyway)
	keys, wanted := []api.Key{h.child()}, map[string]bool{}
	for key, obj := range h.records {
		if obj != nil {
			keys = append(keys, key)
		} else if !h.AwaitRecord(key, anyway).Deleted {
			return nil, false
		}
	}
	holders = map[string]api.Key{}
	for _, key := range keys {
		obj := hosttest.Await(h.System, key, func(*v1alpha1.DNSRecord) bool { return true })
		name, _ := dnsname.Full(zone, obj.GetSpec().GetRecordName())
		wanted[name] = true
		_, taken := holders[name]
		switch {
		case key == h.child() && !h.followsSet(obj.GetSpec()):
			return nil, false
		case api.ConditionOf(obj, api.Ready).GetReason() == "Conflict":
		case taken || !api.IsReady(obj) || !slices.Equal(h.fake.Values(name, "A"), obj.GetSpec().GetAddresses()):
			return nil, false
		default:
			holders[name] = key
		}
	}
	delete(wanted, theirs)
	return holders, len(holders) == len(wanted)
}

func (h *history) followsSet(child *v1alpha1.DNSRecordSpec) bool {
	healthy := slices.DeleteFunc([]int{0, 1, 2}, func(n int) bool { return !h.healthy[n] })
	return child.GetRecordName() == h.set.GetSpec().GetDnsRecordSet().GetRecordName() && (len(healthy) == 0 || slices.Equal(child.GetAddresses(), ips(healthy...)))
}
