// Package advice is the recommender's decision: from a workload, a policy and history to a status.
// It is pure.
package advice

import (
	"fmt"
	"slices"
	"strings"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/sizing"
	"keelson.dev/keelson/libs/sizing/policy"
	"keelson.dev/keelson/services/recommender/internal/history"
	"keelson.dev/keelson/services/recommender/internal/inbox"
	"keelson.dev/keelson/services/recommender/internal/workload"
)

// MaxSeries bounds the histories of one object, which are stored in one message.
const MaxSeries = 500

// Subject is a workload with a policy that fits it.
type Subject struct {
	workload.Workload
	Policy policy.Policy
	// Advised are the containers that have rules.
	Advised []workload.Container
	// Own are the pods of a StatefulSet that have advice of their own, and LeftOut counts the rest.
	Own     []workload.Pod
	LeftOut int
	// series has the keys of the histories that are kept.
	series map[string]bool
}

// NewSubject returns a *policy.Fault if the workload is not there, or lacks a container that is named.
func NewSubject(w workload.Workload, p policy.Policy) (*Subject, error) {
	if err := check(w, p); err != nil {
		return nil, err
	}
	s := &Subject{Workload: w, Policy: p, series: map[string]bool{}}
	for _, c := range w.Containers {
		if p.Rules(c.Name) != nil {
			s.Advised = append(s.Advised, c)
		}
		s.series[c.Name] = true
	}
	if !w.Stateful() {
		return s, nil
	}
	// Where no pod is a fact, those that samples tell of are all that there is.
	anyLive := slices.ContainsFunc(w.Pods, func(p workload.Pod) bool { return p.Live })
	for _, pod := range w.Pods {
		if anyLive && !pod.Live {
			continue
		} else if len(s.series)+len(s.Advised) > MaxSeries {
			s.LeftOut++
			continue
		}
		s.Own = append(s.Own, pod)
		for _, c := range s.Advised {
			s.series[history.Key(pod.Name, c.Name)] = true
		}
	}
	return s, nil
}

func check(w workload.Workload, p policy.Policy) error {
	fault := func(reason, format string, args ...any) error {
		return &policy.Fault{Reason: reason, Message: fmt.Sprintf(format, args...)}
	}
	var names, missing []string
	for _, c := range w.Containers {
		names = append(names, c.Name)
	}
	for name := range p.Containers {
		if name != policy.Wildcard && !slices.Contains(names, name) {
			missing = append(missing, name)
		}
	}
	switch {
	case !w.Exists && w.HasTemplate():
		return fault("WorkloadNotFound", "there is no %.400s in this namespace", w.Ref)
	case !w.Exists:
		builtin := []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob"}
		return fault("WorkloadNotFound", "no pod in this namespace is owned by %.400s%s", w.Ref, api.DidYouMean(w.Kind, builtin))
	case len(names) == 0:
		return fault("ContainersMatchErrorCode", "neither a template nor a pod says which containers %s has", w.Ref)
	case len(names) > MaxSeries:
		return fault("ContainersMatchErrorCode", "%s has more than %d containers", w.Ref, MaxSeries)
	case len(missing) > 0:
		return fault("ContainersNotFound", "%s has no container %.100q; it has %s", w.Ref, slices.Min(missing), strings.Join(names, ", "))
	}
	return nil
}

// SeriesOf returns the histories that the usage of a pod's container counts in.
func (s *Subject) SeriesOf(rec *history.Record, pod, container string) (all []*history.Series) {
	for _, key := range []string{container, history.Key(pod, container)} {
		if s.series[key] {
			all = append(all, rec.Of(key))
		}
	}
	return all
}

// Absorb adds a pod's usage and kills to a record. Doing so again changes nothing.
func (s *Subject) Absorb(rec *history.Record, pod workload.Pod, usage []inbox.Container) {
	batch := s.Batch()
	for _, c := range usage {
		for _, series := range s.SeriesOf(rec, pod.Name, c.Name) {
			for _, p := range c.Points {
				if batch {
					p.CPU, p.StartupCPU = max(p.CPU, p.StartupCPU), -1
				}
				series.Add(sizing.CPU, p.Time(), float64(p.CPU))
				series.Add(sizing.Memory, p.Time(), float64(p.Memory))
				series.AddStartup(p.Time(), float64(p.StartupCPU))
			}
		}
		for _, k := range c.Kills {
			s.absorbKill(rec, pod, c.Name, k.At, k.Memory)
		}
	}
	for _, c := range pod.Containers {
		if c.KilledAt != 0 {
			s.absorbKill(rec, pod, c.Name, c.KilledAt, 0)
		}
	}
}

// absorbKill goes by what the container had, and never by earlier advice, which would compound.
func (s *Subject) absorbKill(rec *history.Record, pod workload.Pod, container string, at int64, used float64) {
	for _, series := range s.SeriesOf(rec, pod.Name, container) {
		size := workload.Find(s.Containers, container).AsIn(pod)
		had := max(size.Limits[sizing.Memory], used)
		if series.HasKill(pod.Name, at) {
			// The pod may have been resized since, so its size says nothing of this kill.
			had = used
		} else if size.Limits[sizing.Memory] == 0 {
			had = max(had, size.Requests[sizing.Memory], series.Usage.Peak(sizing.Memory), s.floor(sizing.Memory))
		}
		series.AddKill(history.Kill{Pod: pod.Name, At: at, Had: had})
	}
}

func (s *Subject) floor(r sizing.Resource) float64 { return r.Floor() / float64(len(s.Containers)) }
