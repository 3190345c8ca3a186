package bus_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/bus/embedded"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t testing.TB, conn *bus.Conn, subject, value string) uint64 {
	t.Helper()
	seq, err := conn.Append(bustest.Context(t), bus.NewMsg(subject, []byte(value)))
	must(t, err)
	return seq
}

func TestTheEmbeddedServerSyncsBeforeItAcknowledgesAndWantsCredentials(t *testing.T) {
	server, err := embedded.Start(embedded.Config{Listen: "127.0.0.1:0", Dir: t.TempDir(), User: "u", Password: "p"})
	must(t, err)
	defer server.Stop()
	if !server.JetStreamConfig().SyncAlways {
		t.Error("sync_interval is not always")
	}
	for _, opts := range []bus.Options{{URL: server.ClientURL()}, {URL: server.ClientURL(), User: "u", Password: "wrong"}} {
		if _, err := bus.Connect(opts); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("connecting with %+v gave %v", opts, err)
		}
	}
	if _, err := embedded.Start(embedded.Config{Listen: server.Addr().String(), Dir: t.TempDir()}); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("a second server on the port gave %v", err)
	}
}

func TestStore(t *testing.T) {
	bustest.OnOneAndThree(t, func(t *testing.T, servers *bustest.NATS) {
		conn := servers.Connect()
		for name, test := range map[string]func(*testing.T, *bus.Conn){
			"a read after a write is never stale":             readsAreNeverStale,
			"A, B, A ends as A":                               aRepeatedValueIsNoDuplicate,
			"only a real conflict is reported as one":         onlyRealConflicts,
			"a message above max_payload names the setting":   tooLargeNamesTheSetting,
			"a busy object cannot push out a quiet one":       quietStatusSurvives,
			"a record becomes one status event, live as well": recordsBecomeEvents,
		} {
			t.Run(name, func(t *testing.T) { test(t, conn) })
		}
	})
}

func readsAreNeverStale(t *testing.T, conn *bus.Conn) {
	ctx := bustest.Context(t)
	// Not even if somebody switches direct gets on.
	stream, err := conn.JS.Stream(ctx, string(bus.Meta))
	must(t, err)
	cfg := stream.CachedInfo().Config
	if cfg.AllowDirect {
		t.Error("the bucket allows direct gets")
	}
	cfg.AllowDirect = true
	_, err = conn.JS.UpdateStream(ctx, cfg)
	must(t, err)
	for i := range 300 {
		seq := put(t, conn, bus.MetaPrefix+"fresh", strconv.Itoa(i))
		e, err := conn.Last(ctx, bus.Meta, bus.MetaPrefix+"fresh")
		if must(t, err); e.Seq != seq {
			t.Fatalf("wrote %d and read %d", seq, e.Seq)
		}
	}
}

func aRepeatedValueIsNoDuplicate(t *testing.T, conn *bus.Conn) {
	const subject = "keelson.intent.dnsrecord.default.default.aba"
	for _, value := range []string{"A", "B", "A"} {
		put(t, conn, subject, value)
	}
	if e, err := conn.Last(bustest.Context(t), bus.Intents, subject); string(e.Data) != "A" {
		t.Errorf("the last is %q, %v", e.Data, err)
	}
}

// Rivals on one subject are what makes a cluster answer that a write is in flight.
func onlyRealConflicts(t *testing.T, conn *bus.Conn) {
	ctx := bustest.Context(t)
	var last uint64
	for round := range 50 {
		var won atomic.Uint64
		var g errgroup.Group
		for i := range 8 {
			g.Go(func() error {
				// Only the last has the right revision, and must win whatever the others do.
				seq, err := conn.Swap(ctx, bus.NewMsg(bus.LivePrefix+"contended", nil), last+uint64(7-i)*1000)
				if err == nil {
					won.Store(seq)
				}
				if (i == 7) != (err == nil) || (err != nil && !errors.Is(err, bus.ErrConflict)) {
					return fmt.Errorf("round %d, writer %d: %w", round, i, err)
				}
				return nil
			})
		}
		must(t, g.Wait())
		var winners atomic.Int32
		last = won.Load()
		for range 8 {
			g.Go(func() error {
				seq, err := conn.Swap(ctx, bus.NewMsg(bus.LivePrefix+"contended", nil), last)
				if err == nil {
					won.Store(seq)
					winners.Add(1)
				} else if !errors.Is(err, bus.ErrConflict) {
					return err
				}
				return nil
			})
		}
		if must(t, g.Wait()); winners.Load() != 1 {
			t.Fatalf("%d writers won", winners.Load())
		}
		last = won.Load()
	}
}

func tooLargeNamesTheSetting(t *testing.T, conn *bus.Conn) {
	_, err := conn.Append(bustest.Context(t), bus.NewMsg(bus.MetaPrefix+"large", make([]byte, 9<<20)))
	if err == nil || !strings.Contains(err.Error(), "max_payload") {
		t.Errorf("got %v", err)
	}
}

