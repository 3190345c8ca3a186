package pool_test

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/services/ipam/internal/placement"
	"keelson.dev/keelson/tools/lab/wire"
)

// history is a sim with what is needed to judge it from the provider's side.
type history struct {
	*sim
	// listable are a person's addresses that specs may list. Of the others, one is on a machine
	// that is no node, and one on a node.
	listable           []string
	foreign, bystander string
	// most is the most addresses that each pool has wanted, and ledger is whose each allocated one is.
	most   map[string]int
	ledger map[string]string
	wrote  []wire.Call
}

const foreignMachine, bystanderMachine, farMachine = 99, 1, 5

var (
	poolNames = rapid.SampledFrom([]string{"one", "two"})
	groups    = rapid.SampledFrom([]string{"", "a", "b"})
)

func newHistory(t *rapid.T) *history {
	v := vendors[rapid.IntRange(0, len(vendors)-1).Draw(t, "vendor")]
	h := &history{sim: newSim(t, v), most: map[string]int{}, ledger: map[string]string{}}
	h.addNodes(2, "a")
	h.addNodes(2, "b")
	h.addNode("a", v.farRegion, "")
	h.AddMachine(foreignMachine, v.region)
	h.foreign, h.bystander = h.Reserve(v.region), h.Reserve(v.region)
	h.Attach(h.foreign, foreignMachine)
	h.Attach(h.bystander, bystanderMachine)
	h.listable = []string{h.Reserve(v.region), h.Reserve(v.region), h.foreign}
	if slow, ok := h.AddressCloud.(slowCloud); ok {
		slow.SetActionTime(time.Duration(rapid.IntRange(0, 3).Draw(t, "action")) * 700 * time.Millisecond)
	}
	return h
}

func (h *history) actions() map[string]func(*rapid.T) {
	node := func(t *rapid.T) *simNode {
		defer h.wakeAll()
		return h.nodes[rapid.IntRange(1, len(h.nodes)).Draw(t, "node")]
	}
	somePool := func(t *rapid.T) *simPool {
		if len(h.pools) == 0 {
			t.Skip()
		}
		return h.pools[rapid.IntRange(0, len(h.pools)-1).Draw(t, "pool")]
	}
	return map[string]func(*rapid.T){
		"apply":        h.applySomething,
		"apply again":  h.applySomething,
		"delete":       func(t *rapid.T) { somePool(t).delete() },
		"flip node":    func(t *rapid.T) { n := node(t); n.ready = !n.ready },
		"move pod":     func(t *rapid.T) { node(t).group = groups.Draw(t, "group") },
		"delete node":  func(t *rapid.T) { node(t).deleted = true },
		"add node":     func(t *rapid.T) { h.addNode(groups.Draw(t, "group"), h.region, groups.Draw(t, "zone")) },
		"crash":        func(t *rapid.T) { h.crashIn.Store(rapid.Int32Range(1, 8).Draw(t, "steps")) },
		"change owner": func(t *rapid.T) { p := somePool(t); p.replica, p.since = 1-p.replica, time.Now() },
		"detach by hand": func(t *rapid.T) {
			for ip := range somePool(t).status.GetIps() {
				if _, there := h.Holders()[ip]; there && ip != h.foreign {
					h.Attach(ip, 0)
				}
			}
		},
		"lose status": func(t *rapid.T) {
			// Without the record of an unanswered call, a person has to settle what it made.
			if p := somePool(t); len(p.status.GetPendingAllocations()) == 0 && !slices.ContainsFunc(p.status.GetAllocated(), (*v1alpha1.AllocatedIP).GetUnmarked) {
				p.status = nil
				h.restart()
			}
		},
		"fault": func(t *rapid.T) {
			// A 403 on a marker means a narrow token, which does not come and go.
			status := rapid.SampledFrom([]int{0, 401, 422, 429, 500}).Draw(t, "status")
			h.Wire().Inject(wire.Fault{
				Match:  []wire.Match{nil, wire.Writes, h.assigns, h.allocates}[rapid.IntRange(0, 3).Draw(t, "calls")],
				Status: status, Apply: status%500 == 0 && rapid.Bool().Draw(t, "apply"), Times: rapid.IntRange(1, 3).Draw(t, "times"),
			})
		},
		"bad action": func(t *rapid.T) {
			if slow, ok := h.AddressCloud.(slowCloud); ok {
				slow.NextActions(rapid.SampledFrom([]wire.Outcome{wire.Errored, wire.Ineffective}).Draw(t, "outcome"))
			}
		},
		"": func(t *rapid.T) {
			h.watch(rapid.SampledFrom([]time.Duration{0, 20 * time.Millisecond, 3 * time.Second, 70 * time.Second}).Draw(t, "wait"))
		},
	}
}

