package dns_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	wire "github.com/miekg/dns"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/budget"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/host/hosttest"
	"keelson.dev/keelson/services/dns"
	"keelson.dev/keelson/services/dns/internal/provider/providertest"
)

const (
	zone = providertest.Zone
	www  = "www." + zone
	// often is a drift interval for tests that wait for drift checks; the others have none in an hour.
	often = 20 * time.Millisecond
)

// rig is an installation with the dns service.
type rig struct {
	*hosttest.System
	t   *testing.T
	cfg dns.Config
}

func newRig(t *testing.T) *rig {
	r := &rig{System: hosttest.New(t), t: t, cfg: dns.Config{Listen: "127.0.0.1:0", DriftInterval: time.Hour}}
	// Route 53's real limit, which holds at any endpoint, leaves no room for drift checks that come often.
	r.Config.Accounts.Limits = map[string][]budget.Limit{account.Route53: {{Calls: 10000, Per: time.Second}}}
	return r
}

// replica is a running service, whose builtin server can be asked.
type replica struct {
	*hosttest.Replica
	t       *testing.T
	address atomic.Pointer[string]
}

func (r *rig) start() *replica {
	cfg, rep := r.cfg, &replica{t: r.t}
	cfg.Listening = func(address string) { rep.address.Store(&address) }
	rep.Replica = r.Start(dns.New(&cfg))
	return rep
}

// with starts a service whose tenant has the Provider "lab" for a fake.
func with(t *testing.T, fake *providertest.Fake, drift time.Duration) (*rig, *replica) {
	r := newRig(t)
	r.cfg.DriftInterval = drift
	rep := r.start()
	r.Converge(providerFor("lab", fake)...)
	return r, rep
}

