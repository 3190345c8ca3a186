package advice

import (
	"fmt"
	"math"
	"time"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/sizing"
	"keelson.dev/keelson/libs/sizing/policy"
	"keelson.dev/keelson/services/recommender/internal/history"
	"keelson.dev/keelson/services/recommender/internal/workload"
)

// limitHeadroom is the percentage by which a limit is above the week's peak.
const limitHeadroom = 25

// figure is a target in the making, with what it would be from usage alone.
type figure struct {
	resource         sizing.Resource
	target, uncapped float64
	why              string
}

func (f *figure) raise(to float64, why string) {
	if to > f.target {
		f.target, f.why = to, why
	}
}

func (f *figure) coverKill(series *history.Series) {
	if kill, ok := series.WorstKill(); ok && f.resource == sizing.Memory {
		f.uncapped = max(f.uncapped, kill.Need())
		f.raise(kill.Need(), fmt.Sprintf("%s was killed for memory at %s with %s",
			kill.Pod, time.Unix(kill.At, 0).UTC().Format(time.RFC3339), f.resource.Format(f.resource.RoundUp(kill.Had))))
	}
}

func (f *figure) bound(rule policy.Rule, floor float64) {
	if rule.HasMin {
		f.raise(rule.Min, "minAllowed")
	} else {
		f.raise(f.resource.RoundUp(floor), "the container's share of the floor of "+f.resource.Format(f.resource.Floor())+" a pod")
	}
	if f.target > rule.Max {
		f.target, f.why = rule.Max, fmt.Sprintf("held down by maxAllowed from %s: %s", f.resource.Format(f.target), f.why)
	}
}

func (f figure) addTo(list *v1alpha1.ContainerResourceList, current float64) *v1alpha1.ContainerResourceList {
	if list == nil {
		list = &v1alpha1.ContainerResourceList{
			Current: map[string]string{}, Target: map[string]string{}, UncappedTarget: map[string]string{},
			Reasons: map[string]string{}, ExceededLimit: map[string]string{},
		}
	}
	r, name := f.resource, f.resource.String()
	list.Target[name], list.UncappedTarget[name], list.Reasons[name] = r.Format(f.target), r.Format(f.uncapped), f.why
	if current > 0 {
		list.Current[name] = r.Format(current)
	}
	return list
}

// figures returns nil if there is neither an estimate nor a kill to go by.
func (s *Subject) figures(c workload.Container, series *history.Series) *v1alpha1.ContainerResources {
	advice := &v1alpha1.ContainerResources{ContainerName: c.Name, DeclaredIn: c.DeclaredIn}
	for _, rule := range s.Policy.Rules(c.Name) {
		r := rule.Resource
		request := fromUsage(rule, series)
		limit := s.limitOver(request, rule, c, series)
		if request.coverKill(series); request.target == 0 {
			continue
		}
		if request.bound(rule, s.floor(r)); rule.Requests {
			advice.Requests = request.addTo(advice.Requests, c.Requests[r])
			if !rule.Limits && c.Limits[r] > 0 && request.target > c.Limits[r] {
				advice.Requests.ExceededLimit[r.String()] = r.Format(c.Limits[r])
				advice.Requests.Reasons[r.String()] += "; above the limit of " + r.Format(c.Limits[r]) + ", which this policy leaves alone"
			}
		}
		if rule.Limits {
			limit.coverKill(series)
			if limit.bound(rule, s.floor(r)); !rule.Requests {
				limit.raise(c.Requests[r], "the request, which this policy leaves alone and a limit cannot be below")
			}
			advice.Limits = limit.addTo(advice.Limits, c.Limits[r])
		}
	}
	if advice.Requests == nil && advice.Limits == nil {
		return nil
	}
	return advice
}

func fromUsage(rule policy.Rule, series *history.Series) figure {
	r, held := rule.Resource, series.Held[rule.Resource]
	if held.Amount == 0 {
		return figure{resource: r}
	}
	f := figure{r, r.Request(held.Amount, rule.Buffer, 0), r.RoundUp(held.Amount), held.Why}
	if rule.Buffer > 0 {
		f.why += fmt.Sprintf(", plus %d%%", rule.Buffer)
	}
	if start := series.StartupPeak(); r == sizing.CPU && start > f.target {
		f.why += "; a start takes up to " + r.Format(r.RoundUp(start)) + ", which is not counted"
	}
	return f
}

// limitOver keeps the ratio of limit to request where the policy moves both, so that a Guaranteed
// pod stays one. Elsewhere it goes by the peak. It is never below the request.
func (s *Subject) limitOver(request figure, rule policy.Rule, c workload.Container, series *history.Series) figure {
	r, limit := rule.Resource, request
	if request.target == 0 {
		return limit
	}
	request.bound(rule, s.floor(r))
	peak := series.Held[r].Peak
	if r == sizing.CPU {
		peak = max(peak, series.StartupPeak())
	}
	ratio := c.Limits[r] / c.Requests[r]
	if !rule.Requests || ratio == 0 || math.IsNaN(ratio) || math.IsInf(ratio, 0) {
		limit.uncapped = max(limit.uncapped, r.RoundUp(peak))
		limit.raise(r.Request(peak, max(limitHeadroom, rule.Buffer), 0), fmt.Sprintf("the peak of the last week, plus %d%%", max(limitHeadroom, rule.Buffer)))
		return limit
	}
	limit.uncapped = r.RoundUp(request.uncapped * ratio)
	limit.raise(max(r.RoundUp(request.target*ratio), request.target), fmt.Sprintf("%.3g times the request, as now", ratio))
	if r == sizing.Memory && peak > limit.target {
		limit.uncapped = r.RoundUp(peak)
		limit.raise(r.Request(peak, sizing.Percentile.Buffer(r), 0), "above the peak of the last week, which a lower limit would kill")
	}
	return limit
}
