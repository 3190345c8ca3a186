package control

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bulk"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/netreport"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/services/netconfig/internal/site"
)

const (
	maxViewBytes = 256 << 10
	// A report costs as much as the device is large, so it waits for a pause in the changes, but not for ever.
	viewQuiet, viewPatience = 300 * time.Millisecond, 5 * time.Second
)

// views keeps a Target's RunningConfig and UnManagedConfig.
type views struct {
	published, seen        *site.Snapshot
	staleSince, lastChange time.Time
}

func (v *views) refresh(ctx context.Context, rt *reconcile.Runtime, run *targetRun, now site.Snapshot) error {
	if v.published != nil && v.published.Same(now) {
		return nil
	}
	if v.seen == nil {
		v.staleSince = time.Now()
	}
	if v.seen == nil || !v.seen.Same(now) {
		v.seen, v.lastChange = &now, time.Now()
	}
	if wait := min(viewQuiet-time.Since(v.lastChange), viewPatience-time.Since(v.staleSince)); v.published != nil && wait > 0 {
		run.After(wait)
		return nil
	}
	report, err := now.Veil.Report(now.Running, now.Configs)
	if err == nil {
		err = publish(ctx, rt, run, report)
	}
	if err == nil {
		v.published, v.seen = &now, nil
	}
	return err
}

func publish(ctx context.Context, rt *reconcile.Runtime, run *targetRun, report netreport.Report) error {
	text, err := json.Marshal(report)
	if err != nil {
		return err
	}
	shelf := netreport.Shelf(rt.Conn, run.Key())
	running, unmanaged := viewsOf(report, bulk.Digest(text))
	stored, err := rt.Conn.Last(ctx, bus.State, bus.StateSpace.Subject(shelf.Key))
	if err != nil {
		return err
	}
	var old string
	if rec, err := bus.ParseRecord(stored); err == nil {
		old = rec.Object.(*v1alpha1.RunningConfig).GetStatus().GetReport()
	}
	if old == running.GetStatus().GetReport() {
		return nil
	}
	if _, err := shelf.Put(ctx, text); err != nil {
		return err
	}
	// The RunningConfig goes last, since its digest says that both are up to date.
	for _, view := range []api.Object{unmanaged, running} {
		if err := store(ctx, rt, run, view, false); err != nil {
			return err
		}
	}
	if old == "" {
		return nil
	}
	return shelf.Drop(ctx, old)
}

func viewsOf(report netreport.Report, digest string) (*v1alpha1.RunningConfig, *v1alpha1.UnManagedConfig) {
	running := &v1alpha1.RunningConfigStatus{Leaves: int32(len(report.Leaves)), Report: digest, Truncated: len(report.Running) > maxViewBytes}
	if !running.GetTruncated() {
		running.Value = &v1alpha1.RawJSON{Text: string(report.Running)}
	}
	all, room := report.Unmanaged(), maxViewBytes
	unmanaged := &v1alpha1.UnManagedConfigStatus{Leaves: int32(len(all)), Deviations: all}
	for i, d := range all {
		const fieldNames = 40
		if room -= proto.Size(d) + fieldNames; room < 0 {
			unmanaged.Deviations, unmanaged.Truncated = all[:i], true
			break
		}
	}
	return &v1alpha1.RunningConfig{Status: running}, &v1alpha1.UnManagedConfig{Status: unmanaged}
}

func store(ctx context.Context, rt *reconcile.Runtime, run *targetRun, view api.Object, deleted bool) error {
	api.Stamp(view)
	key, meta, created := run.Key().Sibling(api.KindOf(view).Token, run.Key().Name), view.GetMetadata(), timestamppb.New(run.Created().Truncate(time.Second))
	meta.Name, meta.Namespace, meta.Generation, meta.CreationTimestamp = key.Name, key.Namespace, 1, created
	ready := &v1alpha1.Condition{Type: api.Ready, Status: api.True, Reason: api.ReasonReconciled, ObservedGeneration: 1, LastTransitionTime: created}
	if deleted {
		ready.Status, ready.Reason, ready.Message = api.False, api.ReasonDeleted, api.NothingLeft
	}
	api.SetConditions(view, 1, []*v1alpha1.Condition{ready})
	msg, err := (&bus.Record{Key: key, Object: view, Origin: bus.Direct, Writer: rt.Replica, Deleted: deleted}).Msg()
	if err != nil {
		return err
	}
	msg.Header.Set(bus.InstallationHeader, rt.Installation)
	last, err := rt.Conn.Last(ctx, bus.State, msg.Subject)
	if err == nil && string(last.Data) != string(msg.Data) && (!deleted || !last.Gone()) {
		_, err = rt.Conn.Swap(ctx, msg, last.Seq)
	}
	return err
}

// removeViews leaves a small last record of each, which tells every watcher at once.
func removeViews(ctx context.Context, rt *reconcile.Runtime, run *targetRun) error {
	errs := netreport.Shelf(rt.Conn, run.Key()).Clear(ctx)
	for _, view := range []api.Object{&v1alpha1.RunningConfig{}, &v1alpha1.UnManagedConfig{}} {
		errs = errors.Join(errs, store(ctx, rt, run, view, true))
	}
	return errs
}
