// Package inventory is what one replica knows of one account's addresses. All its pools share one
// listing, into which their own reads and writes are merged, so that deciding costs no call.
//
// An Inventory is safe for concurrent use. Its times are the local clock's, and are never stored.
package inventory

import (
	"context"
	"maps"
	"sync"
	"time"

	"keelson.dev/keelson/services/ipam/internal/cloud"
)

// Entry is an address and how recent the knowledge of it is.
type Entry struct {
	cloud.Address
	// Touched is when the address was last read, or acted on.
	Touched time.Time
	// LockedSince is when it was first seen locked, if it still is.
	LockedSince time.Time

	gone bool
	// written is when the provider's reads will have caught up with our last write.
	written time.Time
}

// Inventory is the addresses behind one Provider.
type Inventory struct {
	Provider cloud.Provider
	Rules    cloud.Rules

	interval time.Duration
	board    Board
	// turn is held while a listing is under way.
	turn chan struct{}

	mu          sync.Mutex
	entries     map[string]Entry
	plain, full listing
	pages       int
	// polling is when the listing in the background began, if there is one.
	polling time.Time
	// posted is the time in this replica's last note, and excused is until when another's stands in for a listing.
	posted, excused time.Time
	reserved        map[cloud.Machine]reservation
	actionTime      time.Duration
}

// New returns an empty inventory, which Poll lists at most once in each interval.
func New(p cloud.Provider, rules cloud.Rules, interval time.Duration) *Inventory {
	return &Inventory{
		Provider: p, Rules: rules, interval: interval, turn: make(chan struct{}, 1),
		entries: map[string]Entry{}, reserved: map[cloud.Machine]reservation{},
	}
}

// Find returns what is known of an address.
func (inv *Inventory) Find(ip string) (Entry, bool) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	e, ok := inv.entries[ip]
	return e, ok && !e.gone
}

// Select returns the addresses for which keep is true, in no order. It must not call the inventory.
func (inv *Inventory) Select(keep func(cloud.Address) bool) []cloud.Address {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	var kept []cloud.Address
	for _, e := range inv.entries {
		if !e.gone && keep(e.Address) {
			kept = append(kept, e.Address)
		}
	}
	return kept
}

// Read asks the provider for one address. That it is gone is no error: Find then lacks it.
func (inv *Inventory) Read(ctx context.Context, a cloud.Address) error {
	began := time.Now()
	found, err := inv.Provider.Get(ctx, a)
	if cloud.UnlessGone(err) != nil {
		return err
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	switch {
	case inv.entries[a.IP].written.After(began):
	case err != nil:
		inv.entries[a.IP] = Entry{gone: true, Touched: time.Now()}
	default:
		inv.learn(found, time.Now(), false)
	}
	return nil
}

// learn keeps the marker of an address if the read did not ask for it.
func (inv *Inventory) learn(a cloud.Address, at time.Time, marks bool) {
	old := inv.entries[a.IP]
	if !marks && a.Owner == "" && a.ID == old.ID {
		a.Owner, a.Provisional = old.Owner, old.Provisional
	}
	e := Entry{Address: a, Touched: at}
	if a.Locked {
		if e.LockedSince = old.LockedSince; !old.Locked {
			e.LockedSince = at
		}
	}
	inv.entries[a.IP] = e
}

// Acted notes that a call may have changed an address, which no listing begun before can show.
func (inv *Inventory) Acted(ip string) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if e, ok := inv.entries[ip]; ok {
		e.Touched = time.Now()
		inv.entries[ip] = e
	}
}

// Wrote notes the state in which a call is known to have left an address.
func (inv *Inventory) Wrote(a cloud.Address) { inv.write(a.IP, Entry{Address: a}) }

// Claimed notes that an address has been given a lasting marker.
func (inv *Inventory) Claimed(ip, owner string) {
	if e, ok := inv.Find(ip); ok {
		e.Owner, e.Provisional = owner, false
		inv.Wrote(e.Address)
	}
}

// Released notes that an address was given back.
func (inv *Inventory) Released(ip string) { inv.write(ip, Entry{gone: true}) }

func (inv *Inventory) write(ip string, e Entry) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	e.Touched = time.Now()
	e.written = e.Touched.Add(inv.Rules.Lag)
	inv.entries[ip] = e
}

// merge takes in a listing, except where something newer is known.
func (inv *Inventory) merge(addresses []cloud.Address, began time.Time, marks bool) {
	listed := ipsOf(addresses)
	for _, a := range addresses {
		switch e := inv.entries[a.IP]; {
		case e.written.After(began):
		case !e.Touched.After(began):
			inv.learn(a, began, marks)
		case marks && !e.gone:
			e.Owner, e.Provisional = a.Owner, a.Provisional
			inv.entries[a.IP] = e
		}
	}
	maps.DeleteFunc(inv.entries, func(ip string, e Entry) bool {
		return !listed[ip] && !e.Touched.After(began) && !e.written.After(began)
	})
	if inv.pages = 1; inv.Rules.PageSize > 0 {
		inv.pages = max(1, (len(addresses)+inv.Rules.PageSize-1)/inv.Rules.PageSize)
	}
}

// ActionTime returns how long the slowest of the account's actions took that had to be read twice.
func (inv *Inventory) ActionTime() time.Duration {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return inv.actionTime
}

// ActionTook notes that an action has been seen to last so long.
func (inv *Inventory) ActionTook(d time.Duration) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.actionTime = max(inv.actionTime, d)
}