func store(t *testing.T, conn *bus.Conn, name string, generation int32) api.Key {
	t.Helper()
	rec := &bus.Record{Key: api.Key{Kind: "dnsrecord", Cluster: "default", Namespace: "default", Name: name}, Object: api.KindByToken("dnsrecord").New()}
	rec.Object.GetMetadata().Generation = generation
	msg, err := rec.Msg()
	must(t, err)
	_, err = conn.Append(bustest.Context(t), msg)
	must(t, err)
	return rec.Key
}

func events(t *testing.T, conn *bus.Conn, key api.Key) (generations []int32) {
	must(t, conn.Scan(bustest.Context(t), bus.Source{Stream: bus.Status, Filter: bus.StatusSpace.Subject(key), History: true}, func(e bus.Entry) error {
		rec, err := bus.ParseRecord(e)
		if err == nil {
			generations = append(generations, rec.Object.GetMetadata().GetGeneration())
		}
		return err
	}))
	return generations
}

func quietStatusSurvives(t *testing.T, conn *bus.Conn) {
	quiet := store(t, conn, "quiet", 1)
	bustest.Eventually(t, "the quiet event", func() bool { return len(events(t, conn, quiet)) == 1 })
	var busy api.Key
	for i := range int32(200) {
		busy = store(t, conn, "busy", i+1)
	}
	bustest.Eventually(t, "the last busy event", func() bool { got := events(t, conn, busy); return len(got) > 0 && got[len(got)-1] == 200 })
	if busy, quiet := events(t, conn, busy), events(t, conn, quiet); len(busy) > bus.StatusHistory || len(quiet) != 1 {
		t.Errorf("kept %d events of the busy object and %d of the quiet one", len(busy), len(quiet))
	}
}

func recordsBecomeEvents(t *testing.T, conn *bus.Conn) {
	ctx := bustest.Context(t)
	live, err := conn.NC.SubscribeSync("keelson.status.dnsrecord.default.default.once")
	must(t, err)
	must(t, conn.NC.Flush())
	// In a cluster the stream's leader has yet to hear of the subscription.
	var generation int32
	var key api.Key
	bustest.Eventually(t, "a live event", func() bool {
		generation++
		key = store(t, conn, "once", generation)
		msg, err := live.NextMsg(time.Second)
		return err == nil && strings.Contains(string(msg.Data), `"kind":"DNSRecord"`)
	})
	marker := store(t, conn, "marker", 1)
	bustest.Eventually(t, "a later event", func() bool { return len(events(t, conn, marker)) == 1 })
	if got := events(t, conn, key); len(got) != int(generation) {
		t.Errorf("%d writes gave the events %v", generation, got)
	}
	if name, err := conn.JS.StreamNameBySubject(ctx, live.Subject); name != string(bus.Status) {
		t.Errorf("clients find the stream %q, %v", name, err)
	}
}

func TestAWriteDuringAnOutageIsNotHeldBackAndTheConnectionReturns(t *testing.T) {
	bustest.OnOneAndThree(t, func(t *testing.T, servers *bustest.NATS) {
		conn := servers.Connect()
		if conn.NC.Opts.MaxReconnect >= 0 || conn.NC.Opts.PingInterval > 5*time.Second {
			t.Errorf("the connection gives up after %d attempts, and pings every %s", conn.NC.Opts.MaxReconnect, conn.NC.Opts.PingInterval)
		}
		put(t, conn, bus.MetaPrefix+"before", "kept")
		servers.StopAll()
		bustest.Eventually(t, "the disconnection", func() bool { return !conn.NC.IsConnected() })
		short, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		if _, err := conn.Append(short, bus.NewMsg(bus.MetaPrefix+"during", nil)); err == nil {
			t.Fatal("a write was acknowledged without a server")
		}
		servers.StartAll()
		put(t, conn, bus.MetaPrefix+"after", "")
		subjects, err := conn.Subjects(bustest.Context(t), bus.Meta, ">")
		if must(t, err); len(subjects) != 2 || subjects[bus.MetaPrefix+"during"] > 0 {
			t.Errorf("stored: %v", subjects)
		}
	})
}

func TestANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	conn, ctx := bustest.Start(t, 1).Connect(), bustest.Context(t)
	stream, err := conn.JS.Stream(ctx, string(bus.State))
	must(t, err)
	cfg := stream.CachedInfo().Config
	cfg.Metadata["keelson.dev/format"] = strconv.Itoa(bus.Format + 1)
	_, err = conn.JS.UpdateStream(ctx, cfg)
	must(t, err)
	_, read := conn.Last(ctx, bus.State, ">")
	_, record := bus.ParseRecordHead(bus.Entry{Subject: "keelson.status.dnsrecord.a.b.c", Header: nats.Header{bus.FormatHeader: {"2"}}})
	feed := conn.NewFeed(bus.FeedConfig{Source: bus.Source{Stream: bus.State, Filter: ">"}})
	for what, err := range map[string]error{"start": conn.Ensure(ctx), "read": read, "feed": feed.Run(ctx), "record": record} {
		if _, newer := errors.AsType[*bus.NewerFormatError](err); !newer {
			t.Errorf("%s gave %v", what, err)
		}
	}
}
