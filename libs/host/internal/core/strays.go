package core

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
)

// strays is the messages on malformed subjects that have been seen.
type strays struct {
	mu       sync.Mutex
	messages map[bus.Position]bus.Entry
	news     chan struct{}
}

// reportStrays gives each message on a malformed subject a StrayIntent, and removes both after the
// retention.
func (c *core) reportStrays(ctx context.Context) error {
	var feeding sync.WaitGroup
	defer feeding.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &strays{messages: map[bus.Position]bus.Entry{}, news: make(chan struct{}, 1)}
	feed := c.rt.Conn.NewFeed(bus.FeedConfig{Source: bus.Source{Stream: bus.Intents, Filter: ">", History: true, HeadersOnly: true}, Handle: s.note})
	feeding.Go(func() { _ = feed.Run(ctx) })
	reported := map[bus.Position]bool{}
	for sweep := time.After(c.rt.Retention / 4); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-s.news:
		case <-sweep:
			sweep = time.After(c.rt.Retention / 4)
			if err := c.forgetStrays(ctx); err != nil {
				return err
			}
		}
		for _, e := range s.all() {
			at := bus.PositionOf(e)
			if !reported[at] {
				if err := c.report(ctx, e); err != nil {
					return err
				}
				reported[at] = true
			}
			// What was sent as a Secret may be one, in the clear, so it is not kept at all.
			if time.Since(e.Time) > c.rt.Retention || strings.HasPrefix(strings.ToLower(e.Subject), string(bus.IntentSpace)+".secret") {
				// By position, since the subject may have wildcards in it.
				if err := c.rt.Conn.RemoveAt(ctx, bus.Intents, at); err != nil {
					return err
				}
				s.forget(at)
				delete(reported, at)
			}
		}
	}
}

func (s *strays) note(e bus.Entry) {
	if _, err := bus.ParseIntent(e); err == nil || e.Gone() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.messages[bus.PositionOf(e)] = e
	select {
	case s.news <- struct{}{}:
	default:
	}
}

func (s *strays) all() (all []bus.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.messages {
		all = append(all, e)
	}
	return all
}

func (s *strays) forget(at bus.Position) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.messages, at)
}

var strayKind = api.KindFor[*v1alpha1.StrayIntent]

func (c *core) report(ctx context.Context, e bus.Entry) error {
	digest := sha256.Sum256([]byte(e.Subject))
	key := api.Key{Kind: strayKind().Token, Cluster: api.DefaultCluster, Namespace: api.DefaultNamespace, Name: fmt.Sprintf("%x", digest[:6])}
	last, err := c.rt.Conn.Last(ctx, bus.State, bus.StateSpace.Subject(key))
	if err != nil {
		return err
	}
	if old, err := bus.ParseRecordHead(last); err == nil && old.Intent.Covers(bus.PositionOf(e)) {
		return nil
	}
	_, cause := bus.ParseIntent(e)
	at := timestamppb.New(e.Time.Truncate(time.Second))
	stray := &v1alpha1.StrayIntent{
		Metadata: &v1alpha1.ObjectMeta{Name: key.Name, Namespace: key.Namespace, CreationTimestamp: at},
		Status: &v1alpha1.StrayIntentStatus{Subject: strings.ToValidUTF8(e.Subject, "?"), Conditions: []*v1alpha1.Condition{{
			Type: api.Ready, Status: api.False, Reason: "MalformedSubject", Message: strings.ToValidUTF8(cause.Error(), "?"), LastTransitionTime: at,
		}}},
	}
	api.Stamp(stray)
	msg, err := (&bus.Record{Key: key, Object: stray, Origin: bus.Direct, Intent: bus.PositionOf(e), Writer: c.rt.Replica}).Msg()
	if err != nil {
		return err
	}
	msg.Header.Set(bus.InstallationHeader, c.rt.Installation)
	_, err = c.rt.Conn.Swap(ctx, msg, last.Seq)
	return err
}

func (c *core) forgetStrays(ctx context.Context) error {
	var errs error
	for stream, space := range map[bus.Stream]bus.Space{bus.State: bus.StateSpace, bus.Status: bus.StatusSpace} {
		src := bus.Source{Stream: stream, Filter: space.Filter(api.Key{Kind: strayKind().Token}), HeadersOnly: true}
		errs = errors.Join(errs, c.rt.Conn.Scan(ctx, src, func(e bus.Entry) error {
			if e.Age < 2*c.rt.Retention {
				return nil
			}
			return c.rt.Conn.Purge(ctx, stream, e.Subject, e.Seq)
		}))
	}
	return errs
}
