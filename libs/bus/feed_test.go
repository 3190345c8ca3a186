package bus_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
)

// mirror is what a feed on the Meta bucket has handed over.
type mirror struct {
	mu      sync.Mutex
	values  map[string]string
	current bool
	// sizes has how many keys there were each time that the feed became current.
	sizes []int
}

func follow(t *testing.T, conn *bus.Conn, cfg bus.FeedConfig) *mirror {
	m, extra := &mirror{values: map[string]string{}}, cfg.Handle
	cfg.Source = bus.Source{Stream: bus.Meta, Filter: bus.MetaPrefix + ">"}
	cfg.Handle = func(e bus.Entry) {
		if extra != nil {
			extra(e)
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		key := strings.TrimPrefix(e.Subject, bus.MetaPrefix)
		if delete(m.values, key); !e.Gone() {
			m.values[key] = string(e.Data)
		}
	}
	cfg.Current = func(current bool) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.current = current; current {
			m.sizes = append(m.sizes, len(m.values))
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := conn.NewFeed(cfg).Run(ctx); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() { cancel(); running.Wait() })
	return m
}

func (m *mirror) await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	bustest.Eventually(t, what, func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		return holds()
	})
}

func (m *mirror) awaitValues(t *testing.T, want map[string]string) {
	t.Helper()
	m.await(t, fmt.Sprint(want), func() bool { return m.current && maps.Equal(m.values, want) })
}

func fill(ctx context.Context, conn *bus.Conn, keys int, value []byte) error {
	var g errgroup.Group
	g.SetLimit(64)
	for i := range keys {
		g.Go(func() error {
			_, err := conn.Append(ctx, bus.NewMsg(bus.MetaPrefix+strconv.Itoa(i), value))
			return err
		})
	}
	return g.Wait()
}

func TestAReplayIsCompleteWhileKeysAreOverwritten(t *testing.T) {
	bustest.OnOneAndThree(t, func(t *testing.T, servers *bustest.NATS) {
		const keys = 1500
		writer, reader := servers.Connect(), servers.Connect()
		ctx, stop := context.WithCancel(bustest.Context(t))
		must(t, fill(ctx, writer, keys, nil))
		var writing sync.WaitGroup
		defer writing.Wait()
		defer stop()
		writing.Go(func() {
			for fill(ctx, writer, keys, nil) == nil {
				continue
			}
		})
		for i := range 5 {
			t.Run(strconv.Itoa(i), func(t *testing.T) {
				m := follow(t, reader, bus.FeedConfig{})
				var size int
				m.await(t, "the replay", func() bool {
					if m.current {
						size = m.sizes[0]
					}
					return m.current
				})
				if size != keys {
					t.Errorf("the feed called itself current with %d of %d keys", size, keys)
				}
			})
		}
	})
}

func TestAFeedNoticesAPurgeAndARecreatedStream(t *testing.T) {
	bustest.OnOneAndThree(t, func(t *testing.T, servers *bustest.NATS) {
		conn, ctx := servers.Connect(), bustest.Context(t)
		m := follow(t, conn, bus.FeedConfig{Poll: 50 * time.Millisecond, Relist: 50 * time.Millisecond})
		seq := put(t, conn, bus.MetaPrefix+"purged", "1")
		put(t, conn, bus.MetaPrefix+"old", "1")
		m.awaitValues(t, map[string]string{"purged": "1", "old": "1"})
		must(t, conn.Purge(ctx, bus.Meta, bus.MetaPrefix+"purged", seq))
		m.awaitValues(t, map[string]string{"old": "1"})

		// The feed makes the stream again, whose sequences start below where it was.
		must(t, conn.JS.DeleteStream(ctx, string(bus.Meta)))
		put(t, conn, bus.MetaPrefix+"new", "2")
		m.awaitValues(t, map[string]string{"new": "2"})
	})
}

