package advice

import (
	"fmt"
	"slices"
	"time"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/sizing"
	"keelson.dev/keelson/services/recommender/internal/history"
	"keelson.dev/keelson/services/recommender/internal/workload"
)

const day = 24 * time.Hour

// Gap is a resource of a container for which no new advice can be made.
type Gap struct {
	Container string
	Resource  sizing.Resource
	Why       string
}

// Advise brings the record's estimates up to date and returns the advice, which is nil if there is
// none. Where there is a gap the last estimate stands, as all do while the record is not whole.
// Kills count in any case.
func (s *Subject) Advise(rec *history.Record, whole bool, now time.Time) (*v1alpha1.RecommendResources, []Gap) {
	s.Expire(rec, now)
	var all v1alpha1.RecommendResources
	var gaps []Gap
	advise := func(pod workload.Pod) (advice []*v1alpha1.ContainerResources) {
		for _, c := range s.Advised {
			series := rec.Of(history.Key(pod.Name, c.Name))
			for _, rule := range s.Policy.Rules(c.Name) {
				if why := s.gap(series, rule.Resource, now); why == "" && whole {
					s.estimate(series, rule.Resource, now)
				} else if why != "" && pod.Name == "" {
					gaps = append(gaps, Gap{c.Name, rule.Resource, why})
				}
			}
			if figures := s.figures(c.AsIn(pod), series); figures != nil {
				advice = append(advice, figures)
			}
		}
		return advice
	}
	if all.ContainerRecommendations = advise(workload.Pod{}); all.ContainerRecommendations == nil {
		return nil, gaps
	}
	for _, pod := range s.Own {
		if advice := advise(pod); advice != nil {
			all.PodRecommendations = append(all.PodRecommendations, &v1alpha1.PodResources{PodName: pod.Name, ContainerRecommendations: advice})
		}
	}
	return &all, gaps
}

// Expire drops from a record what no longer counts.
func (s *Subject) Expire(rec *history.Record, now time.Time) { rec.Expire(now, s.series, MaxSeries) }

// StillAdvised returns earlier advice without the containers that have left the workload or the
// policy, or nil if none is left.
func (s *Subject) StillAdvised(last *v1alpha1.RecommendResources) *v1alpha1.RecommendResources {
	keep := func(all []*v1alpha1.ContainerResources) []*v1alpha1.ContainerResources {
		return slices.DeleteFunc(slices.Clone(all), func(c *v1alpha1.ContainerResources) bool {
			return workload.Find(s.Advised, c.GetContainerName()) == nil
		})
	}
	kept := &v1alpha1.RecommendResources{ContainerRecommendations: keep(last.GetContainerRecommendations())}
	if len(kept.GetContainerRecommendations()) == 0 {
		return nil
	}
	for _, pod := range last.GetPodRecommendations() {
		if advice := keep(pod.GetContainerRecommendations()); len(advice) > 0 {
			kept.PodRecommendations = append(kept.PodRecommendations, &v1alpha1.PodResources{PodName: pod.GetPodName(), ContainerRecommendations: advice})
		}
	}
	return kept
}

func (s *Subject) gap(series *history.Series, r sizing.Resource, now time.Time) string {
	fresh := day
	if s.Batch() {
		fresh = 8 * day
	}
	switch from, to, ok := series.Usage.Span(r); {
	case !ok:
		return "there are no samples"
	case now.Sub(to) > fresh:
		return "there are no samples since " + to.UTC().Format(time.RFC3339)
	case to.Sub(from) < s.Policy.MinHistory && series.Held[r].Amount == 0:
		return fmt.Sprintf("there is too little history: %d of %g hours", to.Sub(from)/time.Hour, s.Policy.MinHistory.Hours())
	}
	return ""
}

// estimate goes by the hour, as a replay does, unless the last one was made from less than is known
// now, or is below the memory in use.
func (s *Subject) estimate(series *history.Series, r sizing.Resource, now time.Time) {
	held, by, hour := &series.Held[r], fmt.Sprint(s.Policy.Estimator), now.Unix()/3600
	from, to, _ := series.Usage.Span(r)
	before := *held
	if held.By != by {
		*held = history.Held{By: by}
	}
	if held.Hour != hour || to.Sub(from) < day || (r == sizing.Memory && series.Usage.Latest(r) > held.Amount) {
		held.Estimate, held.Peak, held.Hour = s.Policy.Estimate(&series.Usage.History, r, held.Estimate), series.Usage.Peak(r), hour
		// The first sample after a long pause pushes the whole week out, and says little by itself.
		if series.Usage.WeekSpan(r) < s.Policy.MinHistory {
			if held.Peak = max(held.Peak, before.Peak); held.Amount < before.Amount {
				held.Estimate = sizing.Estimate{Amount: before.Amount, Why: "the last estimate, kept until there is enough new history"}
			}
		}
	}
}
