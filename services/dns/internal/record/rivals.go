package record

import (
	"slices"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/services/dns/internal/decide"
)

type found = reconcile.Found[*v1alpha1.DNSRecord]

// namesOf gives the index the names that an object wants or holds.
func namesOf(_ api.Key, obj *v1alpha1.DNSRecord) []string {
	names := []string{wanted(obj.GetSpec()).name}
	for _, p := range held(obj.GetStatus()) {
		if !slices.Contains(names, p.name) {
			names = append(names, p.name)
		}
	}
	return names
}

// others returns the other objects that want or hold a name, at any provider.
func (r *Reconciler) others(run *run, name string) []found {
	return slices.DeleteFunc(r.byName.Lookup(run, name), func(f found) bool { return f.Key == run.Key() })
}

// contenders returns, oldest first, those of some objects that hold a place or could have it.
func (r *Reconciler) contenders(run *run, at place, objects []found) (all []decide.Contender) {
	slices.SortFunc(objects, found.CompareAge)
	for _, f := range objects {
		same := func(p place) bool { return r.samePlace(run, at, f, p) }
		want := wanted(f.Object.GetSpec())
		if slices.ContainsFunc(held(f.Object.GetStatus()), same) {
			all = append(all, decide.Contender{Key: f.Key, Holds: true})
		} else if f.Key == run.Key() || f.Object.GetMetadata().GetDeletionTimestamp() == nil && same(want) && r.permit(f.Key, want) == nil {
			all = append(all, decide.Contender{Key: f.Key})
		}
	}
	return all
}

// turn returns why another object comes first at a place, if one does.
func (r *Reconciler) turn(run *run, at place, others []found) string {
	if len(others) == 0 {
		return ""
	}
	return decide.Turn(at.name, run.Key(), r.contenders(run, at, append(slices.Clone(others), found{Key: run.Key(), Object: run.Object})))
}

// samePlace compares one of the run's places with another object's. One name at two providers is no
// conflict. Where two accounts reach one zone, this cannot tell, and the marker there decides.
func (r *Reconciler) samePlace(run *run, mine place, other found, theirs place) bool {
	switch {
	case mine.name != theirs.name || mine.builtin() != theirs.builtin():
		return false
	case mine.builtin():
		return true
	case mine.zone != theirs.zone:
		return false
	}
	a, errA := r.Account(run, mine.provider)
	b, errB := r.Account(onBehalf{run, other}, theirs.provider)
	return errA == nil && errB == nil && a.ID() == b.ID()
}

// onBehalf reads another object's inputs, and leaves the dependency with the run.
type onBehalf struct {
	reconcile.Reader
	other found
}

func (o onBehalf) Key() api.Key { return o.other.Key }

func (o onBehalf) Created() time.Time {
	return o.other.Object.GetMetadata().GetCreationTimestamp().AsTime()
}
