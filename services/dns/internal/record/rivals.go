package record

import (
	"fmt"
	"slices"
	"strings"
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

// heirs returns the objects for which a name is given up before its successor is in service: those
// of the same tenant, and one that swaps names with the object, as both would wait for ever.
func (r *Reconciler) heirs(run *run, old, next place) []found {
	return slices.DeleteFunc(r.others(run, old.name), func(f found) bool {
		swaps := slices.ContainsFunc(held(f.Object.GetStatus()), func(p place) bool { return r.samePlace(run, next, f, p) })
		return f.Key.Tenant() != run.Key().Tenant() && !swaps
	})
}

// shadows returns why a new name of builtin's would take queries from another tenant's wildcard, if
// it would. Any name below the wildcard does, since the names above it come to exist (RFC 4592).
func (r *Reconciler) shadows(run *run, at place) string {
	if last := placeOf(run.Object.GetStatus().GetPublished()); !r.Unassigned || last.builtin() && last.name == at.name {
		return ""
	}
	for _, parent, more := strings.Cut(at.name, "."); more; _, parent, more = strings.Cut(parent, ".") {
		for _, f := range r.byName.Lookup(run, "*."+parent) {
			switch wild := placeOf(f.Object.GetStatus().GetPublished()); {
			case !wild.builtin() || wild.name != "*."+parent || wild.name == at.name:
			case f.Key.Tenant() == run.Key().Tenant():
				return ""
			default:
				return fmt.Sprintf("%s is under the wildcard %s of %s; choose another name, or have the operator share the zone with --dns-zone", at.name, wild.name, f.Key)
			}
		}
	}
	return ""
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
