package ipam_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/tools/lab/wire"
)

func TestAFailoverCostsTwoCallsAndNoDNSWrite(t *testing.T) {
	s := started(t, 3, &spec{DesiredIps: 2, DnsRecordSet: www})
	before, generation := s.awaitOn("web", "n1", "n2"), s.record("web").GetMetadata().GetGeneration()
	s.Publish(node(1, false))
	if after := s.awaitOn("web", "n2", "n3"); after["n3"] != before["n1"] || after["n2"] != before["n2"] {
		t.Errorf("the addresses went from %v to %v", before, after)
	}
	if calls, record := s.cloud.Calls(), s.record("web"); len(calls) != 2 || record.GetMetadata().GetGeneration() != generation {
		t.Errorf("it took the calls %v, and the record is %v", calls, record)
	}
}

func TestAnAddressFollowsItsPod(t *testing.T) {
	pod := func(name, on string, isReady bool) *v1alpha1.Pod {
		return &v1alpha1.Pod{
			Metadata: &v1alpha1.ObjectMeta{Name: name, Labels: map[string]string{"app": "ingress"}},
			Spec:     &v1alpha1.PodSpec{NodeName: on}, Status: &v1alpha1.PodStatus{Phase: "Running", Conditions: ready(isReady)},
		}
	}
	s := started(t, 3, &spec{DesiredIps: 1})
	s.Publish(pod("a", "n3", true), newPool("web", &spec{DesiredIps: 1, Match: &v1alpha1.Match{PodLabel: "app=ingress"}}))
	s.awaitOn("web", "n3")
	s.Publish(pod("b", "n2", true), pod("a", "n3", false))
	s.awaitOn("web", "n2")
}

func TestAFailedAssignmentIsShownAndRetried(t *testing.T) {
	s := started(t, 2, &spec{DesiredIps: 1})
	ip := s.awaitOn("web", "n1")["n1"]
	remove := s.cloud.Inject(wire.Fault{Match: assigns, Status: http.StatusInternalServerError})
	s.Publish(node(1, false))
	status := s.awaitError("web", "500").GetStatus()
	if got := status.GetIps()[ip]; got.GetState() != "error" || got.GetError() == "" || !slices.Equal(status.GetNodeErrors(), []string{"n2"}) {
		t.Errorf("the status is %v", status)
	}
	remove()
	s.awaitOn("web", "n2")
	if status := s.await("web", func(p *pool) bool { return api.IsReady(p) }).GetStatus(); status.GetError() != "" || len(status.GetNodeErrors()) > 0 {
		t.Errorf("the error stayed: %v", status)
	}
}

func TestAnAddressDetachedByHandIsPutBack(t *testing.T) {
	s := newSystem(t)
	s.config.CheckInterval = 50 * time.Millisecond
	s.start()
	s.settle(1, &spec{DesiredIps: 1})
	ip := s.awaitOn("web", "n1")["n1"]
	s.cloud.Attach(ip, 0)
	bustest.Eventually(t, "the address to be back", func() bool { return s.cloud.Holder(ip) == 1 })
}

func TestTheRecordsErrorShowsInThePool(t *testing.T) {
	s := started(t, 1, &spec{DesiredIps: 1})
	s.dns.refuse("the provider answered 403")
	s.Publish(newPool("web", &spec{DesiredIps: 1, DnsRecordSet: www}))
	s.awaitError("web", "answered 403")
	s.dns.refuse("")
	s.await("web", func(p *pool) bool { return api.IsReady(p) && p.GetStatus().GetError() == "" })
}

func TestABlipWithinTheGracePeriodMovesNothing(t *testing.T) {
	s := started(t, 3, &spec{DesiredIps: 2, FailoverGraceSeconds: 3600, DnsRecordSet: www})
	ip, generation := s.awaitOn("web", "n1", "n2")["n1"], s.record("web").GetMetadata().GetGeneration()
	s.Publish(node(1, false))
	s.await("web", func(p *pool) bool { return p.GetStatus().GetIps()[ip].GetState() == "no-match" })
	s.Publish(node(1, true))
	s.awaitOn("web", "n1", "n2")
	if calls, record := s.cloud.Calls(), s.record("web"); len(calls) > 0 || record.GetMetadata().GetGeneration() != generation {
		t.Errorf("it took the calls %v, and the record is %v", calls, record)
	}
	s.Publish(node(1, false), newPool("web", &spec{DesiredIps: 2, FailoverGraceSeconds: 0.05, DnsRecordSet: www}))
	s.awaitOn("web", "n2", "n3")
}

func TestOnlyAddressesThatReachAHealthyNodeArePublishedAndTheLastStays(t *testing.T) {
	s := started(t, 2, &spec{DesiredIps: 2, DnsRecordSet: www})
	on := s.awaitOn("web", "n1", "n2")
	for _, step := range []struct {
		change api.Object
		active []string
		want   []string
	}{
		{newPool("web", &spec{DesiredIps: 3, DnsRecordSet: www}), []string{"n1", "n2"}, []string{on["n1"], on["n2"]}},
		{node(1, false), []string{"n2"}, []string{on["n2"]}},
		{node(2, false), nil, []string{on["n2"]}},
	} {
		s.Publish(step.change)
		s.AwaitReason(key("web"), "NotEnoughNodes")
		s.awaitOn("web", step.active...)
		if got := s.record("web").GetSpec().GetAddresses(); !slices.Equal(got, step.want) {
			t.Errorf("with %v active the record has %v, want %v", step.active, got, step.want)
		}
	}
}

