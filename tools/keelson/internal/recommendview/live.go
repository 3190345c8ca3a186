package recommendview

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/sizing"
	"keelson.dev/keelson/tools/keelson/internal/view"
)

// Advice is a ResourceRecommend with its key.
type Advice struct {
	Key api.Key
	*v1alpha1.ResourceRecommend
}

func (a Advice) workload() string {
	target := a.GetSpec().GetTargetRef()
	name := a.Key.Namespace + "/" + strings.ToLower(target.GetKind()) + "/" + target.GetName()
	if a.Key.Cluster != api.DefaultCluster {
		name = a.Key.Cluster + ":" + name
	}
	return view.Plain(name)
}

func (a Advice) containers() []*v1alpha1.ContainerResources {
	return a.GetStatus().GetRecommendResources().GetContainerRecommendations()
}

// trouble says why the advice is missing, partial or old, or is empty.
func (a Advice) trouble() string {
	if api.IsReady(a.ResourceRecommend) {
		return ""
	}
	why := cmp.Or(api.ConditionOf(a.ResourceRecommend, api.Ready).GetMessage(), "no recommender has taken it up")
	return fmt.Sprintf("%s is not ready: %s", a.Key, view.Plain(why))
}

func amount(quantities map[string]string, r sizing.Resource) float64 {
	v, _ := v1alpha1.ParseQuantity(quantities[r.String()])
	return v
}

// saving sums requests over pods. Those that have none now are apart, as no saving can be told of them.
type saving struct{ current, advised, unset float64 }

func (s *saving) add(list *v1alpha1.ContainerResourceList, r sizing.Resource, pods float64) {
	if current, advised := amount(list.GetCurrent(), r), amount(list.GetTarget(), r); current > 0 {
		s.current, s.advised = s.current+pods*current, s.advised+pods*advised
	} else {
		s.unset += pods * advised
	}
}

func (s saving) describe(r sizing.Resource) string {
	text := fmt.Sprintf("%s: no request to compare with", r)
	if s.current > 0 {
		verb := "saves"
		if s.advised > s.current {
			verb = "adds"
		}
		gap := math.Abs(s.current - s.advised)
		text = fmt.Sprintf("%s: %s requested, %s advised; that %s %s (%.0f%%)", r, total(r, s.current), total(r, s.advised), verb, total(r, gap), 100*gap/s.current)
	}
	if s.unset > 0 {
		text += fmt.Sprintf("; %s advised for containers that request none", total(r, s.unset))
	}
	return text
}

// Live prints current against advised for each workload, with the reasons and the total.
func Live(w io.Writer, all []Advice) error {
	var savings [len(sizing.Resources)]saving
	counted := map[string]bool{}
	t := newTable(w)
	fmt.Fprintln(t, "WORKLOAD\tPODS\tCONTAINER\tRESOURCE\tCURRENT\tADVISED\tREASON")
	for _, a := range all {
		pods := a.GetStatus().GetPods()
		for _, c := range a.containers() {
			for i, list := range []*v1alpha1.ContainerResourceList{c.GetRequests(), c.GetLimits()} {
				for _, r := range sizing.Resources {
					target, ok := list.GetTarget()[r.String()]
					if !ok {
						continue
					}
					fmt.Fprintf(t, "%s\t%d\t%s\t%s %s\t%s\t%s\t%s\n", a.workload(), pods, view.Plain(c.GetContainerName()), r, [...]string{"request", "limit"}[i],
						cmp.Or(list.GetCurrent()[r.String()], "-"), target, view.Plain(list.GetReasons()[r.String()]))
					// Two objects may advise on one workload.
					if id := fmt.Sprintln(a.workload(), c.GetContainerName(), r); i == 0 && !counted[id] {
						counted[id] = true
						savings[r].add(list, r, float64(pods))
					}
				}
			}
		}
	}
	fmt.Fprintln(t, "\nRequests over all pods:")
	for _, r := range sizing.Resources {
		fmt.Fprintln(t, " ", savings[r].describe(r))
	}
	for _, a := range all {
		if trouble := a.trouble(); trouble != "" {
			fmt.Fprintf(t, "\n%s\n", trouble)
		}
	}
	return t.Flush()
}