// onEveryFake runs a test once for each outside provider.
func onEveryFake(t *testing.T, test func(*testing.T, *providertest.Fake)) {
	t.Parallel()
	for name, start := range providertest.Fakes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

// dig returns the code and the sorted addresses of an answer, with spaces between them.
func (rep *replica) dig(name string, typ uint16) string {
	rep.t.Helper()
	reply, _, err := (&wire.Client{Net: "tcp", Timeout: bustest.Patience}).Exchange(new(wire.Msg).SetQuestion(name+".", typ), *rep.address.Load())
	if err != nil {
		rep.t.Fatal(err)
	}
	var values []string
	for _, rr := range reply.Answer {
		values = append(values, wire.Field(rr, 1))
	}
	slices.Sort(values)
	return strings.Join(append([]string{wire.RcodeToString[reply.Rcode]}, values...), " ")
}

func (rep *replica) awaitAnswer(name, want string) {
	rep.t.Helper()
	bustest.Eventually(rep.t, name+" to be answered with "+want, func() bool { return rep.dig(name, wire.TypeA) == want })
}

func meta(name string) *v1alpha1.ObjectMeta {
	namespace, name, found := strings.Cut(name, "/")
	if !found {
		return &v1alpha1.ObjectMeta{Name: namespace}
	}
	return &v1alpha1.ObjectMeta{Namespace: namespace, Name: name}
}

func providerFor(name string, fake *providertest.Fake) []api.Object {
	a := fake.Account
	return []api.Object{
		&v1alpha1.Secret{Metadata: meta(name), StringData: a.Credentials},
		&v1alpha1.Provider{Metadata: meta(name), Spec: &v1alpha1.ProviderSpec{Type: a.Type, Endpoint: a.Endpoint, SecretRef: &v1alpha1.SecretReference{Name: meta(name).GetName()}}},
	}
}

func record(name, provider, recordName string, addresses ...string) *v1alpha1.DNSRecord {
	return &v1alpha1.DNSRecord{Metadata: meta(name), Spec: &v1alpha1.DNSRecordSpec{Provider: provider, Zone: zone, RecordName: recordName, Addresses: addresses}}
}

func adopting(r *v1alpha1.DNSRecord) *v1alpha1.DNSRecord {
	r.Spec.Adopt = true
	return r
}

func nodeSet(name, provider string, match *v1alpha1.Match) *v1alpha1.NodeDNSRecordSet {
	return &v1alpha1.NodeDNSRecordSet{Metadata: meta(name), Spec: &v1alpha1.NodeDNSRecordSetSpec{
		Match: match, DnsRecordSet: &v1alpha1.DNSRecordSet{Provider: provider, Zone: zone, RecordName: meta(name).GetName()},
	}}
}

func readiness(ready bool) []*v1alpha1.Condition {
	return []*v1alpha1.Condition{{Type: api.Ready, Status: map[bool]string{true: api.True, false: api.False}[ready]}}
}

func ip(n int) string { return fmt.Sprint("192.0.2.", n) }

func ips(numbers ...int) (addresses []string) {
	for _, n := range numbers {
		addresses = append(addresses, ip(n))
	}
	return addresses
}

func node(n int, ready bool) *v1alpha1.Node {
	return &v1alpha1.Node{Metadata: meta(fmt.Sprint("node-", n)), Status: &v1alpha1.NodeStatus{
		Conditions: readiness(ready),
		Addresses:  []*v1alpha1.NodeAddress{{Type: "ExternalIP", Address: ip(n)}, {Type: "InternalIP", Address: fmt.Sprint("10.0.0.", n)}},
	}}
}

func pod(n int) *v1alpha1.Pod {
	p := &v1alpha1.Pod{Metadata: meta(fmt.Sprint("pod-", n)), Spec: &v1alpha1.PodSpec{NodeName: fmt.Sprint("node-", n)}, Status: &v1alpha1.PodStatus{Phase: "Running", Conditions: readiness(true)}}
	p.Metadata.Labels = map[string]string{"app": "web"}
	return p
}

// refused applies an object, and checks why it is not Ready.
func (r *rig) refused(obj api.Object, reason, says string) {
	r.t.Helper()
	r.Publish(obj)
	if message := r.AwaitReason(r.Key(obj), reason); !strings.Contains(message, says) {
		r.t.Errorf("%s: the message %q does not say %q", r.Key(obj), message, says)
	}
}

// awaitSet waits until a set has these addresses and this reason.
func (r *rig) awaitSet(set *v1alpha1.NodeDNSRecordSet, reason string, addresses ...string) *v1alpha1.NodeDNSRecordSetStatus {
	r.t.Helper()
	return hosttest.Await(r.System, r.Key(set), func(now *v1alpha1.NodeDNSRecordSet) bool {
		return api.ConditionOf(now, api.Ready).GetReason() == reason && slices.Equal(now.GetStatus().GetAddresses(), addresses)
	}).GetStatus()
}

// stored returns the sequence of the last write to any object's record.
func (r *rig) stored() uint64 {
	r.t.Helper()
	ctx := bustest.Context(r.t)
	stream, err := r.Conn.JS.Stream(ctx, string(bus.State))
	if err != nil {
		r.t.Fatal(err)
	}
	return stream.CachedInfo().State.LastSeq
}

func expect(t *testing.T, fake *providertest.Fake, name, typ string, want ...string) {
	t.Helper()
	if got := fake.Values(name, typ); !slices.Equal(got, want) {
		t.Errorf("%s %s is %q, want %q", name, typ, got, want)
	}
}

func awaitValues(t *testing.T, fake *providertest.Fake, name string, want ...string) {
	t.Helper()
	bustest.Eventually(t, fmt.Sprint(name, " to be ", want), func() bool { return slices.Equal(fake.Values(name, "A"), want) })
}

// awaitRounds lets drift checks come and go: each takes at least one call.
func awaitRounds(t *testing.T, fake *providertest.Fake) {
	t.Helper()
	calls := fake.Calls()
	bustest.Eventually(t, "several drift checks", func() bool { return fake.Calls() >= calls+8 })
}

// expectNoWrites fails if the fake is written to during what runs, or in the drift checks after it.
func expectNoWrites(t *testing.T, fake *providertest.Fake, during func()) {
	t.Helper()
	writes := fake.Writes()
	during()
	awaitRounds(t, fake)
	if more := fake.Writes() - writes; more != 0 {
		t.Errorf("%d writes, want none", more)
	}
}
