package shard

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestBalanceIsEvenAndMovesTheFewest(t *testing.T) {
	names := []string{"a", "b", "c", "d", "e", "f", "g"}
	rapid.Check(t, func(t *rapid.T) {
		owners := rapid.SliceOfN(rapid.SampledFrom(append([]string{"", "dead", "slow"}, names...)), 1, 60).Draw(t, "owners")
		takers := rapid.SliceOfNDistinct(rapid.SampledFrom(names), 1, -1, rapid.ID).Draw(t, "takers")
		keeps := func(owner string) bool { return owner == "slow" }
		target := balance(owners, takers, keeps)

		had, has, moved, shared := map[string]int{}, map[string]int{}, 0, 0
		for _, taker := range takers {
			has[taker] = 0
		}
		for i, owner := range owners {
			if keeps(owner) != keeps(target[i]) || (!keeps(owner) && !slices.Contains(takers, target[i])) {
				t.Fatalf("shard %d went from %q to %q", i, owner, target[i])
			} else if keeps(owner) {
				continue
			}
			had[owner]++
			has[target[i]]++
			if shared++; owner != target[i] {
				moved++
			}
		}
		shares := slices.Collect(maps.Values(has))
		if slices.Max(shares)-slices.Min(shares) > 1 {
			t.Fatalf("uneven: %v", has)
		}
		// At best every taker keeps a small share, and as many as there is room for keep one more.
		kept, above := 0, 0
		for _, taker := range takers {
			if kept += min(had[taker], shared/len(takers)); had[taker] > shared/len(takers) {
				above++
			}
		}
		if fewest := shared - kept - min(above, shared%len(takers)); moved != fewest {
			t.Fatalf("moved %d, and %d would do", moved, fewest)
		}
		if again := balance(target, takers, keeps); !slices.Equal(again, target) {
			t.Fatalf("a balanced table changed from %v to %v", target, again)
		}
	})
}
