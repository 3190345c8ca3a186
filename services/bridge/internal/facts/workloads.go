package facts

import (
	"context"
	"errors"
	"slices"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/services/bridge/internal/gate"
	"keelson.dev/keelson/services/bridge/internal/kube"
	"keelson.dev/keelson/services/bridge/internal/work"
)

// workloadWriters is few, to leave the stream to Nodes and Pods.
const workloadWriters = 8

// Workloads carries over the owners of pods. The sync mark does not vouch for them, so that no
// failover waits for them.
type Workloads struct {
	publisher *Publisher
	caches    []*kube.Cache[*Fact]
}

// NewWorkloads declares a cache for each kind of workload.
func NewWorkloads(p *Publisher, cluster kube.Watched) *Workloads {
	w := &Workloads{publisher: p}
	for _, kind := range api.Kinds() {
		if kind.IsWorkload() {
			cache := kube.NewCache(cluster, kind, "", decode)
			w.caches = append(w.caches, cache)
			p.bus.Go(cache.Run)
		}
	}
	return w
}

// Needs returns what Run relies on.
func (w *Workloads) Needs() []*gate.Gate {
	needs := []*gate.Gate{w.publisher.stream.Current}
	for _, cache := range w.caches {
		needs = append(needs, cache.Up)
	}
	return needs
}

// Run catches up, and then publishes each change, until the context ends.
func (w *Workloads) Run(ctx context.Context) error {
	p := w.publisher
	if err := errors.Join(p.verify(ctx), p.stream.Feed.CatchUp(ctx)); err != nil {
		return err
	}
	// Backwards by name, ReplicaSets and Jobs come before their owners, so that whoever sees a
	// Deployment or CronJob can find its pods.
	caches := slices.Clone(w.caches)
	slices.Reverse(caches)
	for _, cache := range caches {
		ctx, cancel := context.WithCancel(ctx)
		l, stop := p.newLane(cache)
		defer stop()
		defer cancel()
		l.Start(ctx, workloadWriters, l.publish)
		if err := work.Each(ctx, l.backlog, workloadWriters, l.publish); err != nil {
			return err
		}
	}
	<-ctx.Done()
	return nil
}

// Start is the Unix time since which a container runs.
type Start struct {
	Container string
	At        int64
}

func (f *Fact) notePod(pod *v1alpha1.Pod) {
	if owner := pod.GetMetadata().Controller(); owner != nil {
		f.Owner.APIVersion, f.Owner.Kind, f.Owner.Name = owner.GetApiVersion(), owner.GetKind(), owner.GetName()
	}
	for _, s := range slices.Concat(pod.GetStatus().GetContainerStatuses(), pod.GetStatus().GetInitContainerStatuses()) {
		if at := s.GetState().GetRunning().GetStartedAt(); at != nil {
			f.Starts = append(f.Starts, Start{s.GetName(), at.GetSeconds()})
		}
	}
}
