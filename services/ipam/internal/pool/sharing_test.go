package pool_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/services/ipam/internal/inventory"
)

// simBoard can be down, and can show its notes as written by a clock that is off.
type simBoard struct {
	mu   sync.Mutex
	note inventory.Note
	down error
	skew time.Duration
}

func (b *simBoard) Read(context.Context) (inventory.Note, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return inventory.Note{Began: b.note.Began.Add(b.skew), Digest: b.note.Digest}, b.down
}

func (b *simBoard) Post(_ context.Context, n inventory.Note) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.note = n
	return b.down
}

// spread returns a pool at rest on each replica, in an account of 300 addresses.
func (s *sim) spread(board *simBoard) []*simPool {
	s.boards = func(string) inventory.Board { return board }
	s.restart()
	for i := range s.replicas {
		name := fmt.Sprint("pool", i)
		s.addNodes(1, name)
		s.apply(name, &spec{DesiredIps: 1, Match: &v1alpha1.Match{NodeLabel: name}}).replica = i
	}
	for range 300 - len(s.replicas) {
		s.Reserve(s.region)
	}
	s.run(10 * time.Minute)
	s.Wire().ResetCalls()
	return s.pools
}

func TestThreeIdleReplicasCostNoMoreCallsThanOne(t *testing.T) {
	onVendors(t, func(t *testing.T, s *sim) {
		s.spread(&simBoard{})
		if s.run(time.Hour); len(s.Wire().Calls()) > 150 {
			t.Errorf("they made %d calls in an hour", len(s.Wire().Calls()))
		}
	})
}

func TestEveryReplicaRepairsDriftWithinAMinuteWhateverTheBoardDoes(t *testing.T) {
	for _, board := range []*simBoard{{}, {down: errors.New("down")}, {skew: time.Hour}, {skew: -time.Hour}} {
		on(t, digitalOcean, func(_ *testing.T, s *sim) {
			pools := s.spread(board)
			for round := range 12 {
				s.run(time.Duration(round) * 17 * time.Second)
				machine := round%len(pools) + 1
				p := pools[machine-1]
				s.Attach(p.active()[machine], 0)
				s.run(time.Minute)
				p.wantOn(machine)
			}
		})
	}
}

func TestAnotherReplicaListsWhenTheOneThatDidHasGone(t *testing.T) {
	for survivor := range 3 {
		on(t, digitalOcean, func(_ *testing.T, s *sim) {
			p := s.spread(&simBoard{})[survivor]
			s.pools = []*simPool{p}
			s.Attach(p.active()[survivor+1], 0)
			s.run(time.Minute)
			p.wantOn(survivor + 1)
		})
	}
}
