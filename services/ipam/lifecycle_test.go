package ipam_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/tools/lab/wire"
)

func TestAnAllocationIsOnRecordBeforeItIsMadeAndALostAnswerLosesNothing(t *testing.T) {
	s := started(t, 3, &spec{DesiredIps: 1})
	arrived, release := s.hold(allocates)
	s.cloud.Inject(wire.Fault{Match: allocates, Times: 1, Apply: true})
	s.Publish(newPool("web", &spec{DesiredIps: 3}))
	s.receive(arrived)
	s.await("web", func(p *pool) bool { return len(p.GetStatus().GetPendingAllocations()) == 1 })
	release()
	s.awaitOn("web", "n1", "n2", "n3")
	p := s.await("web", func(p *pool) bool { return api.IsReady(p) })
	if len(s.cloud.Calls(allocates)) != 2 || len(p.GetStatus().GetAllocated()) != 3 || len(p.GetSpec().GetIps()) > 0 {
		t.Errorf("the pool is %v after %v", p, s.cloud.Calls(allocates))
	}
}

func TestDeletingRetainsByDefaultAndReleasesOnRequest(t *testing.T) {
	s := started(t, 2, &spec{DesiredIps: 2, DnsRecordSet: www})
	before := s.awaitOn("web", "n1", "n2")
	s.Remove(key("web"))
	if message := s.AwaitReason(key("web"), api.ReasonDeleted); !strings.Contains(message, before["n1"]) || !strings.Contains(message, before["n2"]) {
		t.Errorf("the last status says %q", message)
	}
	s.AwaitRecord(key("web").Child("dnsrecord", ""), func(rec *bus.Record) bool { return rec.Deleted })

	s.Converge(newPool("web", &spec{DesiredIps: 2, DnsRecordSet: www, DeletionPolicy: "Delete"}))
	if after := s.awaitOn("web", "n1", "n2"); !maps.Equal(before, after) || len(s.cloud.Calls(wire.Writes)) > 0 {
		t.Errorf("the pool made again has %v after %v, want %v", after, s.cloud.Calls(wire.Writes), before)
	}
	s.Converge(newPool("web", &spec{DesiredIps: 1, DnsRecordSet: www, DeletionPolicy: "Delete"}))
	if got, want := slices.Collect(maps.Keys(s.cloud.Holders())), s.record("web").GetSpec().GetAddresses(); !slices.Equal(got, want) {
		t.Errorf("after shrinking the account has %v, and the record %v", got, want)
	}
	s.Remove(key("web"))
	if left := len(s.cloud.Holders()) + len(s.cloud.Tags()) + len(s.cloud.Projects()); left > 0 {
		t.Errorf("left %v, %v and %v", s.cloud.Holders(), s.cloud.Tags(), s.cloud.Projects())
	}
}

func TestARestartWritesNothingAndMovesNothing(t *testing.T) {
	s := newSystem(t)
	replica := s.start()
	s.settle(3, &spec{DesiredIps: 2, DnsRecordSet: www})
	revision := func() uint64 { return s.AwaitRecord(key("web"), func(*bus.Record) bool { return true }).Revision }
	before, generation := revision(), s.record("web").GetMetadata().GetGeneration()
	replica.Stop()
	s.config.CheckInterval = s.config.PollInterval
	replica = s.start()
	// Each listing after the first is started by a pass of its own.
	bustest.Eventually(t, "several passes", func() bool { return len(s.cloud.Calls(listings)) >= 3 })
	replica.Stop()
	if calls := s.cloud.Calls(wire.Writes); len(calls) > 0 || revision() != before || s.record("web").GetMetadata().GetGeneration() != generation {
		t.Errorf("it made the calls %v, and took the revision from %d to %d", calls, before, revision())
	}
}

