package placement_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/services/ipam/internal/cloud"
	"keelson.dev/keelson/services/ipam/internal/placement"
)

func node(name string, machine int) placement.Node {
	id := fmt.Sprint("m://", machine)
	return placement.Node{Name: name, ProviderID: id, Machine: cloud.Machine(id), Matches: true}
}

// world lists the addresses 192.0.2.1, .2, ... on the given machines, or on none for 0.
func world(nodes []placement.Node, holders ...int) placement.World {
	w := placement.World{
		Now: time.Unix(1e9, 0), Spec: &v1alpha1.FloatingIPPoolSpec{Provider: "p"}, Nodes: nodes, Owner: "us",
		Rules: cloud.Rules{Machines: regexp.MustCompile(`^m://`)}, Addresses: map[string]placement.Address{},
	}
	for i, holder := range holders {
		a := cloud.Address{IP: fmt.Sprint("192.0.2.", i+1)}
		if holder != 0 {
			a.Machine = node("", holder).Machine
		}
		w.Spec.Ips, w.Addresses[a.IP] = append(w.Spec.Ips, a.IP), placement.Address{Address: a}
	}
	return w
}

func TestSteps(t *testing.T) {
	failed, bare := node("a", 1), placement.Node{Name: "bare", Matches: true}
	failed.Matches = false
	for name, c := range map[string]struct {
		world         placement.World
		want, problem string
	}{
		"the second of two on a node moves to a spare": {world([]placement.Node{node("a", 1), node("b", 2)}, 1, 1), "assign 192.0.2.2 b", "about to move"},
		"without a spare both stay":                    {world([]placement.Node{node("a", 1)}, 1, 1), "", ""},
		"an address that was in service goes first":    {world([]placement.Node{failed, node("b", 2)}, 0, 1), "assign 192.0.2.2 b", "free for 192.0.2.1"},
		"a machine that joined again keeps its one":    {world([]placement.Node{failed, node("b", 1), node("c", 2)}, 1), "", ""},
		"two nodes on one machine get one address":     {world([]placement.Node{node("a", 1), node("b", 1)}, 0, 0), "assign 192.0.2.1 a", "free for 192.0.2.2"},
		"a node that is no machine is explained":       {world([]placement.Node{bare}, 0), "", `bare: its providerID "" is not a machine`},
	} {
		d := placement.Decide(c.world)
		var got []string
		for _, s := range d.Steps {
			got = append(got, fmt.Sprint(s.Verb, " ", s.IP, " ", s.To.Name))
		}
		if strings.Join(got, ", ") != c.want || !strings.Contains(d.Problem.Message, c.problem) || (c.problem == "") != (d.Problem.Reason == "") {
			t.Errorf("%s: got %q and %v, want %q and %q", name, got, d.Problem, c.want, c.problem)
		}
	}
}

func TestDecidingChangesNothingAndIgnoresTheOrderOfNodes(t *testing.T) {
	w := world([]placement.Node{node("a", 1), node("b", 2), node("c", 3)}, 1, 0)
	w.Status = placement.Decide(w).Status
	w.Nodes[0].Matches, w.Now = false, w.Now.Add(time.Second)
	before, first := proto.CloneOf(w.Status), placement.Decide(w)
	slices.Reverse(w.Nodes)
	second := placement.Decide(w)
	if len(first.Steps) != 2 || !slices.Equal(first.Steps, second.Steps) || !proto.Equal(first.Status, second.Status) || !proto.Equal(before, w.Status) {
		t.Errorf("got %+v, then %+v, and the memory is %v", first, second, w.Status)
	}
}

func TestMoreNewAddressesInTheProjectThanCallsAreAmbiguous(t *testing.T) {
	w := world([]placement.Node{node("a", 1)}, 0, 0)
	for ip, a := range w.Addresses {
		a.Owner, a.Provisional = w.Owner, true
		w.Addresses[ip] = a
	}
	w.Spec.Ips, w.Spec.DesiredIps, w.Marks, w.Settled, w.Status = nil, 1, true, w.Now, &v1alpha1.FloatingIPPoolStatus{}
	placement.BeginAllocation(w.Status, &v1alpha1.PendingAllocation{Provider: "p", Region: ""}, w.Now.Add(-time.Minute))
	if d := placement.Decide(w); d.Problem.Reason != placement.AmbiguousAllocation || len(d.Steps)+len(d.Status.GetAllocated()) > 0 {
		t.Errorf("got %+v", d)
	}
}

func TestStandInsAreSpeltOutAndRealAddressesAreNot(t *testing.T) {
	if got := placement.Spell("0.0.0.1, 10.0.0.1, 0.0.1.0"); got != "<new-1>, 10.0.0.1, <new-256>" {
		t.Errorf("got %q", got)
	}
}
