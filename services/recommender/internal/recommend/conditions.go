package recommend

import (
	"errors"
	"fmt"
	"strings"

	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/libs/sizing/policy"
	"keelson.dev/keelson/services/recommender/internal/advice"
	"keelson.dev/keelson/services/recommender/internal/history"
)

// Katalyst's three stages, of which those after the first that fails are absent, and Keelson's own conditions.
const (
	validated   = "Validated"
	initialized = "Initialized"
	provided    = "RecommendationProvided"

	prometheusRead = "PrometheusRead"
	podsCovered    = "PodsCovered"
)

func clearConditions(run *run) {
	for _, typ := range []string{validated, initialized, provided, prometheusRead, podsCovered} {
		run.ClearCondition(typ)
	}
}

func leaveAlone(run *run) error {
	clearConditions(run)
	status := run.Object.GetStatus()
	status.RecommendResources, status.LastRecommendationTime, status.Pods = nil, nil, 0
	return reconcile.Waiting("OtherRecommender", "left to the recommender %.100q", run.Object.GetSpec().GetResourcePolicy().GetAlgorithmPolicy().GetRecommender())
}

// invalid keeps the last advice, and the history.
func invalid(run *run, err error, outcome func(reason, format string, args ...any) error) error {
	fault, ok := errors.AsType[*policy.Fault](err)
	if !ok {
		return err
	}
	clearConditions(run)
	run.SetCondition(validated, false, fault.Reason, fault.Message)
	return outcome(fault.Reason, "%w", err)
}

func (r *reconciler) conclude(run *run, s *advice.Subject, cursor *history.Cursor, read reading, gaps []advice.Gap) error {
	clearConditions(run)
	run.SetCondition(validated, true, "", "")
	if s.LeftOut > 0 {
		run.SetCondition(podsCovered, false, "TooManyPods", fmt.Sprintf(
			"%d pods have no advice of their own, since an object keeps %d histories; their usage counts in containerRecommendations", s.LeftOut, advice.MaxSeries))
	}
	if read.asked {
		reportReading(run, s, cursor, read.err)
	}
	if !read.whole {
		const reason = "DataProcessRegisterFailed"
		err := fmt.Errorf("no new advice until the history is loaded: %w", read.err)
		run.SetCondition(initialized, false, reason, err.Error())
		return reconcile.Failed(reason, err)
	}
	run.SetCondition(initialized, true, "", "")
	if len(gaps) > 0 {
		const reason = "RecommendationNotReady"
		message := r.explain(run, s, cursor, read, gaps)
		run.SetCondition(provided, false, reason, message)
		return reconcile.Waiting(reason, "%s", message)
	}
	run.SetCondition(provided, true, "", "")
	return nil
}

func reportReading(run *run, s *advice.Subject, cursor *history.Cursor, err error) {
	if err != nil {
		run.SetCondition(prometheusRead, false, "QueryFailed", err.Error())
		return
	}
	for _, c := range s.Advised {
		for _, rule := range s.Policy.Rules(c.Name) {
			if query := cursor.EmptyQuery(c.Name, rule.Resource); query != "" {
				run.SetCondition(prometheusRead, false, "EmptyAnswer", fmt.Sprintf(
					"Prometheus has no %s of the container %s; check the --prometheus flags against the query %s", rule.Resource, c.Name, query))
				return
			}
		}
	}
	if len(cursor.Answered) == 0 {
		run.SetCondition(prometheusRead, false, "EmptyAnswer", "neither the facts nor kube_pod_owner tell of a pod of "+s.String())
		return
	}
	run.SetCondition(prometheusRead, true, "", "")
}

func (r *reconciler) explain(run *run, s *advice.Subject, cursor *history.Cursor, read reading, gaps []advice.Gap) string {
	var parts []string
	for _, gap := range gaps {
		parts = append(parts, fmt.Sprintf("%s of %s: %s", gap.Resource, gap.Container, gap.Why))
	}
	if len(s.Pods) == 0 {
		parts = append(parts, "no pod's owner references lead to "+s.String())
	}
	if query := cursor.EmptyQuery(gaps[0].Container, gaps[0].Resource); read.asked && query != "" {
		parts = append(parts, "Prometheus has nothing for "+query)
	} else if !read.asked && r.prometheus != nil {
		parts = append(parts, "Prometheus is not asked, as --prometheus-cluster names another cluster")
	}
	if why := r.refusal(run); why != "" {
		parts = append(parts, fmt.Sprintf("a usage report of this namespace was refused: %.500s", why))
	}
	return strings.Join(parts, "; ")
}
