// Package placement decides where a pool's addresses belong. Decide is a pure function from a World
// to the steps that would improve it and the status that describes it as it is. The reconciler
// carries the steps out and decides again; keelson plan prints them.
//
// A pool's status is its only memory, so whatever must survive a restart is in there.
package placement

import (
	"cmp"
	"net/netip"
	"time"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/services/ipam/internal/cloud"
)

// The states of an address.
const (
	Active     = "active"
	InProgress = "in-progress"
	Error      = "error"
	NoMatch    = "no-match"
	Unassigned = "unassigned"
	Disabled   = "disabled"
)

// World is all that a decision depends on.
type World struct {
	Now  time.Time
	Spec *v1alpha1.FloatingIPPoolSpec
	// Status is the pool's memory. Decide does not change it.
	Status   *v1alpha1.FloatingIPPoolStatus
	Deleting bool
	// Owner is the digest that marks the pool's addresses.
	Owner string
	Rules cloud.Rules

	// Nodes are those that match, and any other that holds one of Addresses.
	Nodes []Node
	// Addresses are those found that the pool lists, has allocated, is marked on or may have allocated.
	Addresses map[string]Address
	// Gone are the allocated addresses that their account is known not to have any more.
	Gone map[string]bool
	// Marks says that Addresses has every address with the pool's marker. Nothing is allocated without it.
	Marks bool
	// Settled is the time before which any call has shown its effect in Addresses, if it had one.
	Settled time.Time
	// Rivals names the other pool that keeps an address.
	Rivals map[string]string
	// Occupants are the addresses, of any pool or none, that are on a machine or on their way to it.
	Occupants map[cloud.Machine][]string
	// Served are the addresses that the pool's DNS name may still answer with.
	Served []string

	// Failed says why an address is to be left alone for now; Refused, why a node is.
	Failed, Refused map[string]string
	// AllocationFailed says why no more is to be allocated for now.
	AllocationFailed string
}

// Node is a node of the pool's cluster.
type Node struct {
	Name, ProviderID string
	Machine          cloud.Machine
	// Region and Zone are empty where they are not known.
	Region, Zone string
	Matches      bool
}

// Address is an address and where it was found.
type Address struct {
	cloud.Address
	// Provider is the name under which it was found, Account the digest of that account, and Cloud that of its endpoint.
	Provider, Account, Cloud string
	// Elsewhere says that this is not the account and region that the spec names.
	Elsewhere bool
}

// Verb is the kind of a step.
type Verb string

// The kinds of step.
const (
	Allocate Verb = "allocate"
	// Mark makes the marker of a new address last.
	Mark   Verb = "mark"
	Assign Verb = "assign"
	Detach Verb = "detach"
	// Release gives an address back, and Forget drops one that is gone.
	Release Verb = "release"
	Forget  Verb = "forget"
)

// Step is one change at the provider.
type Step struct {
	Verb Verb
	// IP is empty for Allocate, except in what Foresee returns.
	IP string
	// From is the holder of the address; its name is empty if it is no node. To is set for Assign.
	From, To Node
	// Urgent marks what brings an address that was in service back into it.
	Urgent bool
}

// Decision is what to do, and what to say until it is done.
type Decision struct {
	// Steps are independent of each other. The urgent ones come first.
	Steps  []Step
	Status *v1alpha1.FloatingIPPoolStatus
	// Problem is why the pool is not as its spec wants it, if it is not.
	Problem Problem
	// Due is when the decision changes by time alone, if it does.
	Due time.Time
}

// Problem is a cause, as a word for programs and a message for people.
type Problem struct{ Reason, Message string }

// The reasons of problems, from the gravest down.
const (
	ProviderError       = "ProviderError"
	AmbiguousAllocation = "AmbiguousAllocation"
	AddressConflict     = "AddressConflict"
	AddressNotFound     = "AddressNotFound"
	ForeignMachine      = "ForeignMachine"
	NotEnoughNodes      = "NotEnoughNodes"
	Progressing         = "Progressing"
)

var gravity = []string{ProviderError, AmbiguousAllocation, AddressConflict, AddressNotFound, ForeignMachine, NotEnoughNodes, Progressing, ""}

// Listed returns the spec's addresses in canonical form.
func Listed(spec *v1alpha1.FloatingIPPoolSpec) []string {
	ips := make([]string, 0, len(spec.GetIps()))
	for _, text := range spec.GetIps() {
		if addr, err := netip.ParseAddr(text); err == nil {
			ips = append(ips, addr.String())
		}
	}
	return ips
}

// Releases reports whether the spec gives back what the pool does not need.
func Releases(spec *v1alpha1.FloatingIPPoolSpec) bool { return spec.GetDeletionPolicy() == "Delete" }

// Holds reports whether a status says that its pool has an address.
func Holds(status *v1alpha1.FloatingIPPoolStatus, ip string) bool {
	entry, ok := status.GetIps()[ip]
	return ok && !entry.GetUnavailable()
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func compareIPs(a, b string) int {
	x, _ := netip.ParseAddr(a)
	y, _ := netip.ParseAddr(b)
	return cmp.Or(x.Compare(y), cmp.Compare(a, b))
}
