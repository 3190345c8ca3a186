// Package rollout makes ConfigSets true: one child Config for each selected Target, released in steps.
package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/labels"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/services/netconfig/internal/control"
)

type setRun = reconcile.Run[*v1alpha1.ConfigSet]

type reconciler struct {
	screenOn control.Screen
	targets  *reconcile.Index[*v1alpha1.Target]
	children reconcile.Children[*v1alpha1.ConfigSet, *v1alpha1.Config]
}

// Register declares the controller.
func Register(rt *reconcile.Runtime, screen control.Screen) {
	r := &reconciler{
		screenOn: screen,
		targets:  reconcile.Watch[*v1alpha1.Target](rt).Index(func(key api.Key, _ *v1alpha1.Target) []string { return []string{key.Tenant()} }),
		children: reconcile.ChildrenOf[*v1alpha1.ConfigSet, *v1alpha1.Config](rt),
	}
	reconcile.Register(rt, reconcile.Controller[*v1alpha1.ConfigSet]{Reconcile: r.reconcile, Plan: r.plan, Screen: r.screen, Timeout: 2 * time.Minute})
	control.ForgetClearText(rt, "configset", r.screen)
}

// selected returns the Targets that the set is for, and whether each is Ready.
func (r *reconciler) selected(run *setRun) (map[string]bool, error) {
	selector, err := run.Object.GetSpec().GetTarget().GetTargetSelector().Selector()
	if err != nil || run.Deleting() {
		return nil, err
	}
	ready := map[string]bool{}
	for _, t := range r.targets.Lookup(run, run.Key().Tenant()) {
		if meta := t.Object.GetMetadata(); meta.GetDeletionTimestamp() == nil && selector.Matches(labels.Set(meta.GetLabels())) {
			ready[t.Key.Name] = api.IsReady(t.Object)
		}
	}
	return ready, nil
}

// screen asks one selected Target of each Schema.
func (r *reconciler) screen(ctx context.Context, key api.Key, set *v1alpha1.ConfigSet) error {
	selector, err := set.GetSpec().GetTarget().GetTargetSelector().Selector()
	asked := map[string]bool{}
	for _, t := range r.targets.Peek(key.Tenant()) {
		if schema := t.Object.GetSpec().GetSchema(); err == nil && !asked[schema] && selector.Matches(labels.Set(t.Object.GetMetadata().GetLabels())) {
			asked[schema], err = true, r.screenOn(ctx, t.Key, set.GetSpec().GetConfig())
		}
	}
	return err
}

func childFor(set *v1alpha1.ConfigSet, target string) *v1alpha1.Config {
	spec := set.GetSpec()
	return &v1alpha1.Config{
		Metadata: &v1alpha1.ObjectMeta{Labels: map[string]string{v1alpha1.TargetLabel: target}},
		Spec:     &v1alpha1.ConfigSpec{Lifecycle: spec.GetLifecycle(), Priority: spec.GetPriority(), Config: spec.GetConfig(), Revertive: spec.Revertive},
	}
}

// stageOf counts a device that took the spec as passed even if it has since drifted or gone away,
// which is no fault of the spec's.
func stageOf(child, want *v1alpha1.Config, released, reachable bool) stage {
	has := child != nil && child.GetMetadata().GetDeletionTimestamp() == nil && api.SameSpec(child, want)
	took := has && child.GetStatus().GetAppliedGeneration() == child.GetMetadata().GetGeneration()
	switch reason := api.ConditionOf(child, api.Ready).GetReason(); {
	case took && (api.IsReady(child) || reason == control.ReasonTargetNotReady || reason == "Drifted"):
		return passed
	case has || released:
		return open
	case reachable:
		return queued
	}
	return unreachable
}

