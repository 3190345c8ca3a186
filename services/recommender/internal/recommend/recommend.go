// Package recommend reconciles ResourceRecommends.
package recommend

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/libs/sizing"
	"keelson.dev/keelson/libs/sizing/policy"
	"keelson.dev/keelson/services/recommender/internal/advice"
	"keelson.dev/keelson/services/recommender/internal/history"
	"keelson.dev/keelson/services/recommender/internal/prom"
	"keelson.dev/keelson/services/recommender/internal/workload"
)

type run = reconcile.Run[*v1alpha1.ResourceRecommend]

// readingTime is how long one run reads Prometheus before it stores what it has.
const readingTime = 45 * time.Second

type reconciler struct {
	*inputs
	prometheus *prom.Client
}

// Register declares the controller and its inputs. Prometheus may be nil.
func Register(rt *reconcile.Runtime, prometheus *prom.Client) {
	r := &reconciler{watch(rt), prometheus}
	reconcile.Register(rt, reconcile.Controller[*v1alpha1.ResourceRecommend]{
		Reconcile: r.reconcile,
		Cleanup:   func(ctx context.Context, run *run) error { return history.Remove(ctx, rt.Conn, run.Key(), run.Claim) },
		Timeout:   2 * readingTime,
	})
}

func (r *reconciler) reconcile(ctx context.Context, run *run) error {
	if run.Object.Foreign() {
		return leaveAlone(run)
	}
	p, err := policy.Parse(run.Object.GetSpec())
	if err != nil {
		return r.keepRecording(ctx, run, invalid(run, err, reconcile.Stalled))
	}
	target := run.Object.GetSpec().GetTargetRef()
	ref := workload.NewRef(target.GetApiVersion(), target.GetKind(), target.GetName())
	stored, err := r.load(ctx, run, ref)
	if err != nil {
		return err
	}
	run.DependOn(workload.Topic(run.Key().Tenant(), ref))
	subject, err := advice.NewSubject(r.workloads.Get(run.Key().Tenant(), ref), p)
	if err != nil {
		return r.keepRecording(ctx, run, invalid(run, err, reconcile.Waiting))
	}

	// Prometheus comes first, as a kill without a limit goes by the peak that is known when it is first seen.
	read := r.readPrometheus(ctx, run, subject, &stored.Record)
	status := run.Object.GetStatus()
	status.Pods = 0
	for _, pod := range subject.Pods {
		subject.Absorb(&stored.Record, pod, r.inbox.Get(run.Key().Tenant(), pod.Name))
		if pod.Live {
			status.Pods++
		}
	}
	now := time.Now()
	resources, gaps := subject.Advise(&stored.Record, read.whole, now)

	if err := stored.Save(ctx, r.rt.Conn, run.Claim); err != nil {
		return err
	}
	if resources == nil {
		resources = subject.StillAdvised(status.GetRecommendResources())
	}
	if !proto.Equal(resources, status.GetRecommendResources()) {
		status.RecommendResources, status.LastRecommendationTime = resources, timestamppb.New(now.Truncate(time.Second))
	}
	run.After(sizing.Step * time.Second)
	return r.conclude(run, subject, &stored.Cursor, read, gaps)
}

// keepRecording adds to the history of the last good target while the spec is at fault, as the
// stream would drop its peaks and kills within hours. It returns the outcome unless it fails.
func (r *reconciler) keepRecording(ctx context.Context, run *run, outcome error) error {
	stored, err := history.Load(ctx, r.rt.Conn, run.Key())
	if err != nil && !errors.Is(err, history.ErrDamaged) {
		return err
	}
	kind, name, ok := strings.Cut(stored.Target, " ")
	if !ok {
		return outcome
	}
	tenant, ref := run.Key().Tenant(), workload.Ref{Kind: kind, Name: name}
	run.DependOn(workload.Topic(tenant, ref))
	everything := policy.Policy{Containers: map[string][]policy.Rule{policy.Wildcard: {}}}
	if subject, absent := advice.NewSubject(r.workloads.Get(tenant, ref), everything); absent == nil {
		for _, pod := range subject.Pods {
			subject.Absorb(&stored.Record, pod, r.inbox.Get(tenant, pod.Name))
		}
		subject.Expire(&stored.Record, time.Now())
	}
	return cmp.Or(stored.Save(ctx, r.rt.Conn, run.Claim), outcome)
}

// load starts afresh if the object has been pointed at another workload.
func (r *reconciler) load(ctx context.Context, run *run, ref workload.Ref) (*history.Stored, error) {
	stored, err := history.Load(ctx, r.rt.Conn, run.Key())
	if errors.Is(err, history.ErrDamaged) {
		run.Log().Error("starting the history again", zap.Error(err))
	} else if err != nil {
		return nil, err
	}
	if stored.Target != ref.String() {
		if stored.Target != "" {
			run.Object.Status.RecommendResources, run.Object.Status.LastRecommendationTime = nil, nil
		}
		stored.Record = history.Record{Target: ref.String()}
	}
	if generation := run.Object.GetMetadata().GetGeneration(); stored.Generation != generation {
		stored.Generation = generation
		return stored, r.catchUp(ctx)
	}
	return stored, nil
}

// reading is how far a run got with Prometheus.
type reading struct {
	// whole says that no past usage is still to come.
	asked, whole bool
	err          error
}

func (r *reconciler) readPrometheus(ctx context.Context, run *run, s *advice.Subject, rec *history.Record) reading {
	if !r.prometheus.Serves(run.Key().Cluster) {
		return reading{whole: true}
	}
	target := prom.Target{Tenant: run.Key(), Owners: s.Owners, Batch: s.Batch()}
	for _, pod := range s.Pods {
		target.Pods = append(target.Pods, pod.Name)
	}
	for _, c := range s.Advised {
		target.Containers = append(target.Containers, c.Name)
	}
	add := func(pod, container string, resource sizing.Resource, unix int64, amount float64) {
		for _, series := range s.SeriesOf(rec, pod, container) {
			series.Add(resource, unix, amount)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, readingTime)
	defer cancel()
	err := r.prometheus.Read(ctx, &rec.Cursor, target, time.Now(), add)
	return reading{asked: true, whole: rec.Cursor.Loaded, err: err}
}
