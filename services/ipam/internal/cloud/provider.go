// Package cloud is what ipam needs of a provider of floating addresses. Each provider is a package
// below this one, and the conformance suite in this one runs on all of them.
package cloud

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
	"time"
)

// Provider is one account, or one region of it where Rules.Regional says so. Its methods are safe
// for concurrent use and never retry.
type Provider interface {
	// List returns all addresses. Without marks their Owner may be left out, where that saves calls.
	List(ctx context.Context, marks bool) ([]Address, error)
	// Get reads an address again, by its IP and ID. Its Owner may be left out. The error is Gone
	// if the account does not have it.
	Get(ctx context.Context, a Address) (Address, error)

	// Assign moves an address straight to a machine, and never displaces another address.
	Assign(ctx context.Context, a Address, to Machine) (Action, error)
	// Detach takes an address off its machine.
	Detach(ctx context.Context, a Address) (Action, error)
	// Running reports whether an action is still under way. The error is Failed if it went wrong.
	Running(ctx context.Context, a Address, action string) (bool, error)

	// Allocate makes an address that a listing with marks shows as the owner's, even if the answer is lost.
	// On a Marker that holds only if Prepare has just said so.
	Allocate(ctx context.Context, region string, owner Owner) (Address, error)
	// Release gives back an address that is attached to nothing. One that is gone is no error.
	Release(ctx context.Context, a Address) error
}

// Marker is a Provider whose addresses cannot carry a lasting marker from the start: it hands them
// out as Provisional, and keeps their markers apart from them. Every method may be repeated.
type Marker interface {
	// Prepare comes before Allocate, and reports whether the account lets that mark its address.
	Prepare(ctx context.Context, owner Owner) (marks bool, err error)
	// Mark makes the marker last, and reports whether the account allows that. It must come before
	// the address is first assigned.
	Mark(ctx context.Context, ip string, owner Owner) (marked bool, err error)
	// Unmark removes the marker of an address that is gone, if the account allows that.
	Unmark(ctx context.Context, ip string, owner Owner) error
	// Dismiss removes what else was made for an owner that has no addresses left, if the account allows that.
	Dismiss(ctx context.Context, owner Owner) error
}

// Address is a floating address as its provider shows it.
type Address struct {
	// IP is in canonical form.
	IP string
	// ID is the provider's, where that is not the IP.
	ID     string
	Region string
	// Machine is empty while the address is attached to nothing.
	Machine Machine
	// Locked says that an action on the address is under way.
	Locked bool
	// Owner is the Digest of the pool for which the address was allocated, if any.
	Owner string
	// Provisional says that the owner's marker would not survive an assignment.
	Provisional bool
	// Opaque says that a provisional marker would not show.
	Opaque bool
}

// Action is a change that a provider has accepted.
type Action struct {
	ID    string
	State ActionState
}

// ActionState says what an answer proves.
type ActionState int

// The states of an action.
const (
	// Started actions take a while.
	Started ActionState = iota
	// Finished actions can be read back at once.
	Finished
	// Confirmed actions need no reading back: the answer describes the new state.
	Confirmed
)

// Owner is a pool by its name, which outlasts its uid and its stored state.
type Owner struct{ Installation, Pool string }

// Digest stands for the owner in tags, labels and names, all of which allow lower-case hex.
func (o Owner) Digest() string {
	sum := sha256.Sum256([]byte(o.Installation + "\n" + o.Pool))
	return hex.EncodeToString(sum[:16])
}

// OwnerKey is the tag or label whose value is an Owner's digest.
const OwnerKey = "keelson.dev/owner"

// Description tells a person who comes across the marker what it is for, in at most 255 bytes.
func (o Owner) Description() string {
	text := "Keelson " + o.Installation + " " + o.Pool
	return text[:min(len(text), 255)]
}

// Machine is a providerID in the form that names the machine and nothing else.
type Machine string

// Locate returns the machine that a providerID names, and its region if the providerID gives it away.
func Locate(providerID string) (m Machine, region string) {
	path, isAWS := strings.CutPrefix(providerID, "aws://")
	if !isAWS {
		return Machine(providerID), ""
	}
	zone, instance, hasZone := strings.Cut(strings.TrimLeft(path, "/"), "/")
	if !hasZone {
		zone, instance = "", zone
	}
	return Machine("aws:///" + instance), strings.TrimRight(zone, "abcdefghijklmnopqrstuvwxyz")
}

// ID returns the provider's own ID of the machine.
func (m Machine) ID() string { return string(m[strings.LastIndex(string(m), "/")+1:]) }

// Rules are the facts about a provider that decisions depend on.
type Rules struct {
	// Machines matches the machines that can hold its addresses.
	Machines *regexp.Regexp
	// Areas groups the regions between which an address can move. If it is nil, none can.
	Areas map[string]string
	// Exclusive says that a machine holds one address at most.
	Exclusive bool
	// Displaces says that the provider enforces this by dropping the address that was there, so
	// that Assign must look first and its callers must take turns.
	Displaces bool
	// Inferred says that an address whose allocation got no answer cannot be told for certain from a
	// person's. Nothing is then released as a duplicate.
	Inferred bool
	// Regional says that each region has its own API.
	Regional bool
	// PageSize is how many addresses one call lists; 0 means all.
	PageSize int
	// Lag is how long reads may fail to show a write.
	Lag time.Duration
}

// Apart reports whether an address of one region is known to be of no use in another.
func (r Rules) Apart(a, b string) bool {
	if r.Areas != nil {
		a, b = r.Areas[a], r.Areas[b]
	}
	return a != "" && b != "" && a != b
}
