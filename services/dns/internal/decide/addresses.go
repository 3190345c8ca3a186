package decide

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
	"slices"

	"keelson.dev/keelson/services/dns/internal/provider"
)

// ParseAddresses returns the texts that are IP addresses, sorted and each once.
func ParseAddresses(texts []string) []netip.Addr {
	addresses := make([]netip.Addr, 0, len(texts))
	for _, text := range texts {
		if addr, err := netip.ParseAddr(text); err == nil && addr.Zone() == "" {
			addresses = append(addresses, addr.Unmap())
		}
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	return slices.Compact(addresses)
}

// Texts is the reverse of ParseAddresses.
func Texts(addresses []netip.Addr) (texts []string) {
	for _, addr := range addresses {
		texts = append(texts, addr.String())
	}
	return texts
}

// AddressesOf returns an entry's addresses, sorted.
func AddressesOf(entry provider.Entry) []netip.Addr {
	texts := make([]string, len(entry.Addresses))
	for i, r := range entry.Addresses {
		texts[i] = r.Value
	}
	return ParseAddresses(texts)
}

// Subset returns as many of the wanted addresses as a provider has room for. Those that are served
// stay, and the rest are picked by a hash with the name, so that several names spread over all the
// nodes. Both lists and the result are sorted.
func Subset(name string, wanted, served []netip.Addr, limits provider.Limits) []netip.Addr {
	perType, perName := cmp.Or(limits.PerType, len(wanted)), cmp.Or(limits.PerName, len(wanted))
	if len(wanted) <= min(perType, perName) {
		return wanted
	}
	rank := make(map[netip.Addr]uint64, len(wanted))
	var v4, v6 []netip.Addr
	for _, addr := range wanted {
		digest := sha256.Sum256(append([]byte(name), addr.AsSlice()...))
		rank[addr] = binary.BigEndian.Uint64(digest[:]) >> 1
		if _, found := slices.BinarySearchFunc(served, addr, netip.Addr.Compare); !found {
			rank[addr] |= 1 << 63
		}
		if addr.Is4() {
			v4 = append(v4, addr)
		} else {
			v6 = append(v6, addr)
		}
	}
	// Each family has half of the name's room, and whatever the other does not need.
	room4 := min(len(v4), perType, max(perName/2, perName-min(len(v6), perType)))
	room6 := min(len(v6), perType, perName-room4)
	byRank := func(a, b netip.Addr) int { return cmp.Compare(rank[a], rank[b]) }
	slices.SortFunc(v4, byRank)
	slices.SortFunc(v6, byRank)
	chosen := slices.Concat(v4[:room4], v6[:room6])
	slices.SortFunc(chosen, netip.Addr.Compare)
	return chosen
}
