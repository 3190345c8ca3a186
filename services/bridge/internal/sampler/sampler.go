// Package sampler publishes what metrics.k8s.io says of the namespaces that have a ResourceRecommend.
package sampler

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/usage"
	"keelson.dev/keelson/services/bridge/internal/facts"
	"keelson.dev/keelson/services/bridge/internal/kube"
	"keelson.dev/keelson/services/bridge/internal/mirror"
)

const (
	every            = time.Minute
	namespacesAtOnce = 4
)

// Sampler samples one cluster.
type Sampler struct {
	Bus     mirror.Bus
	Cluster kube.Watched
	Pods    *kube.Cache[*facts.Fact]
	// Objects returns the keys of the cluster's objects, of all kinds and origins.
	Objects func() []api.Key
}

// Run samples each namespace as soon as it is wanted and then every minute, until the context ends.
func (s *Sampler) Run(ctx context.Context) error {
	wanted, due, told := api.KindFor[*v1alpha1.ResourceRecommend]().Token, map[string]time.Time{}, time.Time{}
	for ok := true; ok; ok = bus.Sleep(ctx, 2*time.Second) {
		var g errgroup.Group
		g.SetLimit(namespacesAtOnce)
		now := time.Now()
		for namespace, at := range due {
			if !now.Before(at) {
				delete(due, namespace)
			}
		}
		for _, key := range s.Objects() {
			if _, waits := due[key.Namespace]; key.Kind == wanted && !waits {
				due[key.Namespace] = now.Add(every)
				g.Go(func() error { return s.sample(ctx, key) })
			}
		}
		if err := g.Wait(); err != nil && ctx.Err() == nil && time.Since(told) > time.Hour {
			told = now
			s.Bus.Log.Warn("cannot sample the usage of pods", zap.Error(err))
		}
	}
	return nil
}

func (s *Sampler) sample(ctx context.Context, tenant api.Key) error {
	pods, err := s.Cluster.PodMetrics(ctx, tenant.Namespace)
	if err != nil {
		return err
	}
	var samples []usage.Sample
	var faults error
	for _, pod := range pods {
		fact := s.Pods.Get(tenant.Sibling("pod", pod.Metadata.Name))
		for _, c := range pod.Containers {
			sample := usage.Sample{Pod: pod.Metadata.Name, Container: c.Name, Time: pod.Timestamp, CPUCores: amount(c.Usage["cpu"]), MemoryBytes: amount(c.Usage["memory"])}
			describe(&sample, fact)
			// One bad sample, such as from a node whose clock is wrong, would have the whole report refused.
			if err := sample.Check(tenant, time.Now()); err != nil {
				faults = err
			} else {
				samples = append(samples, sample)
			}
		}
	}
	return errors.Join(faults, s.publish(ctx, tenant, samples))
}

func amount(quantity string) *float64 {
	if v, err := v1alpha1.ParseQuantity(quantity); err == nil {
		return &v
	}
	return nil
}

func describe(sample *usage.Sample, pod *facts.Fact) {
	if pod == nil {
		return
	}
	sample.Owner = pod.Owner
	for _, start := range pod.Starts {
		if start.Container == sample.Container {
			sample.StartedAt = time.Unix(start.At, 0).UTC()
		}
	}
}

func (s *Sampler) publish(ctx context.Context, tenant api.Key, samples []usage.Sample) error {
	ctx, cancel := context.WithTimeout(ctx, every)
	defer cancel()
	msgs, err := usage.Msgs(tenant.Cluster, tenant.Namespace, samples)
	for _, msg := range msgs {
		if err = s.Bus.Fence(); err == nil {
			_, err = s.Bus.Conn.Append(ctx, msg)
		}
		if err != nil {
			break
		}
	}
	return err
}
