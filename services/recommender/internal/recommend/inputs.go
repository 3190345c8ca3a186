package recommend

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/libs/usage"
	"keelson.dev/keelson/services/recommender/internal/inbox"
	"keelson.dev/keelson/services/recommender/internal/workload"
)

var (
	samplesRead    = promauto.NewCounter(prometheus.CounterOpts{Name: "keelson_recommender_samples_total", Help: "Samples read from the usage stream."})
	reportsRefused = promauto.NewCounter(prometheus.CounterOpts{Name: "keelson_recommender_refused_reports_total", Help: "Usage reports that could not be read."})
)

// inputs mirrors the facts and the usage of all tenants.
type inputs struct {
	rt        *reconcile.Runtime
	workloads *workload.Index
	inbox     inbox.Inbox
	feeds     []*bus.Feed

	mu sync.Mutex
	// refused has each tenant's last report that could not be read.
	refused map[string]refusal
}

type refusal struct {
	at  time.Time
	why string
}

func watch(rt *reconcile.Runtime) *inputs {
	in := &inputs{rt: rt, workloads: workload.NewIndex(rt.Changed), refused: map[string]refusal{}}
	in.feeds = []*bus.Feed{
		rt.Feed(bus.FeedConfig{Source: bus.Source{Stream: bus.Facts, Filter: string(bus.FactSpace) + ".>"}, Handle: in.workloads.Handle}),
		rt.Feed(bus.FeedConfig{Source: bus.Source{Stream: bus.Usage, Filter: ">", History: true}, Handle: in.reported}),
	}
	rt.Go(in.forget)
	return in
}

// catchUp waits for all that was published before now, such as the pods that came with an object.
func (in *inputs) catchUp(ctx context.Context) (err error) {
	for _, feed := range in.feeds {
		err = errors.Join(err, feed.CatchUp(ctx))
	}
	return err
}

func (in *inputs) reported(e bus.Entry) {
	if e.Gone() {
		return
	}
	key, samples, err := usage.Parse(e)
	tenant := key.Tenant()
	if err != nil {
		reportsRefused.Inc()
		in.rt.Log.Warn("refusing a usage report", zap.String("subject", e.Subject), zap.Error(err))
		in.mu.Lock()
		in.refused[tenant] = refusal{e.Time, err.Error()}
		in.mu.Unlock()
		in.rt.Changed(refusalTopic(tenant))
		return
	}
	samplesRead.Add(float64(len(samples)))
	// Objects are told after the whole report, so that none advises from a part of it and then again.
	type mention struct {
		pod   string
		owner usage.Owner
	}
	news := map[mention]bool{}
	for _, s := range samples {
		m := mention{s.Pod, s.Owner}
		news[m] = in.inbox.Add(tenant, s, e.Time) || news[m]
	}
	for m, isNews := range news {
		in.workloads.Mention(tenant, m.pod, workload.NewRef(m.owner.APIVersion, m.owner.Kind, m.owner.Name), isNews)
	}
}

func refusalTopic(tenant string) string { return "refused " + tenant }

// refusal returns why the tenant's last bad report was refused, or nothing.
func (in *inputs) refusal(r reconcile.Reader) string {
	r.DependOn(refusalTopic(r.Key().Tenant()))
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.refused[r.Key().Tenant()].why
}

// forget keeps pace with the stream, which drops its messages by age.
func (in *inputs) forget(ctx context.Context) error {
	for bus.Sleep(ctx, 10*time.Minute) {
		before := time.Now().Add(-bus.UsageLife)
		in.inbox.Forget(before)
		in.workloads.Forget(before)
		in.mu.Lock()
		for tenant, r := range in.refused {
			if r.at.Before(before) {
				delete(in.refused, tenant)
			}
		}
		in.mu.Unlock()
	}
	return nil
}