func (h *history) applySomething(t *rapid.T) {
	name := poolNames.Draw(t, "name")
	want := &spec{
		Ips:                      rapid.SliceOfNDistinct(rapid.SampledFrom(h.listable), 0, 2, rapid.ID).Draw(t, "ips"),
		DesiredIps:               rapid.Int32Range(1, 4).Draw(t, "desired"),
		Match:                    &v1alpha1.Match{NodeLabel: groups.Draw(t, "group")},
		DeletionPolicy:           rapid.SampledFrom([]string{"", "Delete"}).Draw(t, "policy"),
		AssignmentCoolOffSeconds: rapid.SampledFrom([]float64{0, 0, 5}).Draw(t, "coolOff"),
		FailoverGraceSeconds:     rapid.SampledFrom([]float64{0, 0, 5}).Draw(t, "grace"),
		DnsRecordSet:             www,
	}
	if slices.ContainsFunc(h.pools, func(p *simPool) bool { return p.name == name && p.deleting }) {
		t.Skip()
	}
	h.most[name] = max(h.most[name], int(want.GetDesiredIps()))
	h.apply(name, want)
}

// watch lets time pass, and checks the invariants around each pass.
func (h *history) watch(d time.Duration) {
	h.around = func(p *simPool, pass func()) {
		before, was := h.Holders(), p.status
		h.Wire().ResetCalls()
		pass()
		h.judge(p, was, before, h.Holders())
		h.judgeCalls(p, was)
	}
	h.run(d)
}

func (h *history) judge(p *simPool, was *status, before, after map[string]int) {
	if after[h.foreign] != foreignMachine || after[h.bystander] != bystanderMachine {
		h.t.Fatalf("%s moved an address that is not its own: %v", p.name, after)
	}
	for _, e := range slices.Concat(was.GetAllocated(), p.status.GetAllocated()) {
		if other := h.ledger[e.GetIp()]; (other != "" && other != p.name) || slices.Contains(h.listable, e.GetIp()) {
			h.t.Fatalf("%s claims to have allocated %s", p.name, e.GetIp())
		}
		h.ledger[e.GetIp()] = p.name
	}
	for ip, machine := range before {
		now, kept := after[ip]
		switch s := was.GetIps()[ip]; {
		case !kept && (slices.Contains(h.listable, ip) || (h.ledger[ip] != "" && h.ledger[ip] != p.name)):
			h.t.Fatalf("%s released %s, which is not its own", p.name, ip)
		case !kept && !placement.Releases(p.spec):
			h.t.Fatalf("%s released %s, which it was to retain", p.name, ip)
		case now != 0 && now != machine && s.GetState() == placement.Active && h.nodes[machine] != nil && p.matches(h.nodes[machine]) && h.count(p, before, machine) == 1:
			h.t.Fatalf("%s moved %s off the matching machine %d", p.name, ip, machine)
		}
	}
	for ip, s := range p.status.GetIps() {
		if rival := p.Rival("", ip, false); rival != "" && placement.Holds(p.status, ip) && !p.deleting {
			h.t.Fatalf("%s and %s both have %s", p.name, rival, ip)
		}
		if old := was.GetIps()[ip]; old.GetNodeName() != "" && old.GetProviderId() == s.GetProviderId() && s.GetNodeName() == "" {
			h.t.Fatalf("%s forgot that %s is on a node: %v", p.name, ip, s)
		}
		if s.GetState() == placement.Active && p.spec.GetDnsRecordSet() != nil && !slices.Contains(p.status.GetDnsAddresses(), ip) {
			h.t.Fatalf("%s is active but not in DNS: %v", ip, p.status)
		}
	}
	if len(was.GetDnsAddresses()) > 0 && len(p.status.GetDnsAddresses()) == 0 && !p.deleting && p.spec.GetDnsRecordSet() != nil {
		h.t.Fatalf("%s emptied its DNS name", p.name)
	}
}