func TestAPlanNamesWhatApplyingWouldDoAndDoesNothing(t *testing.T) {
	s := started(t, 3, &spec{DesiredIps: 1, DnsRecordSet: www, DeletionPolicy: "Delete"})
	ip, ctx := s.awaitOn("web", "n1")["n1"], bustest.Context(t)
	check := func(changes []api.Change, err error, want ...string) {
		t.Helper()
		var got []string
		for _, c := range changes {
			got = append(got, strings.TrimSpace(fmt.Sprint(c.Action, " ", c.Target, " ", c.Detail)))
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	changes, err := s.Plan(ctx, newPool("web", &spec{DesiredIps: 1, DnsRecordSet: www, DeletionPolicy: "Delete"}))
	check(changes, err)
	changes, err = s.PlanDelete(ctx, key("web"))
	check(changes, err, "detach "+ip+" from n1", "release "+ip, "remove www")

	labelled := node(3, true)
	labelled.Metadata.Labels = map[string]string{"edge": "yes"}
	s.Publish(labelled, node(2, false))
	s.await("web", func(p *pool) bool { return len(p.GetStatus().GetAssignableNodes()) == 1 })
	changes, err = s.Plan(ctx, newPool("web", &spec{DesiredIps: 2, DnsRecordSet: www, AssignmentCoolOffSeconds: 60}))
	check(changes, err, "allocate <new-1> in nyc3 at digitalocean", "assign <new-1> to n3", "set www <new-1> "+ip)
	changes, err = s.Plan(ctx, newPool("web", &spec{DesiredIps: 1, Match: &v1alpha1.Match{NodeLabel: "edge"}}))
	check(changes, err, "move "+ip+" from n1 to n3", "remove www")
	changes, err = s.Plan(ctx, newPool("second", &spec{Ips: []string{ip}}))
	check(changes, err, "warn AddressConflict spec.ips: "+ip+": FloatingIPPool default/web has this address: remove it from one of the two")
	if calls := s.cloud.Calls(wire.Writes); len(calls) > 0 {
		t.Errorf("the plans made the calls %v", calls)
	}
}

func TestAWrongProviderOrAddressIsExplained(t *testing.T) {
	s := newSystem(t)
	s.start()
	s.Publish(newPool("builtin", &spec{Provider: "builtin", Ips: []string{"192.0.2.1"}}), newPool("typo", &spec{Ips: []string{"192.0.2.1"}}),
		newPool("nobody", &spec{Provider: "digitalocen", Ips: []string{"192.0.2.1"}, DeletionPolicy: "Delete"}))
	s.awaitError("builtin", "has no floating addresses; use aws, digitalocean, hetzner")
	s.awaitError("typo", "spec.ips: 192.0.2.1: the provider digitalocean has no such floating address")
	s.awaitError("nobody", `did you mean "digitalocean"`)
	s.Remove(key("builtin"), key("typo"), key("nobody"))
}

func TestAbandoningNamesTheAddressesAndCallsThatAreLeft(t *testing.T) {
	s := started(t, 2, &spec{DesiredIps: 1, DeletionPolicy: "Delete"})
	ip := s.awaitOn("web", "n1")["n1"]
	s.cloud.Inject(wire.Fault{Match: wire.Writes, Status: http.StatusBadGateway})
	s.Publish(newPool("web", &spec{DesiredIps: 2, DeletionPolicy: "Delete"}))
	s.await("web", func(p *pool) bool { return len(p.GetStatus().GetPendingAllocations()) == 1 })
	if _, err := s.Delete(bustest.Context(t), key("web"), client.Abandon); err != nil {
		t.Fatal(err)
	}
	if message := s.AwaitReason(key("web"), api.ReasonAbandoned); !strings.Contains(message, ip) || !strings.Contains(message, "possibly an address in "+region) {
		t.Errorf("the last status says %q", message)
	}
}

func TestAnAddressThatCannotBeTaggedServesAndIsNamedInACondition(t *testing.T) {
	s := newSystem(t)
	s.cloud.Inject(wire.Fault{Match: func(c wire.Call) bool { return !wire.Under("/v2/reserved_ips")(c) }, Status: http.StatusNotFound})
	s.start()
	s.settle(1, &spec{DesiredIps: 1})
	ip := s.awaitOn("web", "n1")["n1"]
	if c := api.ConditionOf(s.await("web", func(p *pool) bool { return api.IsReady(p) }), "Recoverable"); c.GetStatus() != api.False || !strings.Contains(c.GetMessage(), ip) {
		t.Errorf("the condition is %v", c)
	}
}
