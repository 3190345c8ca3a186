package merge

import (
	"cmp"
	"slices"

	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

// A revision is what is known at one place when a single intent changes: the earlier result,
// and what that intent held there before and after. Without a result, all is merged afresh.
type revision struct{ result, before, after *tree.Node }

func (r revision) child(s *schema.Node) revision {
	return revision{r.result.Child(s), r.before.Child(s), r.after.Child(s)}
}

func (r revision) entry(key string) revision {
	return revision{r.result.Entry(key), r.before.Entry(key), r.after.Entry(key)}
}

func (r revision) unaffected() bool { return r.result != nil && r.before == r.after }

// combine merges the nodes that the intents have at one place, the strongest first.
func combine(nodes []*tree.Node, r revision) *tree.Node {
	switch {
	case len(nodes) == 0:
		return nil
	case r.unaffected():
		return r.result
	case len(nodes) == 1 || nodes[0].Atomic():
		return nodes[0]
	case nodes[0].Form() == tree.List:
		return combineLists(nodes, r)
	}
	s := nodes[0].Schema()
	bySchema := make([][]*tree.Node, len(s.Children))
	for _, n := range nodes {
		for _, c := range n.Children() {
			bySchema[c.Schema().Index] = append(bySchema[c.Schema().Index], c)
		}
	}
	for _, choice := range s.Choices {
		if i := slices.IndexFunc(nodes, func(n *tree.Node) bool { return n.FirstIn(choice) != nil }); i >= 0 {
			for _, c := range choice.Cases {
				if nodes[i].FirstIn(c) == nil {
					clear(bySchema[c.Index:c.End])
				}
			}
		}
	}
	var members []*tree.Node
	for i, candidates := range bySchema {
		if candidates != nil {
			members = append(members, combine(candidates, r.child(s.Children[i])))
		}
	}
	return tree.NewInner(s, members, nodes[0].Line())
}

func combineLists(lists []*tree.Node, r revision) *tree.Node {
	s := lists[0].Schema()
	if keys, ok := fewChanged(lists, r); ok {
		return r.result.Patched(keys, func(key string) *tree.Node {
			return combine(present(lists, func(l *tree.Node) *tree.Node { return l.Entry(key) }), r.entry(key))
		})
	}
	var entries []*tree.Node
	for slot := order(lists); slot != nil; slot = slot.next {
		entries = append(entries, combine(slot.entries, r.entry(slot.entries[0].Key())))
	}
	list, _ := tree.NewList(s, entries)
	return list
}

// fewChanged returns the keys that a revision touches, if patching those into the earlier result
// gives the right order and is cheaper than going through every list.
func fewChanged(lists []*tree.Node, r revision) (keys []string, ok bool) {
	if r.result == nil || r.result.Schema().UserOrdered && !tree.SameKeys(r.before, r.after) {
		return nil, false
	}
	for before, after := range tree.Pairs(r.before, r.after) {
		keys = append(keys, cmp.Or(before, after).Key())
	}
	total := 0
	for _, l := range lists {
		total += len(l.Children())
	}
	return keys, len(keys)*len(lists) <= total
}

// A slot is a place in a merged list, with the entries that the intents have for it.
type slot struct {
	entries    []*tree.Node
	prev, next *slot
}

// order lines up the keys of several lists. A stronger list's order stands. An entry that only a
// weaker list has goes just before the next entry of that list that is already placed, or else
// at the end. So an intent that amends one rule of another's ACL does not move it.
func order(lists []*tree.Node) *slot {
	head, tail := &slot{}, &slot{}
	head.next, tail.prev = tail, head
	slots := map[string]*slot{}
	for _, list := range lists {
		following := tail
		for _, entry := range slices.Backward(list.Children()) {
			s := slots[entry.Key()]
			if s == nil {
				s = &slot{prev: following.prev, next: following}
				s.prev.next, following.prev, slots[entry.Key()] = s, s, s
			}
			s.entries, following = append(s.entries, entry), s
		}
	}
	tail.prev.next = nil
	return head.next
}