func TestMovesArePacedWhenManyNodesFail(t *testing.T) {
	const coolOff = 150 * time.Millisecond
	s := started(t, 6, &spec{DesiredIps: 3, AssignmentCoolOffSeconds: coolOff.Seconds()})
	s.Publish(node(1, false), node(2, false), node(3, false))
	s.awaitOn("web", "n4", "n5", "n6")
	moves := s.cloud.Calls(assigns)
	if len(moves) != 3 || moves[1].Time.Sub(moves[0].Time) < coolOff || moves[2].Time.Sub(moves[1].Time) < coolOff {
		t.Errorf("the moves were %#v", moves)
	}
}

func TestNodesJoiningTogetherEachGetADifferentAddress(t *testing.T) {
	s := newSystem(t)
	s.start()
	s.Publish(newPool("web", &spec{DesiredIps: 8}))
	s.AwaitReason(key("web"), "NotEnoughNodes")
	var nodes []api.Object
	var names []string
	for number := 1; number <= 8; number++ {
		nodes, names = append(nodes, node(number, true)), append(names, fmt.Sprint("n", number))
	}
	s.Publish(nodes...)
	if s.awaitOn("web", names...); len(s.cloud.Calls(assigns)) != 8 {
		t.Errorf("it took %v", s.cloud.Calls(assigns))
	}
}

func TestASurgeNodeGetsTheAddressAsSoonAsTheOldNodeGoes(t *testing.T) {
	s := started(t, 1, &spec{DesiredIps: 1})
	ip := s.awaitOn("web", "n1")["n1"]
	s.Publish(node(2, true))
	s.await("web", func(p *pool) bool { return slices.Equal(p.GetStatus().GetAssignableNodes(), []string{"n2"}) })
	if calls := s.cloud.Calls(); len(calls) > 0 {
		t.Errorf("the new node alone caused %v", calls)
	}
	s.Remove(s.Key(node(1, true)))
	if got := s.awaitOn("web", "n2"); got["n2"] != ip {
		t.Errorf("the new node has %v, want %s", got, ip)
	}
}

func TestAnAcceptedAssignmentIsNotActiveUntilItIsReadBack(t *testing.T) {
	s := started(t, 2, &spec{DesiredIps: 1})
	ip := s.awaitOn("web", "n1")["n1"]
	s.cloud.SetActionTime(time.Hour)
	s.cloud.NextActions(wire.Ineffective, wire.Errored)
	s.Publish(node(1, false))
	for failed := range int32(3) {
		s.await("web", func(p *pool) bool {
			got := p.GetStatus().GetIps()[ip]
			return got.GetState() == "in-progress" && got.GetFailedMoves() == failed
		})
		if holder := s.cloud.Holder(ip); holder != 1 {
			t.Fatalf("after %d failed moves the address is on %d", failed, holder)
		}
		s.cloud.FinishActions()
	}
	s.awaitOn("web", "n2")
}

func TestAPendingEventIsRetriedSoon(t *testing.T) {
	s := started(t, 2, &spec{DesiredIps: 1})
	s.cloud.Inject(wire.Fault{Match: assigns, Times: 2, Status: http.StatusUnprocessableEntity, Message: "Droplet already has a pending event."})
	s.Publish(node(1, false))
	if s.awaitOn("web", "n2"); len(s.cloud.Calls(assigns)) != 3 {
		t.Errorf("it took %v", s.cloud.Calls(assigns))
	}
}

func TestTwoPoolsOverTheSameNodesTakeDifferentOnes(t *testing.T) {
	s := newSystem(t)
	s.start()
	s.Converge(node(1, true), node(2, true), newPool("one", &spec{DesiredIps: 1}), newPool("two", &spec{DesiredIps: 1}))
	if holders := slices.Sorted(maps.Values(s.cloud.Holders())); !slices.Equal(holders, []int{1, 2}) || len(s.cloud.Calls(assigns)) != 2 {
		t.Errorf("the addresses are on %v after %v", holders, s.cloud.Calls(assigns))
	}
}

func TestAnAddressStaysWithThePoolThatHasItUntilThatLetsGo(t *testing.T) {
	s := newSystem(t)
	s.start()
	ip := s.cloud.Reserve(region)
	s.settle(1, &spec{Ips: []string{ip}})
	elsewhere := newPool("other", &spec{Ips: []string{ip}})
	elsewhere.Metadata.Namespace = "elsewhere"
	s.Publish(elsewhere, newPool("second", &spec{Ips: []string{ip}}))
	s.awaitError("second", "FloatingIPPool default/web has this address")
	if got, want := s.AwaitReason(s.Key(elsewhere), "AddressConflict"), "spec.ips: "+ip+": a pool in another namespace has this address: remove it from one of the two"; got != want {
		t.Errorf("another tenant is told %q", got)
	}
	s.Remove(s.Key(elsewhere))
	s.Remove(key("web"))
	if s.awaitOn("second", "n1"); len(s.cloud.Calls(wire.Writes)) > 0 {
		t.Errorf("the hand-over took %v", s.cloud.Calls(wire.Writes))
	}
}
