package wire

import (
	"net/http"
	"net/netip"
)

// AddressCloud is what the fakes with floating addresses have in common, for tests that run on all of them.
type AddressCloud interface {
	http.Handler
	// Wire returns the front, with the call log and the faults.
	Wire() *Front
	// AddMachine makes the machine with a number above 0, and returns its providerID.
	AddMachine(number int, region string) string
	// Reserve makes an unattached address, as a person would, and returns it.
	Reserve(region string) string
	// Attach moves an address to a machine at once and unchecked, or detaches it for the number 0.
	Attach(ip string, machine int)
	// Release gives an address back behind its user's back.
	Release(ip string)
	// Holders returns every address of the account with the number of its machine, or 0.
	Holders() map[string]int
	// SetQuota limits the account's addresses; 0 lifts the limit.
	SetQuota(n int)
}

// Wire returns the front itself, and so the front of a fake that embeds it.
func (f *Front) Wire() *Front { return f }

// Address returns the nth address, from 0, that a fake hands out. None is routed on the Internet:
// they run through 203.0.113.0/24, which is for documentation, and then 198.18.0.0/15, for benchmarks.
func Address(n int) netip.Addr {
	const first, documented = 100, 155
	if n < documented {
		return netip.AddrFrom4([4]byte{203, 0, 113, byte(first + n)})
	}
	n -= documented - 1
	return netip.AddrFrom4([4]byte{198, 18 + byte(n>>16&1), byte(n >> 8), byte(n)})
}
