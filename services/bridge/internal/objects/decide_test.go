package objects

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/types/known/timestamppb"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/services/bridge/internal/kube"
)

var (
	key   = api.Key{Kind: "provider", Cluster: "default", Namespace: "web", Name: "cloud"}
	today = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
)

// Parts of a resource's metadata.
const (
	held      = `,"finalizers":["keelson.dev/cleanup"]`
	deleted   = `,"deletionTimestamp":"2027-01-01T00:00:00Z"`
	takesOver = `,"annotations":{"keelson.dev/take-over":"true"}`
	abandoned = `,"annotations":{"keelson.dev/abandon":"true"}`
	labelled  = `,"labels":{"a":"b"}`
)

func resourceWith(t *testing.T, metadata, status string) *resource {
	t.Helper()
	raw := fmt.Appendf(nil, `{"metadata":{"name":"cloud","namespace":"web","uid":"u1","generation":1,"resourceVersion":"7",
		"creationTimestamp":"2026-01-01T00:00:00Z","managedFields":[{"manager":"kubectl"}]%s},
		"spec":{"secretRef":{"name":"token"},"type":"hetzner"},"status":%s}`, metadata, status)
	var obj struct {
		Metadata *kube.Meta `json:"metadata"`
	}
	if err := json.Unmarshal(raw, &obj); err != nil {
		t.Fatal(err)
	}
	r, err := decodeResource(key, obj.Metadata, raw)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// Every record has taken up the intents as far as taken.
var taken, waiting = bus.Position{Seq: 5, Time: 5}, bus.Position{Seq: 6, Time: 6}

func at(p bus.Position, in *bus.Intent) intent {
	in.Position = p
	return summarize(*in)
}

type edit func(*bus.Record)

func direct(r *bus.Record)   { r.Origin, r.Object.GetMetadata().Uid = bus.Direct, "other" }
func earlier(r *bus.Record)  { r.Object.GetMetadata().Uid = "u0" }
func cleaning(r *bus.Record) { r.Object.GetMetadata().DeletionTimestamp = timestamppb.New(today) }

func with(typ, status, reason, message string) edit {
	return func(r *bus.Record) {
		others := slices.DeleteFunc(api.StatusOf(r.Object).GetConditions(), func(c *v1alpha1.Condition) bool { return c.GetType() == typ })
		api.SetConditions(r.Object, 1, append(others, &v1alpha1.Condition{Type: typ, Status: status, Reason: reason, Message: message}))
	}
}

func buried(message string) edit {
	return func(r *bus.Record) {
		r.Deleted = true
		with(api.Ready, api.False, api.ReasonDeleted, message)(r)
	}
}

func recordWith(t *testing.T, edits ...edit) *Record {
	t.Helper()
	rec := &bus.Record{Key: key, Origin: bus.Bridge, Intent: taken, Object: &v1alpha1.Provider{Metadata: &v1alpha1.ObjectMeta{Uid: "u1", Generation: 1}}}
	for _, edit := range append([]edit{with(api.Ready, api.True, api.ReasonReconciled, "")}, edits...) {
		edit(rec)
	}
	r, err := newRecord(rec)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (s step) String() string {
	var parts []string
	if s.finalize {
		parts = append(parts, "finalize")
	}
	if s.release {
		parts = append(parts, "release")
	}
	if s.intent != nil {
		parts = append(parts, string(s.intent.Op))
		if s.intent.TakeOver {
			parts = append(parts, "taking over")
		}
	}
	if s.status != nil {
		parts = append(parts, "status")
	}
	if s.event != nil {
		parts = append(parts, fmt.Sprint(s.event.Reason, " warning=", s.event.Warning))
	}
	return strings.Join(parts, ", ")
}

func TestDecide(t *testing.T) {
	ready := recordWith(t)
	cr := func(metadata string) *resource { return resourceWith(t, metadata, string(ready.status)) }
	rec := func(edits ...edit) *Record { return recordWith(t, edits...) }
	applied, tombstone := at(taken, cr("").apply(key)), at(taken, cr("").tombstone(key))
	applying, deleting := at(waiting, cr("").apply(key)), at(waiting, cr("").tombstone(key))
	theirs, none := at(taken, &bus.Intent{Op: bus.Apply, Origin: bus.Direct}), intent{}
	orphan, orphaned := &bus.Intent{Op: bus.Orphan, Origin: bus.Bridge}, with(api.Orphaned, api.True, "ResourceVanished", "")

	for name, c := range map[string]struct {
		resource *resource
		last     intent
		record   *Record
		want     string
	}{
		"new":                          {cr(""), none, nil, "finalize, apply"},
		"published":                    {cr(held), applying, nil, ""},
		"settled":                      {cr(held), applied, ready, ""},
		"relabelled":                   {cr(held + labelled), applied, ready, "apply"},
		"finalizer stripped":           {cr(""), applied, ready, "finalize"},
		"intents lost":                 {cr(held), none, ready, "apply"},
		"first status":                 {resourceWith(t, held, "null"), applied, ready, "status, Reconciled warning=false"},
		"progress is no Event":         {cr(held), applied, rec(with(api.Ready, api.False, api.ReasonProgressing, "")), "status"},
		"a new message is no Event":    {cr(held), applied, rec(with(api.Ready, api.True, api.ReasonReconciled, "news")), "status"},
		"failing":                      {cr(held), applied, rec(with(api.Ready, api.False, "Broken", "")), "status, Broken warning=true"},
		"an earlier resource's status": {resourceWith(t, held, "null"), applying, rec(earlier), ""},
		"made again over an orphan":    {cr(""), at(taken, orphan), rec(earlier, orphaned), "finalize, apply"},
		"alive after its tombstone":    {cr(held), tombstone, rec(buried("")), "finalize, apply"},

		"a direct object is in the way":     {cr(""), theirs, rec(direct), "status, NotOwner warning=true"},
		"taken over by a direct producer":   {cr(held), theirs, rec(direct), "release"},
		"may yet win":                       {cr(held), applying, rec(direct), ""},
		"taking over":                       {cr(takesOver), theirs, rec(direct), "finalize, apply, taking over"},
		"taking over with an invalid spec":  {cr(held + takesOver), at(taken, cr(takesOver).apply(key)), rec(direct, with(api.Accepted, api.False, api.ReasonInvalid, "")), "status, Invalid warning=true"},
		"the direct object has gone":        {cr(""), applied, rec(direct, buried("")), "finalize, apply"},
		"a direct intent was rejected":      {cr(held), theirs, ready, ""},
		"changed after a rejected intent":   {cr(held + labelled), theirs, ready, "apply"},
		"deleted with take-over, but alive": {cr(held), theirs, rec(buried("")), "apply"},

		"deleted":                        {cr(held + deleted), applied, ready, "delete"},
		"deleted without the finalizer":  {cr(deleted), applied, ready, "delete"},
		"deleted before any intent":      {cr(deleted), none, nil, ""},
		"deleted with the records lost":  {cr(held + deleted), none, nil, "delete"},
		"deleted with an apply pending":  {cr(held + deleted), applying, rec(earlier, buried("")), "delete"},
		"tombstone pending":              {cr(held + deleted), deleting, nil, ""},
		"cleaning up":                    {cr(held + deleted), tombstone, rec(cleaning, with(api.Ready, api.False, api.ReasonDeleting, "")), "status, Deleting warning=false"},
		"abandoned while cleaning up":    {cr(held + deleted + abandoned), tombstone, rec(cleaning), "abandon"},
		"cleaned up":                     {cr(held + deleted), tombstone, rec(buried("nothing is left behind")), "release"},
		"something is left":              {cr(held + deleted), tombstone, rec(buried("left behind: an address")), "release, Deleted warning=true"},
		"released, and held by another":  {cr(deleted), tombstone, rec(buried("left behind: an address")), ""},
		"deleted beside a direct object": {cr(held + deleted + takesOver), theirs, rec(direct), "release"},
		"deleted beside an orphan":       {cr(held + deleted), at(taken, orphan), rec(earlier, orphaned), "release"},

		"vanished":                    {nil, applied, ready, "orphan"},
		"orphan pending":              {nil, at(waiting, orphan), ready, ""},
		"orphaned, with intents lost": {nil, none, rec(orphaned), ""},
		"vanished behind a tombstone": {nil, deleting, ready, ""},
		"vanished while cleaning up":  {nil, tombstone, rec(cleaning), ""},
		"gone":                        {nil, tombstone, rec(buried("")), ""},
		"a direct object":             {nil, theirs, rec(direct), ""},
	} {
		if got := (state{key: key, resource: c.resource, last: c.last, record: c.record}).decide(today).String(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestARejectionIsWrittenOnce(t *testing.T) {
	s := state{key: key, resource: resourceWith(t, "", "null"), record: recordWith(t, direct)}
	s.resource = resourceWith(t, "", string(s.decide(today).status))
	if got := s.decide(today.Add(time.Hour)).String(); got != "" || s.resource.ready.GetReason() != api.ReasonNotOwner {
		t.Errorf("got %q after %v", got, s.resource.ready)
	}
}

func TestAResourceThatNATSCannotCarrySaysSo(t *testing.T) {
	large := `,"annotations":{"a":"` + strings.Repeat("a", 4096) + `"}`
	record := recordWith(t)
	record.status = []byte(`{"published":{"name":"www"}}`)
	s := state{key: key.Sibling("dnsrecord", "cloud"), resource: resourceWith(t, held+large, "null"), record: record, maxPayload: 4096}
	next := s.decide(today)
	if status := string(next.status); next.String() != "status, Invalid warning=true" || !strings.Contains(status, "max_payload") || !strings.Contains(status, "www") {
		t.Errorf("got %q with the status %s", next, status)
	}
	for want, s := range map[string]state{
		"status, Invalid warning=true": {key: key, resource: resourceWith(t, large, "null"), maxPayload: 4096},
		"finalize":                     {key: key, resource: resourceWith(t, large, "null"), record: record, maxPayload: 4096},
		"delete":                       {key: key, resource: resourceWith(t, held+deleted+large, "null"), record: record, maxPayload: 4096},
		"finalize, apply":              {key: key, resource: resourceWith(t, large, "null"), maxPayload: 8192},
	} {
		if got := s.decide(today).String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestIntentsCarryIdentityAndNothingThatChurns(t *testing.T) {
	r := resourceWith(t, held+labelled, `{"observedGeneration":1}`)
	const want = `{"apiVersion":"keelson.dev/v1alpha1","kind":"Provider","metadata":{"name":"cloud","namespace":"web","uid":"u1","generation":1,` +
		`"creationTimestamp":"2026-01-01T00:00:00Z","labels":{"a":"b"}},"spec":{"secretRef":{"name":"token"},"type":"hetzner"}}`
	if got := string(r.apply(key).Data); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if obj, _ := r.tombstone(key).Object(); obj.GetMetadata().GetUid() != "u1" {
		t.Errorf("the tombstone has no UID: %v", obj)
	}
	if !slices.Equal(r.uses(), []api.Key{key.Sibling("secret", "token")}) {
		t.Errorf("it uses %v", r.uses())
	}
}

func TestProvidersComeFirstAndGoLastAndTheOlderGoesBeforeTheYounger(t *testing.T) {
	entry := func(kind, name string, age time.Duration, deletion time.Time) state {
		return state{key: key.Sibling(kind, name), resource: &resource{Meta: &kube.Meta{CreationTimestamp: today.Add(-age), DeletionTimestamp: deletion}}}
	}
	want := []state{
		entry("provider", "d", 0, time.Time{}), entry("floatingippool", "c", time.Hour, time.Time{}),
		entry("dnsrecord", "b", time.Minute, time.Time{}), entry("provider", "a", 2*time.Hour, today),
	}
	got := slices.Clone(want)
	slices.Reverse(got)
	if slices.SortFunc(got, precedence); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestAnIntentRefusedForClearTextIsNotPutBack(t *testing.T) {
	for generation, again := range map[int32]bool{1: false, 0: true} {
		s := state{key: key, resource: resourceWith(t, held, "null"), record: recordWith(t, with(api.Accepted, api.False, api.ReasonInvalid, v1alpha1.ClearTextAdvice))}
		s.record.condition(api.Accepted).ObservedGeneration = generation
		if next := s.decide(today); (next.intent != nil) != again {
			t.Errorf("with generation %d refused, the step for generation 1 is %q", generation, next)
		}
	}
}
