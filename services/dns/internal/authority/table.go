// Package authority is the builtin provider's authoritative DNS server. It answers from a Table in
// memory, which its caller fills, and never asks another server.
//
// Answers are put together from records that were encoded when they were stored, so a query costs a
// few map look-ups and no allocation. All methods may be called concurrently.
package authority

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/miekg/dns"
)

// MaxAddresses is how many addresses of one family fit a TCP answer with room to spare.
const MaxAddresses = 2000

// Set is the addresses of one name. Names are in lower-case ASCII, without the last dot.
type Set struct {
	Zone, Name string
	TTL        uint32
	Addresses  []netip.Addr
}

// Table holds the names that are served. A zone is served for as long as a set names it.
type Table struct {
	// nameServers are in wire form.
	nameServers []string
	loaded      func() bool

	mu sync.RWMutex
	// nodes is keyed by wire form, and has every ancestor of a set, so that a name exists if and
	// only if it is here.
	nodes map[string]*node
	sets  map[string]*encodedSet
}

type node struct {
	// users counts the sets and fixed zones at or below the name; apexOf, those whose zone it is.
	users, apexOf int
	// sets is ordered by owner and the first is served, so replicas agree while a name changes hands.
	sets []*encodedSet
}

type encodedSet struct {
	owner, zone, name string
	a, aaaa           []byte
}

// NewTable returns a table that answers SERVFAIL until loaded reports that it has been filled. The
// zones are served even while empty. Without name servers, each zone has the one "ns" in itself.
func NewTable(zones, nameServers []string, loaded func() bool) (*Table, error) {
	t := &Table{loaded: loaded, nodes: map[string]*node{}, sets: map[string]*encodedSet{}}
	for _, server := range nameServers {
		name, err := wireName(server)
		if err != nil {
			return nil, err
		}
		t.nameServers = append(t.nameServers, name)
	}
	for _, zone := range zones {
		name, err := wireName(zone)
		if err != nil {
			return nil, err
		}
		t.use(name, 1)
		t.nodes[name].apexOf++
	}
	return t, nil
}

// Put replaces an owner's set, with no moment at which neither the old nor the new is served.
func (t *Table) Put(owner string, set Set) error {
	encoded, err := encode(owner, set)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.remove(owner)
	t.sets[owner] = encoded
	t.use(encoded.name, 1)
	t.nodes[encoded.zone].apexOf++
	n := t.nodes[encoded.name]
	n.sets = append(n.sets, encoded)
	slices.SortFunc(n.sets, func(a, b *encodedSet) int { return strings.Compare(a.owner, b.owner) })
	return nil
}

// Remove takes away an owner's set, if it has one.
func (t *Table) Remove(owner string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.remove(owner)
}

func (t *Table) remove(owner string) {
	set := t.sets[owner]
	if set == nil {
		return
	}
	delete(t.sets, owner)
	n := t.nodes[set.name]
	n.sets = slices.DeleteFunc(n.sets, func(s *encodedSet) bool { return s == set })
	t.nodes[set.zone].apexOf--
	t.use(set.name, -1)
}

func (t *Table) use(name string, delta int) {
	for ; name[0] != 0; name = name[1+int(name[0]):] {
		n := t.nodes[name]
		if n == nil {
			n = &node{}
			t.nodes[name] = n
		}
		if n.users += delta; n.users == 0 {
			delete(t.nodes, name)
		}
	}
}

// finding is what the table has for one name.
type finding struct {
	// apex is where the closest zone's name starts within the name, or -1 outside every zone.
	apex   int
	exists bool
	// set is nil for a name that exists only because it has names below it.
	set *encodedSet
}

// find takes a lower-case name in wire form. A wildcard applies only directly below the closest
// name that exists (RFC 4592, section 3.3.1).
func (t *Table) find(name []byte) finding {
	t.mu.RLock()
	defer t.mu.RUnlock()
	found, enclosed := finding{apex: -1}, false
	for at := 0; name[at] != 0; at += 1 + int(name[at]) {
		n := t.nodes[string(name[at:])]
		if n == nil {
			continue
		}
		if !enclosed {
			enclosed = true
			source := n
			if at > 0 {
				var buf [maxName + 2]byte
				source = t.nodes[string(append(append(buf[:0], 1, '*'), name[at:]...))]
			}
			if found.exists = source != nil; found.exists && len(source.sets) > 0 {
				found.set = source.sets[0]
			}
		}
		if n.apexOf > 0 {
			found.apex = at
			break
		}
	}
	return found
}

func encode(owner string, set Set) (_ *encodedSet, err error) {
	e := &encodedSet{owner: owner}
	if e.zone, err = wireName(set.Zone); err != nil {
		return nil, err
	}
	if e.name, err = wireName(set.Name); err != nil {
		return nil, err
	}
	if !dns.IsSubDomain(set.Zone+".", set.Name+".") {
		return nil, fmt.Errorf("%s is not in the zone %s", set.Name, set.Zone)
	}
	for _, addr := range set.Addresses {
		records, typ := &e.aaaa, dns.TypeAAAA
		if addr.Is4() {
			records, typ = &e.a, dns.TypeA
		}
		*records = append(appendRecordHead(*records, headerSize, typ, set.TTL, addr.BitLen()/8), addr.AsSlice()...)
	}
	return e, nil
}

// appendRecordHead starts a record whose name is found at an offset of the message.
func appendRecordHead(b []byte, nameAt int, typ uint16, ttl uint32, dataSize int) []byte {
	b = appendPointer(b, nameAt)
	b = binary.BigEndian.AppendUint16(b, typ)
	b = binary.BigEndian.AppendUint16(b, dns.ClassINET)
	b = binary.BigEndian.AppendUint32(b, ttl)
	return binary.BigEndian.AppendUint16(b, uint16(dataSize))
}

func appendPointer(b []byte, offset int) []byte {
	return binary.BigEndian.AppendUint16(b, 0xc000|uint16(offset))
}

func wireName(name string) (string, error) {
	var buf [maxName]byte
	size, err := dns.PackDomainName(dns.CanonicalName(name), buf[:], 0, nil, false)
	if err != nil || size < 2 {
		return "", fmt.Errorf("%q is not a DNS name", name)
	}
	return string(buf[:size]), nil
}
