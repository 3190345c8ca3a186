package dns_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/host"
	"keelson.dev/keelson/libs/host/hosttest"
	"keelson.dev/keelson/libs/match"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/services/dns/internal/provider/providertest"
)

var webPods = &v1alpha1.Match{PodLabel: "app=web"}

func terminating(n int) *v1alpha1.Pod {
	p := pod(n)
	p.Metadata.DeletionTimestamp = timestamppb.Now()
	return p
}

func TestUnhealthyNodesAndTerminatingPodsLeaveASetButNotAMaintenanceName(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	rep := r.start()
	web, ssh := nodeSet("www", "builtin", webPods), nodeSet("ssh", "builtin", &v1alpha1.Match{IncludeNotReady: true})
	ssh.Spec.AddressType = "InternalIP"
	r.Publish(node(1, true), node(2, true), node(3, true), pod(1), pod(2), pod(3), web, ssh)
	r.awaitSet(web, api.ReasonReconciled, ips(1, 2, 3)...)
	r.Publish(node(1, false), terminating(2), node(4, false))
	if status := r.awaitSet(web, api.ReasonReconciled, ip(3)); status.GetState() != "active" || status.GetName() != www {
		t.Errorf("the status is %v", status)
	}
	rep.awaitAnswer(www, "NOERROR "+ip(3))
	rep.awaitAnswer("ssh."+zone, "NOERROR 10.0.0.1 10.0.0.2 10.0.0.3 10.0.0.4")
	r.Remove(r.Key(web))
	rep.awaitAnswer(www, "NXDOMAIN")
}

func TestARestartWhileAPodTerminatesLeavesTheRecordsAlone(t *testing.T) {
	t.Parallel()
	fake := providertest.DigitalOcean(t)
	r, rep := with(t, fake, often)
	web, old := nodeSet("www", "lab", webPods), terminating(1)
	old.Metadata.Name = "a-pod-on-its-way-out"
	r.Publish(old, node(1, true), node(2, true), node(3, true), pod(1), pod(2), pod(3), web)
	r.awaitSet(web, api.ReasonReconciled, ips(1, 2, 3)...)
	for range 3 {
		expectNoWrites(t, fake, func() {
			rep.Stop()
			rep = r.start()
		})
	}
	expect(t, fake, www, "A", ips(1, 2, 3)...)
}

func TestASetKeepsItsLastAddressesWhenNoNodeMatches(t *testing.T) {
	t.Parallel()
	fake := providertest.RFC2136(t)
	r, _ := with(t, fake, time.Hour)
	web := nodeSet("www", "lab", nil)
	r.refused(web, "NoMatchingNodes", "is published once one does")
	r.Publish(node(1, true))
	r.awaitSet(web, api.ReasonReconciled, ip(1))

	r.Publish(node(1, false))
	if status := r.awaitSet(web, "NoMatchingNodes", ip(1)); status.GetState() == "active" || !strings.Contains(status.GetError(), "keeps its last addresses") {
		t.Errorf("the status is %v", status)
	}
	expect(t, fake, www, "A", ip(1))

	fake.Add("taken."+zone, "A", foreign, 60)
	web.Spec.DnsRecordSet.RecordName = "taken"
	r.Publish(web)
	hosttest.Await(r.System, r.Key(web), func(now *v1alpha1.NodeDNSRecordSet) bool {
		return strings.Contains(now.GetStatus().GetError(), "no node matches") && strings.Contains(now.GetStatus().GetError(), "Keelson did not make")
	})

	web.Spec.DnsRecordSet.RecordName = "api"
	r.Publish(web)
	awaitValues(t, fake, "api."+zone, ip(1))
	awaitValues(t, fake, www)
	r.Publish(node(2, true))
	r.awaitSet(web, api.ReasonReconciled, ip(2))
}

func TestAChangedNodeAddressIsPublished(t *testing.T) {
	t.Parallel()
	fake := providertest.RFC2136(t)
	r, _ := with(t, fake, time.Hour)
	web, changed := nodeSet("www", "lab", nil), node(1, true)
	r.Converge(changed, web)
	changed.Status.Addresses = []*v1alpha1.NodeAddress{{Type: "ExternalIP", Address: ip(9)}, {Type: "ExternalIP", Address: "2001:db8::9"}, {Type: "Hostname", Address: "a"}}
	r.Publish(changed)
	r.awaitSet(web, api.ReasonReconciled, ip(9), "2001:db8::9")
	expect(t, fake, www, "A", ip(9))
	expect(t, fake, www, "AAAA", "2001:db8::9")
}

