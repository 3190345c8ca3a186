package inventory_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"keelson.dev/keelson/services/ipam/internal/cloud"
	"keelson.dev/keelson/services/ipam/internal/inventory"
)

// script answers listings in turn, each after a second, and repeats the last. Nil stands for a failure.
type script struct {
	cloud.Provider
	answers [][]cloud.Address
	calls   int
}

func (s *script) List(context.Context, bool) ([]cloud.Address, error) {
	answer := s.answers[min(s.calls, len(s.answers)-1)]
	s.calls++
	if time.Sleep(time.Second); answer == nil {
		return nil, errors.New("down")
	}
	return answer, nil
}

var (
	first  = cloud.Address{IP: "192.0.2.1", Machine: "m://1"}
	second = cloud.Address{IP: "192.0.2.2", Machine: "m://2"}
)

func TestThoseWhoWaitTogetherShareOneListingOrOneFailure(t *testing.T) {
	for _, answer := range [][]cloud.Address{{first}, nil} {
		synctest.Test(t, func(t *testing.T) {
			s := &script{answers: [][]cloud.Address{answer}}
			inv, since := inventory.New(s, cloud.Rules{}, time.Minute), time.Now()
			var wg sync.WaitGroup
			for range 100 {
				wg.Go(func() {
					if err := inv.Ensure(t.Context(), since, false); (err != nil) != (answer == nil) {
						t.Errorf("the answer %v gave %v", answer, err)
					}
				})
			}
			if wg.Wait(); s.calls != 1 {
				t.Errorf("the answer %v took %d listings", answer, s.calls)
			}
		})
	}
}

func TestAListingDoesNotUndoWhatHappenedWhileItWasUnderWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inv := inventory.New(&script{answers: [][]cloud.Address{{first, second}}}, cloud.Rules{}, time.Minute)
		moved, made := cloud.Address{IP: first.IP, Machine: "m://3"}, cloud.Address{IP: "192.0.2.3"}
		time.AfterFunc(time.Millisecond, func() {
			inv.Wrote(moved)
			inv.Wrote(made)
			inv.Released(second.IP)
		})
		err := inv.Ensure(t.Context(), time.Now(), false)
		if got := inv.Select(func(cloud.Address) bool { return true }); err != nil || len(got) != 2 || !slices.Contains(got, moved) || !slices.Contains(got, made) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestAnAddressThatSlipsBetweenPagesIsNotTakenForGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inv := inventory.New(&script{answers: [][]cloud.Address{{first, second}, {first}, {second}}}, cloud.Rules{PageSize: 1}, time.Minute)
		err := errors.Join(inv.Ensure(t.Context(), time.Now(), false), inv.Ensure(t.Context(), time.Now(), false))
		if _, there := inv.Find(second.IP); err != nil || !there {
			t.Errorf("the address is missing: %v", err)
		}
	})
}

func TestAMachineIsReservedForOneAddressAtATime(t *testing.T) {
	inv := inventory.New(nil, cloud.Rules{Exclusive: true}, time.Minute)
	inv.Wrote(first)
	got := []bool{inv.Reserve(first.Machine, "a"), inv.Reserve("m://9", "a"), inv.Reserve("m://9", "b")}
	inv.Unreserve(func(ip string) bool { return ip == "a" })
	if got = append(got, inv.Reserve("m://9", "b")); !slices.Equal(got, []bool{false, true, false, true}) {
		t.Errorf("got %v", got)
	}
}
