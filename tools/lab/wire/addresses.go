package wire

import "net/netip"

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
