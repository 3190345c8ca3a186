package reconcile

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
)

// plansAtOnce bounds the provider calls that plans can cause at one time.
const plansAtOnce = 8

func (c *controller) servePlans(ctx context.Context) error {
	if !await(ctx, c.rt.loaded) {
		return nil
	}
	requests := make(chan *nats.Msg, 256)
	sub, err := c.rt.Conn.NC.ChanQueueSubscribe(bus.PlanSpace.Filter(api.Key{Kind: c.kind.Token}), "plan", requests)
	if err != nil {
		return err
	}
	var wg sync.WaitGroup
	for range plansAtOnce {
		wg.Go(func() {
			for {
				select {
				case msg := <-requests:
					c.answerPlan(ctx, msg)
				case <-ctx.Done():
					return
				}
			}
		})
	}
	wg.Wait()
	_ = sub.Unsubscribe()
	return nil
}

func (c *controller) answerPlan(ctx context.Context, msg *nats.Msg) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	var reply bus.PlanReply
	var err error
	if reply.Changes, err = c.planFor(ctx, msg); err != nil {
		reply.Error = err.Error()
	}
	if data, err := json.Marshal(reply); err == nil {
		_ = msg.Respond(data)
	}
}

// planFor admits the intent as the runtime would, to a copy that is never stored.
func (c *controller) planFor(ctx context.Context, msg *nats.Msg) (changes []api.Change, err error) {
	in, err := bus.ParseIntent(bus.Entry{Subject: msg.Subject, Header: msg.Header, Data: msg.Data, Seq: math.MaxUint64, Time: time.Now()})
	if err != nil {
		return nil, err
	}
	if !c.rt.Ready() {
		return nil, errors.New("the service is catching up with NATS; try again in a moment")
	}
	if err := c.records.feed.CatchUp(ctx); err != nil {
		return nil, err
	}
	stored := c.records.get(in.Key)
	p := parsePending(in, c.rt.Conn.NC.MaxPayload())
	if why := admit(in.Key, stored, nil).whyNotOwner(p); why != "" {
		return nil, errors.New(why)
	}
	s := &session{controller: c, stored: stored, draft: admit(in.Key, stored, []*pending{p})}
	if no := s.draft.conditions.get(api.Accepted); no != nil {
		return nil, errors.New(no.GetMessage())
	}
	if !s.draft.InForce() {
		return nil, nil
	}
	defer c.contain(s, &err)
	return c.plan(ctx, s)
}
