package decide_test

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"keelson.dev/keelson/services/dns/internal/decide"
	"keelson.dev/keelson/services/dns/internal/provider"
)

// site is one name at a provider that holds single records, and so can be left after any step.
type site struct{ records []provider.Record }

func (s *site) entry() provider.Entry {
	all := provider.Records{}
	for _, r := range s.records {
		all.Add(r)
	}
	return all.Entry(zone, name)
}

func (s *site) take(step provider.Step) {
	if step.From != nil {
		i := slices.Index(s.records, *step.From)
		s.records = slices.Delete(s.records, i, i+1)
	}
	if step.To != nil {
		s.records = append(s.records, *step.To)
	}
}

func (s *site) markedBy(m decide.Marker) bool {
	return slices.ContainsFunc(s.entry().Markers, func(r provider.Record) bool { return r.Value == m.String() })
}

// carryOut takes some or all of a change's steps, and reports whether it took all.
func (s *site) carryOut(t *rapid.T, change *provider.Change, by decide.Marker, mayEmpty bool) bool {
	if change == nil {
		return true
	}
	steps := change.Steps()
	done := len(steps) - rapid.IntRange(0, len(steps)).Draw(t, "steps not taken")
	for _, step := range steps[:done] {
		had, wasMarked := len(s.entry().Addresses), s.markedBy(by)
		touchesAddress := slices.ContainsFunc([]*provider.Record{step.From, step.To}, func(r *provider.Record) bool { return r != nil && r.Type != provider.TXT })
		s.take(step)
		switch left := len(s.entry().Addresses); {
		case touchesAddress && !wasMarked:
			t.Fatalf("%s touched an address without its marker there", by.Object)
		case wasMarked && !s.markedBy(by) && left > 0:
			t.Fatalf("%s left addresses without its marker", by.Object)
		case had > 0 && left == 0 && !mayEmpty:
			t.Fatalf("%s emptied the name", by.Object)
		}
	}
	return done == len(steps)
}

func TestChangesCutShortAnywhereKeepOwnershipAndNeverEmptyAName(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1")
	}
	owners := []decide.Marker{marker("ours", "a"), marker("ours", "b"), marker("theirs", "a")}
	someAddresses := rapid.SliceOfN(rapid.SampledFrom([]string{"1.1.1.1", "2.2.2.2", "3.3.3.3", "4.4.4.4", "::1", "::2", "::3"}), 1, 7)
	limits := provider.Limits{MinTTL: 30, PerType: 3, PerName: 4}
	rapid.Check(t, func(t *rapid.T) {
		var s site
		t.Repeat(map[string]func(*rapid.T){
			"publish": func(t *rapid.T) {
				w := wish(someAddresses.Draw(t, "addresses")...)
				w.Marker, w.TTL, w.Adopt = rapid.SampledFrom(owners).Draw(t, "owner"), rapid.Int32Range(0, 90).Draw(t, "ttl"), rapid.Bool().Draw(t, "adopt")
				w.Claimants = []string{"c/n/a", "c/n/b"}
				have := s.entry()
				may := s.markedBy(w.Marker) || len(have.Markers) == 0 && (w.Adopt || len(have.Addresses) == 0)
				d := decide.Publish(w, have, limits)
				if may != (d.Conflict == "") || !may && d.Change != nil {
					t.Fatalf("%s may write: %t, but the decision is %+v", w.Marker, may, d)
				}
				if s.carryOut(t, d.Change, w.Marker, false) && may {
					served := decide.AddressesOf(s.entry())
					if again := decide.Publish(w, s.entry(), limits); again.Change != nil || len(served)+d.Omitted != len(w.Addresses) || len(served) > limits.PerName {
						t.Fatalf("%v is served for %v, and a second pass would do %q", served, w.Addresses, steps(again.Change))
					}
				}
			},
			"withdraw": func(t *rapid.T) {
				owner := rapid.SampledFrom(owners).Draw(t, "owner")
				marked, change := s.markedBy(owner), decide.Withdraw(name, owner, nil, s.entry(), "")
				if marked != (change != nil) || s.carryOut(t, change, owner, true) && marked && len(s.records) > 0 {
					t.Fatalf("%s withdrew with %q, and left %v", owner, steps(change), s.records)
				}
			},
			"add by hand": func(t *rapid.T) {
				s.records = append(s.records, provider.AddressRecord(name, decide.ParseAddresses(someAddresses.Draw(t, "addresses"))[0], 300))
			},
			"delete by hand": func(t *rapid.T) {
				if len(s.records) > 0 {
					i := rapid.IntRange(0, len(s.records)-1).Draw(t, "record")
					s.records = slices.Delete(s.records, i, i+1)
				}
			},
		})
	})
}