func (h *history) judgeCalls(p *simPool, was *status) {
	h.wrote = append(h.wrote, h.Wire().Calls(wire.Writes)...)
	earliest := was.GetLastAssignmentTime().AsTime().Add(time.Duration(p.spec.GetAssignmentCoolOffSeconds()) * time.Second)
	for _, c := range h.Wire().Calls(h.assigns) {
		if !strings.Contains(c.Body, "unassign") && c.Time.Before(earliest) {
			h.t.Fatalf("%s assigned at %v, within the cool-off until %v", p.name, c.Time, earliest)
		}
	}
	if far := h.nodes[farMachine].Name; slices.Contains(slices.Concat(p.status.GetNodeErrors(), p.status.GetAssignableNodes()), far) {
		h.t.Fatalf("%s considers %s, which is in another region", p.name, far)
	}
}

// count returns how many of a pool's addresses are on a machine.
func (*history) count(p *simPool, holders map[string]int, machine int) (n int) {
	for ip := range p.status.GetIps() {
		if holders[ip] == machine {
			n++
		}
	}
	return n
}

// converge ends the faults, and checks that all comes to rest where it should.
func (h *history) converge() {
	h.Wire().ClearFaults()
	h.crashIn.Store(0)
	h.watch(10 * time.Minute)
	holders, owned := h.Holders(), map[string]int{}
	for _, p := range h.pools {
		// A pool that was made after its address's node was deleted cannot know that it was one.
		if p.deleting && p.problem.Reason == placement.ForeignMachine && !p.spec.GetTakeFromForeignMachines() {
			p.spec.TakeFromForeignMachines = true
			h.converge()
			return
		}
		if p.deleting || !slices.Contains([]string{"", placement.NotEnoughNodes, placement.ForeignMachine, placement.AddressConflict}, p.problem.Reason) {
			h.t.Fatalf("%s is stuck at %v: %v", p.name, p.problem, p.status)
		}
		active := p.active()
		if p.problem.Reason == "" && len(active) < int(p.spec.GetDesiredIps()) && h.typ != "hetzner" {
			h.t.Fatalf("%s is content with %v", p.name, active)
		}
		for number, n := range h.nodes {
			free := !slices.Contains(slices.Collect(maps.Values(holders)), number) || (h.typ == "hetzner" && active[number] == "")
			if p.problem.Reason == placement.NotEnoughNodes && free && p.matches(n) && n.Region == h.region {
				h.t.Fatalf("%s leaves %s free: %v", p.name, n.Name, p.status)
			}
		}
		if got := slices.Sorted(maps.Values(active)); len(got) > 0 && h.typ != "hetzner" && !slices.Equal(got, slices.Sorted(slices.Values(p.status.GetDnsAddresses()))) {
			h.t.Fatalf("%s publishes %v and is active with %v", p.name, p.status.GetDnsAddresses(), got)
		}
		p.writes = 0
	}
	h.wrote = nil
	h.restart()
	h.watch(2 * time.Minute)
	if len(h.wrote) > 0 || slices.ContainsFunc(h.pools, func(p *simPool) bool { return p.writes > 0 }) {
		h.t.Fatalf("a restart made the calls %v, or wrote a status", h.wrote)
	}

	// Whatever was allocated is found and given back by a pool of its name.
	for name := range h.most {
		p := h.apply(name, &spec{DesiredIps: int32(h.most[name]), Match: &v1alpha1.Match{NodeLabel: "none"}})
		h.watch(time.Minute)
		owned[name] = len(p.status.GetAllocated())
		h.apply(name, &spec{DesiredIps: 1, DeletionPolicy: "Delete", TakeFromForeignMachines: true}).delete()
		h.watch(5 * time.Minute)
	}
	if !maps.Equal(owned, h.most) || len(h.Holders()) != len(h.listable)+1 {
		h.t.Fatalf("the pools wanted at most %v and had %v; the account is left with %v", h.most, owned, h.Holders())
	}
}

func TestRandomHistoriesKeepTheInvariants(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		if err := flag.Set("rapid.seed", "1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			defer drain()
			h := newHistory(t)
			t.Repeat(h.actions())
			h.converge()
		})
	})
}