func TestAFeedNoticesARewindThatHasBeenOvertaken(t *testing.T) {
	bustest.OnOneAndThree(t, func(t *testing.T, servers *bustest.NATS) {
		conn, snapshot := servers.Connect(), t.TempDir()
		put(t, conn, bus.MetaPrefix+"a", "restored")
		servers.StopAll()
		for i, dir := range servers.Dirs() {
			must(t, os.CopyFS(fmt.Sprint(snapshot, "/", i), os.DirFS(dir)))
		}
		servers.StartAll()
		// The feed is held up from its last message until the stream is past that sequence again.
		held, overtaken := make(chan struct{}), make(chan struct{})
		release := sync.OnceFunc(func() { close(overtaken) })
		defer release()
		m := follow(t, servers.Connect(), bus.FeedConfig{Handle: func(e bus.Entry) {
			if e.Subject == bus.MetaPrefix+"b" && !e.Gone() {
				close(held)
				<-overtaken
			}
		}})
		put(t, conn, bus.MetaPrefix+"a", "lost")
		put(t, conn, bus.MetaPrefix+"b", "lost")
		<-held
		servers.StopAll()
		for i, dir := range servers.Dirs() {
			must(t, os.RemoveAll(dir))
			must(t, os.CopyFS(dir, os.DirFS(fmt.Sprint(snapshot, "/", i))))
		}
		servers.StartAll()
		for _, key := range []string{"c", "d", "e"} {
			put(t, conn, bus.MetaPrefix+key, "new")
		}
		release()
		m.awaitValues(t, map[string]string{"a": "restored", "c": "new", "d": "new", "e": "new"})
	})
}

func TestFeedsSurviveTheLossOfALeader(t *testing.T) {
	t.Parallel()
	servers := bustest.Start(t, 3)
	conn := servers.Connect()
	// Enough of them that some consumers lie on the server that goes.
	var mirrors []*mirror
	for range 12 {
		mirrors = append(mirrors, follow(t, servers.Connect(), bus.FeedConfig{}))
	}
	put(t, conn, bus.MetaPrefix+"key", "before")
	for _, m := range mirrors {
		m.awaitValues(t, map[string]string{"key": "before"})
	}
	servers.StopServer(servers.Leader(bus.Meta))
	put(t, conn, bus.MetaPrefix+"key", "after")
	for _, m := range mirrors {
		m.awaitValues(t, map[string]string{"key": "after"})
	}
}

func TestAFeedIsNotCurrentWhileNATSIsAway(t *testing.T) {
	t.Parallel()
	servers := bustest.Start(t, 1)
	m := follow(t, servers.Connect(), bus.FeedConfig{})
	m.awaitValues(t, map[string]string{})
	servers.StopAll()
	m.await(t, "the feed to say so", func() bool { return !m.current })
}

// More is written than the server would keep pending for one client.
func TestASlowReaderLosesNothing(t *testing.T) {
	bustest.OnOneAndThree(t, func(t *testing.T, servers *bustest.NATS) {
		const keys = 70
		written := make(chan struct{})
		conn := servers.Connect()
		m := follow(t, conn, bus.FeedConfig{Handle: func(bus.Entry) { <-written }})
		m.awaitValues(t, map[string]string{})
		for i := range keys {
			if _, err := conn.Append(bustest.Context(t), bus.NewMsg(bus.MetaPrefix+strconv.Itoa(i), make([]byte, 1<<20))); err != nil {
				t.Error(err)
			}
		}
		close(written)
		m.await(t, "every key", func() bool { return len(m.values) == keys })
	})
}

// The keys are large, so that flow control has kept the purged one back, and the writer leaves the
// server no idle moment in which to say that there is nothing more.
func TestAReplayEndsWhenAKeyVanishesFromABusyStream(t *testing.T) {
	t.Parallel()
	conn := bustest.Start(t, 1).Connect()
	ctx, stop := context.WithCancel(bustest.Context(t))
	must(t, fill(ctx, conn, 20, make([]byte, 1<<20)))
	seq := put(t, conn, bus.MetaPrefix+"vanishing", "")
	var writing sync.WaitGroup
	defer writing.Wait()
	defer stop()
	writing.Go(func() {
		for bus.Sleep(ctx, 20*time.Millisecond) {
			_, _ = conn.Append(ctx, bus.NewMsg(bus.MetaPrefix+"busy", nil))
		}
	})
	purge := sync.OnceValue(func() error { return conn.Purge(ctx, bus.Meta, bus.MetaPrefix+"vanishing", seq) })
	m := follow(t, conn, bus.FeedConfig{Handle: func(bus.Entry) { _ = purge() }})
	m.await(t, "the replay to end", func() bool { return m.current && ctx.Err() == nil })
	must(t, purge())
}