// desync says what a bridge says before it replaces a cluster's facts.
func (r *rig) desync(cluster string) {
	r.t.Helper()
	if _, err := r.Conn.JS.PublishMsg(bustest.Context(r.t), bus.SyncMark(cluster, false)); err != nil {
		r.t.Fatal(err)
	}
}

func TestAnOutageOrAHalfSyncedViewNeverShrinksASet(t *testing.T) {
	t.Parallel()
	fake := providertest.RFC2136(t)
	r, rep := with(t, fake, often)
	web := nodeSet("www", "lab", nil)
	r.Publish(node(1, true), node(2, true), node(3, true), web)
	r.awaitSet(web, api.ReasonReconciled, ips(1, 2, 3)...)
	expectNoWrites(t, fake, func() {
		r.desync(api.DefaultCluster)
		r.Remove(r.Key(node(1, true)), r.Key(node(2, true)))
		rep.Stop()
		r.start()
		r.awaitSet(web, match.ReasonStale, ips(1, 2, 3)...)
	})
}

func TestOneNameSpansTheClustersThatTheOperatorShares(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	configure(t, &r.cfg, "--dns-share-cluster", "eu=default/web")
	rep := r.start()
	if _, err := r.In("eu").ApplyAll(bustest.Context(t), []api.Object{node(1, true), node(2, true)}); err != nil {
		t.Fatal(err)
	}
	both := &v1alpha1.Match{Clusters: []string{"eu", "default"}}
	web := nodeSet("web/www", "builtin", both)
	r.Publish(node(3, true), node(4, true), web)
	r.awaitSet(web, api.ReasonReconciled, ips(1, 2, 3, 4)...)
	r.refused(nodeSet("other/spy", "builtin", both), "NotAllowed", "--dns-share-cluster eu=default/other")
	rep.awaitAnswer("spy."+zone, "NXDOMAIN")

	// A stale cluster's part stands, and a failure in the other is still acted on.
	r.desync("eu")
	r.Remove(r.In("eu").Key(node(1, true)))
	r.Publish(node(4, false))
	rep.awaitAnswer(www, "NOERROR "+strings.Join(ips(1, 2, 3), " "))
}

// pools stands in for ipam: a pool's annotations say where its addresses are.
var pools = host.Service{Name: "ipam", Setup: func(env *host.Env) error {
	reconcile.Register(env.Runtime, reconcile.Controller[*v1alpha1.FloatingIPPool]{Reconcile: func(_ context.Context, run *reconcile.Run[*v1alpha1.FloatingIPPool]) error {
		run.Object.Status.Ips = map[string]*v1alpha1.IPStatus{}
		for address, where := range run.Object.GetMetadata().GetAnnotations() {
			state, node, _ := strings.Cut(where, " on ")
			run.Object.Status.Ips[address] = &v1alpha1.IPStatus{State: state, NodeName: node}
		}
		return nil
	}})
	return nil
}}

func TestFloatingAddressesAreThoseActiveOnMatchingNodes(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start()
	r.Start(pools)
	pool := &v1alpha1.FloatingIPPool{Metadata: meta("edge/pool"), Spec: &v1alpha1.FloatingIPPoolSpec{Provider: "p", Region: "r", DesiredIps: 3}}
	pool.Metadata.Annotations = map[string]string{ip(101): "active on node-1", ip(102): "in-progress on node-2", ip(103): "active on node-3"}
	r.Converge(node(1, true), node(2, true), node(3, false), pool)
	elsewhere := &v1alpha1.FloatingIPPool{Metadata: meta("pool"), Spec: pool.GetSpec()}
	elsewhere.Metadata.Annotations = map[string]string{ip(200): "active on node-1"}
	receipt, err := r.In("eu").Apply(bustest.Context(t), elsewhere)
	if err != nil || r.Wait(bustest.Context(t), receipt) != nil {
		t.Fatal(err)
	}

	ours := nodeSet("www", "builtin", nil)
	ours.Spec.AddressType = "FloatingIP"
	flipops := hosttest.Objects(t, `{apiVersion: flipop.digitalocean.com/v1alpha1, kind: NodeDNSRecordSet, metadata: {name: peer},
  spec: {provider: builtin, addressType: flipop.digitalocean.com/ipv4-reserved-ip, dnsRecordSet: {zone: example.com, recordName: peer}}}`)[0].(*v1alpha1.NodeDNSRecordSet)
	r.Publish(ours, flipops)
	r.awaitSet(ours, api.ReasonReconciled, ip(101))
	r.awaitSet(flipops, api.ReasonReconciled, ip(101))
	pool.Metadata.Annotations[ip(102)] = "active on node-2"
	r.Publish(pool)
	r.awaitSet(ours, api.ReasonReconciled, ips(101, 102)...)
}

