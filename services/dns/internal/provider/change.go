package provider

import (
	"slices"
)

// Change takes a name from what was read to what is wanted. A provider that can refuses the change
// if Before no longer holds.
type Change struct {
	Name          string
	Before, After Entry
}

// Size measures a change against Limits.Batch. An address counts one; a marker counts as many
// addresses as its text may be long.
func (c Change) Size() int {
	const marker = 8
	return len(c.Before.Addresses) + len(c.After.Addresses) + marker*(len(c.Before.Markers)+len(c.After.Markers))
}

// SetChange is the records of one name and type, before and after. Either side may be empty.
type SetChange struct {
	Type          string
	Before, After []Record
}

// Changed reports whether there is anything to write.
func (s SetChange) Changed() bool { return len(s.steps()) > 0 }

// Sets returns the change for providers that hold whole sets: TXT, A and AAAA, changed or not.
func (c Change) Sets() []SetChange {
	return []SetChange{
		{TXT, c.Before.Markers, c.After.Markers},
		{A, OfType(c.Before.Addresses, A), OfType(c.After.Addresses, A)},
		{AAAA, OfType(c.Before.Addresses, AAAA), OfType(c.After.Addresses, AAAA)},
	}
}

// Step creates, edits or deletes one record. From is nil for a creation, and To for a deletion.
type Step struct{ From, To *Record }

// Steps returns the change for providers that hold single records. The marker is made first and
// deleted last, and addresses are edited in place or added before any is deleted. So wherever it
// is cut short, no address is without its marker, and a name that is to have addresses has some.
func (c Change) Steps() []Step {
	var writes, deletions []Step
	for _, set := range c.Sets() {
		steps := set.steps()
		first := slices.IndexFunc(steps, func(s Step) bool { return s.To == nil })
		if first < 0 {
			first = len(steps)
		}
		writes, deletions = append(writes, steps[:first]...), slices.Concat(steps[first:], deletions)
	}
	return append(writes, deletions...)
}

// steps has the deletions at its end.
func (s SetChange) steps() (steps []Step) {
	// A provider may hold one value twice, so each record is paired with one on the other side.
	missing := make(map[string][]*Record, len(s.After))
	for i := range s.After {
		missing[s.After[i].Value] = append(missing[s.After[i].Value], &s.After[i])
	}
	var spare []*Record
	for i := range s.Before {
		from := &s.Before[i]
		same := missing[from.Value]
		if len(same) == 0 {
			spare = append(spare, from)
			continue
		}
		if missing[from.Value] = same[1:]; same[0].TTL != from.TTL && !from.Proxied {
			steps = append(steps, Step{from, same[0]})
		}
	}
	for i := range s.After {
		if to := &s.After[i]; slices.Contains(missing[to.Value], to) {
			step := Step{To: to}
			if len(spare) > 0 {
				step.From, spare = spare[0], spare[1:]
			}
			steps = append(steps, step)
		}
	}
	for _, from := range spare {
		steps = append(steps, Step{From: from})
	}
	return steps
}
