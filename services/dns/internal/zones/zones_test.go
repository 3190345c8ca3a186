package zones_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/services/dns/internal/provider"
	"keelson.dev/keelson/services/dns/internal/zones"
)

const round, latency = time.Minute, 50 * time.Millisecond

// slow is a provider and all its zones. It logs its calls, and refuses changes to the name "bad".
type slow struct {
	mu      sync.Mutex
	log     []string
	listing provider.Listing
	failure error
}

func (s *slow) call(ctx context.Context, what string) error {
	select {
	case <-time.After(latency):
	case <-ctx.Done():
		return ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = append(s.log, what)
	return s.failure
}

func (s *slow) Open(context.Context, string) (provider.Zone, error) { return s, nil }
func (s *slow) Name() string                                        { return "example.com" }

func (s *slow) List(ctx context.Context) (provider.Listing, error) {
	return s.listing, s.call(ctx, "list")
}

func (s *slow) Read(ctx context.Context, _ string) (provider.Entry, error) {
	return provider.Entry{}, s.call(ctx, "read")
}

func (s *slow) Apply(ctx context.Context, changes []provider.Change) error {
	err := s.call(ctx, fmt.Sprint("apply ", len(changes)))
	if slices.ContainsFunc(changes, func(c provider.Change) bool { return c.Name == "bad" }) {
		return errors.New("refused")
	}
	return err
}

func (s *slow) expect(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(s.log, want) {
		t.Errorf("the calls were %q, want %q", s.log, want)
	}
	s.log = nil
}

func setUp(t *testing.T, pages int) (*slow, func(name string) *zones.Zone) {
	s := &slow{listing: provider.Listing{Calls: pages}}
	pool := zones.NewPool(map[string]provider.Driver{"slow": {
		Limits:  provider.Limits{Batch: 10, ListCalls: 10},
		Connect: func(context.Context, account.Account) (provider.Provider, error) { return s, nil },
	}}, round)
	return s, func(name string) *zones.Zone {
		z, err := pool.Zone(account.Account{Type: "slow"}, name)
		if err != nil {
			t.Fatal(err)
		}
		return z
	}
}

// inTurn starts each call a moment after the one before, well within the first one's latency.
func inTurn(n int, call func(i int) error) []error {
	errs := make([]error, n)
	var wg sync.WaitGroup
	for i := range n {
		time.Sleep(time.Microsecond)
		wg.Go(func() { errs[i] = call(i) })
	}
	wg.Wait()
	return errs
}

func change(name string) provider.Change {
	return provider.Change{Name: name, After: provider.Entry{Addresses: make([]provider.Record, 1)}}
}

func TestReadersShareAListingButNeverOneThatStartedBeforeThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, zone := setUp(t, 1)
		inTurn(30, func(int) error { _, err := zone("a").Read(t.Context(), "www"); return err })
		s.expect(t, "list", "list")
	})
}

func TestALargeOrTornZoneIsReadByName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, zone := setUp(t, 9)
		s.listing.Torn = true
		for range 2 {
			inTurn(1, func(int) error { _, err := zone("a").Read(t.Context(), "www"); return err })
		}
		s.expect(t, "list", "read", "read")
	})
}

func TestAZoneThatCannotBeListedToItsEndIsReadByName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, zone := setUp(t, 9)
		for _, s.failure = range []error{pause{}, nil} {
			if _, err := zone("a").Read(t.Context(), "www"); !errors.Is(err, s.failure) {
				t.Errorf("got %v", err)
			}
		}
		s.expect(t, "list", "read")
	})
}

func TestRoundsAreSpacedOutToFitTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, zone := setUp(t, 5)
		for i, want := range []time.Duration{round, round, round * 3 / 2, round * 2} {
			z := zone(fmt.Sprint(i))
			inTurn(20, func(int) error { _, err := z.Recent(t.Context(), "www"); return err })
			s.expect(t, "list")
			if got := z.NextRound() + latency; got != want {
				t.Errorf("with %d zones the next round is in %s, want %s", i+1, got, want)
			}
		}
		time.Sleep(zone("3").NextRound())
		_, _ = zone("3").Recent(t.Context(), "www")
		s.expect(t, "list")
	})
}

func TestWaitingChangesGoInBatchesThatFit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, zone := setUp(t, 1)
		if err := errors.Join(inTurn(16, func(i int) error { return zone("a").Apply(t.Context(), change(fmt.Sprint(i))) })...); err != nil {
			t.Error(err)
		}
		s.expect(t, "apply 1", "apply 10", "apply 5")
	})
}

func TestARefusedChangeDoesNotFailTheRestOfItsBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, zone := setUp(t, 1)
		names := []string{"first", "a", "bad", "b"}
		for i, err := range inTurn(len(names), func(i int) error { return zone("a").Apply(t.Context(), change(names[i])) }) {
			if (err != nil) != (names[i] == "bad") {
				t.Errorf("%s: %v", names[i], err)
			}
		}
		s.expect(t, "apply 1", "apply 3", "apply 1", "apply 1", "apply 1")
	})
}

func TestAChangeWhoseShardWasLostIsNotSent(t *testing.T) {
	for _, lostAfter := range []time.Duration{latency / 2, latency * 3 / 2} {
		synctest.Test(t, func(t *testing.T) {
			s, zone := setUp(t, 1)
			lost, cancel := context.WithTimeout(t.Context(), lostAfter)
			defer cancel()
			contexts := []context.Context{t.Context(), t.Context(), lost}
			errs := inTurn(3, func(i int) error { return zone("a").Apply(contexts[i], change(fmt.Sprint(i))) })
			if errs[0] != nil || errs[1] != nil || errs[2] == nil {
				t.Errorf("the outcomes were %v", errs)
			}
			s.expect(t, "apply 1", "apply 1")
		})
	}
}

type pause struct{}

func (pause) Error() string             { return "pause" }
func (pause) RetryAfter() time.Duration { return time.Second }

func TestAThrottledBatchIsNotSentAgainOneByOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, zone := setUp(t, 1)
		s.failure = pause{}
		for _, err := range inTurn(5, func(i int) error { return zone("a").Apply(t.Context(), change(fmt.Sprint(i))) }) {
			if !provider.Throttled(err) {
				t.Errorf("got %v", err)
			}
		}
		s.expect(t, "apply 1", "apply 4")
	})
}
