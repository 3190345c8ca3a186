// Package decide works out what a device is to hold, as pure functions of configuration trees.
package decide

import (
	"cmp"
	"slices"

	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

// Place is one node of a device's configuration, or all of it, as Keelson knows it.
type Place struct {
	// Device is what the device holds.
	Device *tree.Node
	// Found is what it held before Keelson took the place over: values that were overwritten or
	// pushed out of a choice, and entries and containers that were already there.
	Found *tree.Node
}

// Rules says how a device's values are compared with ours.
type Rules struct {
	// Opaque has the leaves that a device may show otherwise than they were written, such as passwords.
	Opaque map[*schema.Node]bool
	// Changed has those of the device's opaque leaves that are known to be no longer as they were written.
	Changed map[*tree.Node]bool
	// Orphan leaves on the device what is given up.
	Orphan bool
}

// Handover returns what becomes of a device when the merged Configs change from old to now. It
// touches only what differs between the two. What is given up goes back to what was found, unless
// somebody has changed it since.
func (r Rules) Handover(old, now *tree.Node, at Place) Place {
	either := cmp.Or(old, now)
	switch {
	case old == now:
		return at
	case old == nil && at.Device == nil:
		return Place{Device: now}
	case old == nil && tree.Equal(now, at.Device):
		return Place{at.Device, at.Device}
	case either.Atomic():
		return r.value(old, now, at)
	case either.Form() == tree.List:
		return r.list(old, now, at)
	}
	return r.inner(old, now, at)
}

// Overlay returns a device's configuration with the wanted values laid over it.
func Overlay(device, wanted *tree.Node) *tree.Node {
	return Rules{}.Handover(nil, wanted, Place{Device: device}).Device
}

func (r Rules) value(old, now *tree.Node, at Place) Place {
	switch {
	case old == nil:
		return Place{now, at.Device}
	case tree.Equal(old, now):
		return at
	case now != nil:
		return Place{now, at.Found}
	case !r.Orphan && (tree.Equal(old, at.Device) || r.Opaque[old.Schema()] && !r.Changed[at.Device]):
		return Place{Device: at.Found}
	}
	return Place{Device: at.Device}
}

// members is an inner node's children by their schema node.
type members map[*schema.Node]*tree.Node

func membersOf(n *tree.Node) members {
	m := members{}
	for _, c := range n.Children() {
		m[c.Schema()] = c
	}
	return m
}

// build returns base itself if the members are its own, so that trees go on sharing it.
func (m members) build(s *schema.Node, base *tree.Node) *tree.Node {
	var children []*tree.Node
	same := base != nil
	for id, c := range m {
		if c != nil {
			children, same = append(children, c), same && base.Child(id) == c
		}
	}
	if same && len(children) == len(base.Children()) {
		return base
	}
	return tree.NewInner(s, children, 0)
}

func (m members) onlyKeys() bool {
	for s, c := range m {
		if c != nil && !s.IsKey() {
			return false
		}
	}
	return true
}

// rivals reports whether an inner node has members in another case of a choice than s is in.
func rivals(s *schema.Node, n *tree.Node) bool {
	for own := s.Within; own != nil; own = own.Within.Within {
		for other := range n.Cases(own.Within) {
			if other != own {
				return true
			}
		}
	}
	return false
}

func (r Rules) inner(old, now *tree.Node, at Place) Place {
	either := cmp.Or(old, now)
	s, device, found := either.Schema(), membersOf(at.Device), membersOf(at.Found)
	for x, y := range tree.Pairs(old, now) {
		if c := cmp.Or(x, y).Schema(); !c.IsKey() {
			if x == nil {
				// What one of our cases pushed out of a choice is what this one overwrites.
				device[c], found[c] = cmp.Or(device[c], found[c]), nil
			}
			next := r.Handover(x, y, Place{device[c], found[c]})
			device[c], found[c] = next.Device, next.Found
		}
	}
	for _, key := range s.Keys {
		device[key], found[key] = cmp.Or(device[key], either.Child(key)), either.Child(key)
	}
	if len(s.Choices) > 0 {
		settleChoices(s, now, device, found)
	}
	// An entry or presence container means something even when it is empty.
	standsAlone := s.Kind == schema.List || s.Presence
	wasThere := standsAlone && (at.Found != nil || old == nil)
	next := Place{device.build(s, at.Device), found.build(s, at.Found)}
	if now == nil || found.onlyKeys() && !wasThere {
		next.Found = nil
	}
	if device.onlyKeys() && (at.Device == nil || now == nil && !wasThere && !r.Orphan) {
		next.Device = nil
	}
	return next
}

// settleChoices sets aside the device's members that ours push out of a choice, and brings back
// those that nothing keeps out any more.
func settleChoices(s *schema.Node, now *tree.Node, device, found members) {
	for c, n := range device {
		if n != nil && rivals(c, now) {
			device[c], found[c] = nil, n
		}
	}
	held := device.build(s, nil)
	for c, n := range found {
		if n == nil || c.Within == nil || now.Child(c) != nil || rivals(c, now) {
			continue
		}
		if found[c] = nil; device[c] == nil && !rivals(c, held) {
			device[c] = n
		}
	}
}

func (r Rules) list(old, now *tree.Node, at Place) Place {
	s := cmp.Or(old, now).Schema()
	device, found := patch{base: at.Device}, patch{base: at.Found}
	for x, y := range tree.Pairs(old, now) {
		key := cmp.Or(x, y).Key()
		next := r.Handover(x, y, Place{at.Device.Entry(key), at.Found.Entry(key)})
		device.set(key, next.Device)
		found.set(key, next.Found)
	}
	next := Place{device.build(s), found.build(s)}
	if s.UserOrdered && !tree.SameKeys(old, now) {
		next.Device = arrange(next.Device, now, at.Device)
	}
	return next
}

// patch gathers changes to a list's entries.
type patch struct {
	base    *tree.Node
	keys    []string
	entries map[string]*tree.Node
}

func (p *patch) set(key string, entry *tree.Node) {
	if p.base.Entry(key) == entry {
		return
	}
	if p.entries == nil {
		p.entries = map[string]*tree.Node{}
	}
	p.keys, p.entries[key] = append(p.keys, key), entry
}

func (p *patch) build(s *schema.Node) *tree.Node {
	if p.keys == nil {
		return p.base
	} else if p.base != nil {
		return p.base.Patched(p.keys, func(key string) *tree.Node { return p.entries[key] })
	}
	var entries []*tree.Node
	for _, key := range p.keys {
		entries = append(entries, p.entries[key])
	}
	list, _ := tree.NewList(s, entries)
	return list
}

// arrange gives our entries of a user-ordered list the wanted order. Those that the device had
// before share out the places that they had, so hand-set entries stay where they are. A new one
// goes just before the next of ours, or else at the end.
func arrange(list, wanted, before *tree.Node) *tree.Node {
	var runs [][]*tree.Node
	var run, entries []*tree.Node
	for _, w := range wanted.Children() {
		if entry := list.Entry(w.Key()); entry != nil {
			if run = append(run, entry); before.Entry(w.Key()) != nil {
				runs, run = append(runs, run), nil
			}
		}
	}
	for _, entry := range list.Children() {
		if wanted.Entry(entry.Key()) == nil {
			entries = append(entries, entry)
		} else if before.Entry(entry.Key()) != nil {
			entries, runs = append(entries, runs[0]...), runs[1:]
		}
	}
	if entries = append(entries, run...); slices.Equal(entries, list.Children()) {
		return list
	}
	arranged, _ := tree.NewList(list.Schema(), entries)
	return arranged
}
