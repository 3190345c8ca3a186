package shard

import (
	"cmp"
	"slices"
)

// balance returns the owner that each shard should have: the takers get even shares, by as few
// moves as there can be. Shards of an owner for whom keeps is true stay out of it.
func balance(owners, takers []string, keeps func(owner string) bool) []string {
	target := slices.Clone(owners)
	count := map[string]int{}
	for _, taker := range takers {
		count[taker] = 0
	}
	shared := 0
	for i, owner := range owners {
		if _, takes := count[owner]; takes {
			count[owner]++
		} else if keeps(owner) {
			continue
		} else {
			target[i] = ""
		}
		shared++
	}
	// Those who have most get the larger shares.
	takers = slices.SortedFunc(slices.Values(takers), func(a, b string) int { return cmp.Or(count[b]-count[a], cmp.Compare(a, b)) })
	share := map[string]int{}
	for i, taker := range takers {
		share[taker] = (shared + len(takers) - 1 - i) / len(takers)
	}
	for i, owner := range target {
		if owner != "" && count[owner] <= share[owner] {
			continue
		}
		if j := slices.IndexFunc(takers, func(t string) bool { return count[t] < share[t] }); j >= 0 {
			count[owner]--
			count[takers[j]]++
			target[i] = takers[j]
		}
	}
	return target
}