func TestASetAboveTheCapGetsAStableSubsetAndACondition(t *testing.T) {
	t.Parallel()
	fake := providertest.RFC2136(t)
	r, _ := with(t, fake, time.Hour)
	web := nodeSet("www", "lab", nil)
	await := func(says string) {
		hosttest.Await(r.System, r.Key(web), func(now *v1alpha1.NodeDNSRecordSet) bool {
			return api.IsReady(now) && strings.Contains(api.ConditionOf(now, "Capped").GetMessage(), says)
		})
	}
	var nodes []api.Object
	for n := range 150 {
		nodes = append(nodes, node(n, true))
	}
	r.Publish(append(slices.Clone(nodes[:120]), web)...)
	await("room for 100 of the 120")
	served := fake.Values(www, "A")
	r.Publish(nodes[120:]...)
	await("room for 100 of the 150")
	expect(t, fake, www, "A", served...)

	var keys []api.Key
	for _, gone := range nodes[2:] {
		keys = append(keys, r.Key(gone))
	}
	r.Remove(keys...)
	if status := r.awaitSet(web, api.ReasonReconciled, ips(0, 1)...); len(served) != 100 || len(status.GetConditions()) != 1 {
		t.Errorf("%d were served, and now the conditions are %v", len(served), status.GetConditions())
	}
}

func TestAPlanShowsTheRecordChangesAndMakesNone(t *testing.T) {
	t.Parallel()
	fake := providertest.RFC2136(t)
	fake.Add("theirs."+zone, "A", foreign, 60)
	r, _ := with(t, fake, time.Hour)
	web := nodeSet("www", "lab", nil)
	r.Converge(node(1, true), web, record("inner", "builtin", "inner", ip(1), ip(2)))
	writes, stored := fake.Writes(), r.stored()
	check := func(changes []api.Change, err error) func(...string) {
		return func(want ...string) {
			t.Helper()
			var got []string
			for _, c := range changes {
				got = append(got, fmt.Sprint(c.Action, " ", strings.TrimSuffix(c.Target, "."+zone), ": ", c.Detail))
			}
			if err != nil {
				got = append(got, strings.Split(err.Error(), ";")[0])
			}
			if !slices.Equal(got, want) {
				t.Errorf("got %q\nwant %q", got, want)
			}
		}
	}
	ctx := bustest.Context(t)
	check(r.Plan(ctx, web))()
	web.Spec.AddressType = "InternalIP"
	check(r.Plan(ctx, web))("change www: A 192.0.2.1 to 10.0.0.1, TTL 60, at lab")
	check(r.PlanDelete(ctx, r.Key(web)))("remove www: A 192.0.2.1, at lab", "remove _keelson.www: TXT ownership marker, at lab")
	check(r.Plan(ctx, nodeSet("www", "lab", webPods)))("wait www: no node matches spec.match and has an address of type ExternalIP; the name keeps its last addresses")
	check(r.Plan(ctx, record("inner", "builtin", "inner", ip(2))))("remove inner: A 192.0.2.1, at builtin")
	check(r.Plan(ctx, record("inner", "builtin", "new", ip(2))))("add new: A 192.0.2.2, TTL 60, at builtin", "remove inner: A 192.0.2.1, at builtin", "remove inner: A 192.0.2.2, at builtin")
	check(r.Plan(ctx, record("new", "lab", "theirs", ip(1))))("theirs.example.com has address records that Keelson did not make")
	check(r.Plan(ctx, adopting(record("new", "lab", "theirs", foreign))))("adopt theirs: the address records at lab", "add _keelson.theirs: TXT ownership marker, at lab")
	if fake.Writes() != writes || r.stored() != stored {
		t.Error("a plan wrote something")
	}
}