func (r *reconciler) reconcile(ctx context.Context, run *setRun) error {
	selected, err := r.selected(run)
	if err != nil {
		return err
	}
	status, generation := run.Object.GetStatus(), run.Object.GetMetadata().GetGeneration()
	entries := map[string]*v1alpha1.TargetProgress{}
	for _, entry := range status.GetTargets() {
		entries[entry.GetName()] = entry
	}
	names := slices.Sorted(maps.Keys(selected))
	stages := make([]stage, len(names))
	for i, name := range names {
		if entries[name] == nil {
			entries[name] = &v1alpha1.TargetProgress{Name: name}
			show(entries[name], errQueued)
		}
		stages[i] = stageOf(r.children.Get(run, name), childFor(run.Object, name), entries[name].GetObservedGeneration() == generation, selected[name])
	}
	step := nextStep(stages, run.Object.GetSpec().GetRollout())
	for _, i := range step {
		stages[i], entries[names[i]].ObservedGeneration = open, generation
		show(entries[names[i]], errReleased)
	}
	// A child is listed before it is made, so that it is found again when its Target is no longer selected.
	if status.Targets = sorted(entries); len(step) > 0 {
		if err := run.Checkpoint(ctx); err != nil {
			return err
		}
	}
	var t tally
	for i, name := range names {
		err := errQueued
		if stages[i] >= open {
			entries[name].ObservedGeneration = generation
			_, err = r.children.Ensure(ctx, run, name, childFor(run.Object, name))
		} else if stages[i] == unreachable {
			err = errUnreachable
		}
		t.add(entries[name], err)
	}
	for _, entry := range sorted(entries) {
		if _, still := selected[entry.GetName()]; still {
			continue
		}
		entry.ObservedGeneration = 0
		if err := r.children.Remove(ctx, run, entry.GetName()); err != nil {
			t.add(entry, err)
		} else {
			delete(entries, entry.GetName())
		}
	}
	status.Targets = sorted(entries)
	return t.verdict(len(entries))
}

var (
	errQueued      = reconcile.Waiting("Queued", "waiting for its step of the rollout")
	errReleased    = reconcile.Waiting(api.ReasonProgressing, "the spec is being applied")
	errUnreachable = reconcile.Waiting(control.ReasonTargetNotReady, "the Target is not Ready, so the rollout passes over it for now")
)

func sorted(entries map[string]*v1alpha1.TargetProgress) []*v1alpha1.TargetProgress {
	return slices.SortedFunc(maps.Values(entries), func(a, b *v1alpha1.TargetProgress) int { return strings.Compare(a.GetName(), b.GetName()) })
}

func show(entry *v1alpha1.TargetProgress, err error) {
	was := entry.GetStatus()
	entry.Type, entry.Status, entry.Reason, entry.Message = api.Ready, api.True, api.ReasonReconciled, ""
	if err != nil {
		entry.Status, entry.Reason, entry.Message = api.False, reconcile.Reason(err), fmt.Sprintf("%.400s", err)
	}
	if entry.GetStatus() != was {
		entry.LastTransitionTime = timestamppb.New(time.Now().Truncate(time.Second))
	}
}

// tally finds the Target that the set's own condition speaks of.
type tally struct {
	behind, rank int
	name         string
	worst        error
}

func (t *tally) add(entry *v1alpha1.TargetProgress, err error) {
	if show(entry, err); err == nil {
		return
	}
	rank := 2
	switch {
	case reconcile.IsFailure(err):
		rank = 4
	case reconcile.IsStalled(err):
		rank = 3
	case reconcile.Reason(err) == "Queued":
		rank = 1
	}
	if t.behind++; rank > t.rank {
		t.rank, t.name, t.worst = rank, entry.GetName(), err
	}
}

func (t *tally) verdict(all int) error {
	if t.worst == nil {
		return nil
	}
	return fmt.Errorf("%d of %d Targets are Ready; on %s: %w", all-t.behind, all, t.name, t.worst)
}

// plan shows the end of the rollout, on every device.
func (r *reconciler) plan(ctx context.Context, run *setRun) (changes []api.Change, err error) {
	selected, err := r.selected(run)
	if err != nil {
		return nil, err
	}
	wanted := map[string]*v1alpha1.Config{}
	for _, entry := range run.Object.GetStatus().GetTargets() {
		wanted[entry.GetName()] = nil
	}
	for name := range selected {
		wanted[name] = childFor(run.Object, name)
	}
	const maxChanges = 2000
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if len(changes) >= maxChanges {
			return append(changes, api.Change{Action: "change", Target: name, Detail: "and the Targets after it: more than a plan lists"}), nil
		}
		own, err := r.children.Plan(ctx, run, name, wanted[name])
		if changes = append(changes, own...); err != nil {
			return changes, fmt.Errorf("on %s: %w", name, err)
		}
	}
	return changes, nil
}
