package ipam_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/budget"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/match"
	"keelson.dev/keelson/tools/lab/digitalocean"
	"keelson.dev/keelson/tools/lab/ec2"
	"keelson.dev/keelson/tools/lab/peer"
	"keelson.dev/keelson/tools/lab/wire"
)

func TestADeposedReplicaStopsActingAndItsLastCallIsRepaired(t *testing.T) {
	s := newSystem(t)
	s.config.CheckInterval = 50 * time.Millisecond
	direct := s.Config
	proxy, err := peer.StartProxy(strings.TrimPrefix(direct.NATS.URL, "nats://"))
	if err != nil {
		t.Fatal(err)
	}
	defer proxy.Close()
	old := direct.Accounts.Defaults[account.DigitalOcean]
	old.Credentials = account.Credentials{account.Token: "deposed"}
	s.Config.NATS.URL, s.Config.Accounts.Defaults = "nats://"+proxy.Address, map[string]account.Account{account.DigitalOcean: old}
	s.start()
	s.settle(3, &spec{DesiredIps: 1})
	ip := s.awaitOn("web", "n1")["n1"]

	arrived, release := s.hold(assigns)
	s.Publish(node(1, false))
	s.receive(arrived)
	proxy.Cut()
	defer proxy.Mend()
	s.Publish(node(2, false))
	s.Config = direct
	s.start()
	s.awaitOn("web", "n3")

	release()
	bustest.Eventually(t, "the late call and its repair", func() bool { return len(s.cloud.Calls(assigns)) >= 3 && s.cloud.Holder(ip) == 3 })
	s.awaitOn("web", "n3")
	if calls := s.cloud.Calls(wire.Writes, func(c wire.Call) bool { return c.Token == "deposed" }); len(calls) != 1 || !calls[0].Applied {
		t.Errorf("the deposed replica made the calls %v, want only the one that was under way", calls)
	}
}

func TestPoolsOnSeveralReplicasNeverDisplaceEachOthersElasticIPs(t *testing.T) {
	const pools = 9
	s, cloud := newSystem(t), ec2.New()
	cloud.SetLatency(2 * time.Millisecond)
	server := httptest.NewServer(cloud)
	t.Cleanup(server.Close)
	s.Config.Accounts.Defaults[account.AWS] = account.Account{
		Type: account.AWS, Endpoint: server.URL, Credentials: account.Credentials{account.AccessKeyID: "key", account.SecretAccessKey: "secret"},
	}
	s.Config.Accounts.Limits = map[string][]budget.Limit{account.AWS: nil}
	var objects []api.Object
	for i := 1; i <= pools; i++ {
		n := node(i, true)
		n.Spec.ProviderId = cloud.AddMachine(i, "eu-west-1")
		objects = append(objects, n, newPool(fmt.Sprint("pool", i), &spec{Provider: account.AWS, Region: "eu-west-1", Ips: []string{cloud.Reserve("eu-west-1")}}))
	}
	for range 3 {
		s.start()
	}
	s.Converge(objects...)
	if holders := slices.Sorted(maps.Values(cloud.Holders())); !slices.Equal(holders, []int{1, 2, 3, 4, 5, 6, 7, 8, 9}) || cloud.Displaced() > 0 {
		t.Errorf("the addresses are on %v, and %d were displaced", holders, cloud.Displaced())
	}
}

func TestWithStaleFactsNothingMoves(t *testing.T) {
	s := started(t, 2, &spec{DesiredIps: 1, DnsRecordSet: www})
	if _, err := s.Conn.Put(bustest.Context(t), bus.SyncMark(api.DefaultCluster, false)); err != nil {
		t.Fatal(err)
	}
	s.Publish(node(1, false))
	s.AwaitReason(key("web"), match.ReasonStale)
	if s.awaitOn("web", "n1"); len(s.cloud.Calls()) > 0 || len(s.record("web").GetSpec().GetAddresses()) != 1 {
		t.Errorf("it made the calls %v", s.cloud.Calls())
	}
}

// fleet publishes pools of three listed addresses, each with four nodes of its own.
func (s *system) fleet(pools int) (objects []api.Object) {
	var nodes []api.Object
	for i := range pools {
		name := fmt.Sprint("pool", i)
		want := &spec{Match: &v1alpha1.Match{NodeLabel: "pool=" + name}}
		for j := range 4 {
			n := node(4*i+j+1, true)
			n.Metadata.Labels, nodes = map[string]string{"pool": name}, append(nodes, n)
		}
		for range 3 {
			want.Ips = append(want.Ips, s.cloud.Reserve(region))
		}
		objects = append(objects, newPool(name, want))
	}
	s.Publish(nodes...)
	return objects
}

func TestAColdStartOfThreeHundredAddressesStaysWithinTheRateLimits(t *testing.T) {
	s := newSystem(t)
	limits := digitalocean.RealLimits(60)
	s.cloud.SetLimits(limits...)
	s.Config.Accounts.Limits = map[string][]budget.Limit{}
	for _, l := range limits {
		s.Config.Accounts.Limits[account.DigitalOcean] = append(s.Config.Accounts.Limits[account.DigitalOcean], budget.Limit{Calls: l.Calls, Per: l.Window})
	}
	// The calls in flight then fit into the budget's margin, however late a busy machine delivers them.
	s.Config.Workers = 12
	receipts := s.Publish(s.fleet(100)...)
	s.start()
	if err := s.Wait(bustest.Context(t), receipts...); err != nil {
		t.Fatal(err)
	}
	calls, refused := s.cloud.Calls(), s.cloud.Calls(wire.Status(http.StatusTooManyRequests))
	t.Logf("%d calls, %d of them listings", len(calls), len(s.cloud.Calls(listings)))
	if moves := len(s.cloud.Calls(assigns)); len(refused) > 0 || moves != 300 || slices.Contains(slices.Collect(maps.Values(s.cloud.Holders())), 0) {
		t.Errorf("%d of %d calls got 429, and %d were assignments", len(refused), len(calls), moves)
	}
}

func TestA429IsWaitedOut(t *testing.T) {
	s := started(t, 2, &spec{DesiredIps: 1})
	s.cloud.Inject(wire.Fault{Match: assigns, Times: 1, Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"1"}}})
	s.Publish(node(1, false))
	s.awaitOn("web", "n2")
	if calls := s.cloud.Calls(); len(calls) != 3 || calls[1].Time.Sub(calls[0].Time) < time.Second {
		t.Errorf("the calls were %#v", calls)
	}
}
