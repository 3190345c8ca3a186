package inventory

import (
	"maps"
	"time"

	"keelson.dev/keelson/services/ipam/internal/cloud"
)

// reservation keeps this replica's pools from choosing one machine before either's status says so.
type reservation struct {
	ip      string
	expires time.Time
}

// A reservation outlives its move only if the pool leaves this replica meanwhile.
const reservationLife = 30 * time.Second

// Reserve claims a machine for an address, and reports whether it was free. A machine that takes
// several addresses always is.
func (inv *Inventory) Reserve(m cloud.Machine, ip string) bool {
	if !inv.Rules.Exclusive {
		return true
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if r := inv.reserved[m]; r.ip != ip && time.Now().Before(r.expires) {
		return false
	}
	for _, e := range inv.entries {
		if e.Machine == m && e.IP != ip {
			return false
		}
	}
	inv.reserved[m] = reservation{ip, time.Now().Add(reservationLife)}
	return true
}

// Unreserve ends the reservations for which done is true. It must not call the inventory.
func (inv *Inventory) Unreserve(done func(ip string) bool) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(inv.reserved, func(_ cloud.Machine, r reservation) bool { return done(r.ip) || !now.Before(r.expires) })
}

// Occupants returns the addresses that each of the machines holds or is reserved for.
func (inv *Inventory) Occupants(wanted map[cloud.Machine]bool) map[cloud.Machine][]string {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	found, now := map[cloud.Machine][]string{}, time.Now()
	for _, e := range inv.entries {
		if wanted[e.Machine] {
			found[e.Machine] = append(found[e.Machine], e.IP)
		}
	}
	for m, r := range inv.reserved {
		if wanted[m] && now.Before(r.expires) {
			found[m] = append(found[m], r.ip)
		}
	}
	return found
}
