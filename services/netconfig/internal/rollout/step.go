package rollout

import (
	"cmp"

	"keelson.dev/keelson/libs/api/v1alpha1"
)

// stage is how far a ConfigSet's spec has come on one selected Target.
type stage int

const (
	// unreachable and queued Targets do not have the spec yet.
	unreachable stage = iota
	queued
	// open ones have been given it, and have not taken it or have failed.
	open
	passed
)

// nextStep returns the indexes of the Targets that are given the spec now. None is while another
// is open, which is both the wait between steps and the stop at a failure.
func nextStep(stages []stage, plan *v1alpha1.Rollout) (step []int) {
	size := cmp.Or(plan.GetCanary(), 1)
	for _, s := range stages {
		if s == open && !plan.GetUnstaged() {
			return nil
		} else if s == passed {
			size = cmp.Or(plan.GetBatch(), 10)
		}
	}
	for i, s := range stages {
		if s == queued && len(step) < int(size) || s < open && plan.GetUnstaged() {
			step = append(step, i)
		}
	}
	return step
}
