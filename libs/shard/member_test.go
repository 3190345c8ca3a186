package shard_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/shard"
	"keelson.dev/keelson/tools/lab/peer"
)

const shards = 12

func join(t *testing.T, conn *bus.Conn, name string) (*shard.Member, func()) {
	m := shard.New(conn, shard.Config{Group: "g", Replica: name, Shards: shards})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := m.Run(ctx); err != nil {
			t.Error(err)
		}
	})
	leave := func() { cancel(); running.Wait() }
	t.Cleanup(leave)
	return m, leave
}

func awaitShares(t *testing.T, members ...*shard.Member) {
	t.Helper()
	bustest.Eventually(t, "even shares", func() bool {
		for _, m := range members {
			if m.Owned() != shards/len(members) {
				return false
			}
		}
		return true
	})
}

func holdAny(t *testing.T, m *shard.Member) (i int, hold *shard.Hold) {
	bustest.Eventually(t, "a hold", func() bool {
		i = (i + 1) % shards
		hold = m.Hold(i)
		return hold != nil
	})
	return i, hold
}

func awaitHold(t *testing.T, m *shard.Member, i int) (hold *shard.Hold) {
	bustest.Eventually(t, "the shard", func() bool { hold = m.Hold(i); return hold != nil })
	return hold
}

func TestShardsSpreadAsReplicasComeAndGoAndNoneHasTwoOwners(t *testing.T) {
	bustest.OnOneAndThree(t, func(t *testing.T, servers *bustest.NATS) {
		a, _ := join(t, servers.Connect(), "a")
		awaitShares(t, a)
		b, leaveB := join(t, servers.Connect(), "b")
		c, _ := join(t, servers.Connect(), "c")
		ctx, stop := context.WithCancel(t.Context())
		var checking sync.WaitGroup
		defer checking.Wait()
		defer stop()
		checking.Go(func() {
			for i := 0; bus.Sleep(ctx, 100_000); i = (i + 1) % shards {
				var holds []*shard.Hold
				for _, m := range []*shard.Member{a, b, c} {
					if hold := m.Hold(i); hold != nil {
						holds = append(holds, hold)
					}
				}
				if len(holds) > 1 && holds[0].Err() == nil {
					t.Errorf("shard %d has two owners", i)
				}
				for _, hold := range holds {
					hold.Release()
				}
			}
		})
		awaitShares(t, a, b, c)
		_, work := holdAny(t, b)
		leaveB()
		if work.Context.Err() == nil {
			t.Error("work that outlasted the hand-over was not cancelled")
		}
		awaitShares(t, a, c)
	})
}

func TestAReplicaThatIsCutOffStopsBeforeItIsReplaced(t *testing.T) {
	bustest.OnOneAndThree(t, func(t *testing.T, servers *bustest.NATS) {
		opts := servers.Options()
		proxy, err := peer.StartProxy(strings.TrimPrefix(strings.Split(opts.URL, ",")[0], "nats://"))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(proxy.Close)
		opts.URL = "nats://" + proxy.Address
		conn, err := bus.Connect(opts)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(conn.Close)
		cut, _ := join(t, conn, "cut")
		rival, _ := join(t, servers.Connect(), "rival")
		awaitShares(t, cut, rival)
		i, old := holdAny(t, cut)

		proxy.Cut()
		taken := awaitHold(t, rival, i)
		if old.Err() == nil || taken.Epoch <= old.Epoch {
			t.Errorf("epoch %d began while epoch %d had the error %v", taken.Epoch, old.Epoch, old.Err())
		}
		taken.Release()
		<-old.Context.Done()
		proxy.Mend()
		awaitShares(t, cut, rival)
	})
}

func TestEpochsKeepRisingWhenTheTableIsLost(t *testing.T) {
	bustest.OnOneAndThree(t, func(t *testing.T, servers *bustest.NATS) {
		m, _ := join(t, servers.Connect(), "a")
		before := awaitHold(t, m, 0)
		// As if a record came from a replica whose clock was an hour ahead.
		ahead := before.Epoch + 3_600_000
		before.Outranked(ahead)
		raised := awaitHold(t, m, 0)
		if before.Err() == nil || raised.Epoch <= ahead {
			t.Errorf("the epoch is %d after meeting %d", raised.Epoch, ahead)
		}
		servers.StopAll()
		<-raised.Context.Done()
		servers.StartAll()
		if after := awaitHold(t, m, 0); after.Epoch <= raised.Epoch {
			t.Errorf("the epoch went from %d to %d", raised.Epoch, after.Epoch)
		}
	})
}
