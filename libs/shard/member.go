package shard

import (
	"cmp"
	"context"
	"encoding/json"
	"hash/crc32"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nuid"
	"go.uber.org/zap"

	"keelson.dev/keelson/libs/bus"
)

// The protocol's times. A dead replica is replaced within Timeout and one heartbeat.
const (
	beatEvery = 400 * time.Millisecond
	lease     = 1600 * time.Millisecond
	Timeout   = 2 * time.Second
	// A replica gets new shards only while its heartbeat is this recent.
	takerWithin = time.Second
	beatLife    = 10 * time.Second
	// Work on a shard that is given away may go on for this long before it is cancelled.
	rebalanceGrace = time.Second
	leavingGrace   = 100 * time.Millisecond
)

// Prefix starts the subjects of all groups: GROUP.table and GROUP.beat.REPLICA.
const Prefix = bus.LivePrefix + "group."

// Config describes one replica of a group.
type Config struct {
	Group string
	// Replica is unique among the running members. One that restarts under the same name has its
	// shards back at once.
	Replica string
	// Shards is the same for all members.
	Shards int
	// Gained, if set, is told which shards have become this replica's to work on.
	Gained func(shards []int)
	Log    *zap.Logger
}

// Table says who owns each shard.
type Table struct {
	Owners []string `json:"owners"`
	Epochs []uint64 `json:"epochs"`
}

// beat is a heartbeat. Run and Sent mean something only to its sender.
type beat struct {
	Run     string        `json:"run"`
	Sent    time.Duration `json:"sent"`
	Leaving bool          `json:"leaving,omitempty"`
}

type rival struct {
	// seen is when its heartbeat last changed, or when we began to watch. age is how old the
	// heartbeat was then.
	seen    time.Time
	age     time.Duration
	leaving bool
}

// Member is one replica's part in a group.
type Member struct {
	Config
	conn    *bus.Conn
	feed    *bus.Feed
	run     string
	started time.Time
	poke    chan struct{}

	mu       sync.Mutex
	table    Table
	revision uint64
	rivals   map[string]rival
	current  bool
	// echoed is when the last heartbeat that has been read back was sent.
	echoed time.Time
	// confirmed says that the table has been written since the last lapse; lapses counts them.
	confirmed bool
	lapses    int
	// floor is an epoch that this replica has met, and must exceed.
	floor   uint64
	leaving bool
	tenures []*tenure
}

// New returns a member that joins its group when it is Run.
func New(conn *bus.Conn, cfg Config) *Member {
	cfg.Log = cmp.Or(cfg.Log, zap.NewNop())
	m := &Member{
		Config: cfg, conn: conn, run: nuid.Next(), started: time.Now(), poke: make(chan struct{}, 1),
		table:  Table{Owners: make([]string, cfg.Shards), Epochs: make([]uint64, cfg.Shards)},
		rivals: map[string]rival{}, tenures: make([]*tenure, cfg.Shards),
	}
	m.feed = conn.NewFeed(bus.FeedConfig{
		Source:  bus.Source{Stream: bus.Live, Filter: m.subject(">")},
		Handle:  m.observe,
		Current: m.setCurrent,
		Relist:  time.Minute,
	})
	return m
}

// Of returns the shard of a key.
func (m *Member) Of(key string) int { return int(crc32.ChecksumIEEE([]byte(key))) % m.Shards }

func (m *Member) subject(rest string) string { return Prefix + m.Group + "." + rest }

// Run takes part until the context ends, and then hands its shards over.
func (m *Member) Run(ctx context.Context) error {
	// The feed outlives the context, since handing over needs it.
	inner, stop := context.WithCancel(context.WithoutCancel(ctx))
	var wg sync.WaitGroup
	var err error
	wg.Go(func() {
		err = m.feed.Run(inner)
		stop()
	})
	wg.Go(func() {
		for bus.Sleep(inner, beatEvery) {
			m.beat()
		}
	})
	leave := context.AfterFunc(ctx, func() {
		m.mu.Lock()
		m.leaving = true
		m.mu.Unlock()
		m.beat()
		m.nudge()
		time.AfterFunc(time.Second, stop)
	})
	m.steer(inner)
	leave()
	stop()
	wg.Wait()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lapse()
	return err
}

// beat needs no acknowledgement: what counts is reading it back.
func (m *Member) beat() {
	m.mu.Lock()
	b, current := beat{Run: m.run, Sent: time.Since(m.started), Leaving: m.leaving}, m.current
	m.mu.Unlock()
	if data, err := json.Marshal(b); err == nil && current {
		_ = m.conn.NC.PublishMsg(bus.Expire(bus.NewMsg(m.subject("beat."+m.Replica), data), beatLife))
	}
}

func (m *Member) setCurrent(current bool) {
	m.mu.Lock()
	if m.current = current; !current {
		m.lapse()
	}
	m.mu.Unlock()
	m.beat()
}

func (m *Member) observe(e bus.Entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.nudge()
	replica, isBeat := strings.CutPrefix(e.Subject, m.subject("beat."))
	if !isBeat {
		m.observeTable(e)
		return
	}
	var b beat
	switch err := json.Unmarshal(e.Data, &b); {
	case e.Gone() && !m.ownsAny(replica):
		delete(m.rivals, replica)
	case err != nil:
	case replica != m.Replica:
		m.rivals[replica] = rival{seen: time.Now(), age: e.Age, leaving: b.Leaving}
	case b.Run == m.run:
		if !m.leased() {
			m.lapse()
			// An outage may have silenced the others too, so their time starts again.
			for name, r := range m.rivals {
				m.rivals[name] = rival{seen: time.Now(), age: r.age + time.Since(r.seen), leaving: r.leaving}
			}
		}
		m.echoed = m.started.Add(b.Sent)
	}
}

func (m *Member) observeTable(e bus.Entry) {
	m.revision = e.Seq
	var t Table
	if err := json.Unmarshal(e.Data, &t); err != nil || len(t.Owners) != m.Shards || len(t.Epochs) != m.Shards {
		// The table is lost. The one in memory is written again, with the owners that it has.
		m.lapse()
		return
	}
	m.adopt(t)
}

// adopt takes in a table, and ends at once the tenures that it does not have.
func (m *Member) adopt(t Table) {
	m.table = t
	for i, ten := range m.tenures {
		if ten != nil && (t.Owners[i] != m.Replica || t.Epochs[i] != ten.epoch) {
			m.end(i)
		}
	}
}

func (m *Member) leased() bool { return m.current && time.Since(m.echoed) < lease }

func (m *Member) lapse() {
	m.confirmed, m.echoed = false, time.Time{}
	m.lapses++
	for i := range m.tenures {
		m.end(i)
	}
}

func (m *Member) nudge() {
	select {
	case m.poke <- struct{}{}:
	default:
	}
}
