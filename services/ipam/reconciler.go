package ipam

import (
	"context"
	"errors"
	"strings"
	"time"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/match"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/services/ipam/internal/cloud"
	"keelson.dev/keelson/services/ipam/internal/placement"
	"keelson.dev/keelson/services/ipam/internal/pool"
	"keelson.dev/keelson/services/ipam/internal/providers"
)

type poolRun = reconcile.Run[*v1alpha1.FloatingIPPool]

// reconciler joins the runtime to package pool, which observes, decides and acts.
type reconciler struct {
	timing      pool.Timing
	nodes       *match.Nodes
	accounts    *account.Resolver
	inventories *providers.Registry
	pools       *reconcile.Index[*v1alpha1.FloatingIPPool]
	records     reconcile.Children[*v1alpha1.FloatingIPPool, *v1alpha1.DNSRecord]
}

func (r *reconciler) reconcile(ctx context.Context, run *poolRun) error {
	p, err := r.surroundings(run)
	if err != nil {
		return report(run, err)
	}
	err = conclude(run, pool.Run(ctx, p, fence{run}))
	// The record's trouble is shown unless the addresses have some of their own.
	if dnsErr := r.publish(ctx, run); dnsErr != nil && (err == nil || (isProgress(err) && !isProgress(dnsErr))) {
		err = dnsErr
	} else if reconcile.IsFailure(dnsErr) {
		run.After(r.timing.Poll)
	}
	return report(run, err)
}

func (r *reconciler) cleanup(ctx context.Context, run *poolRun) error {
	p, err := r.surroundings(run)
	if err == nil {
		err = conclude(run, pool.Finish(ctx, p, fence{run}))
	}
	return report(run, err)
}

// publish keeps the pool's DNSRecord. Until the pool has had an active address there is none.
func (r *reconciler) publish(ctx context.Context, run *poolRun) error {
	spec, addresses := run.Object.GetSpec(), run.Object.GetStatus().GetDnsAddresses()
	if spec.GetDnsRecordSet() == nil {
		return r.records.Remove(ctx, run, "")
	}
	if len(addresses) == 0 {
		return nil
	}
	_, err := r.records.Ensure(ctx, run, "", spec.GetDnsRecordSet().Record(spec.GetProvider(), addresses))
	return err
}

// conclude takes a pass's result into the run, and returns what Ready is to say.
func conclude(run *poolRun, result pool.Result) error {
	if result.Status != nil {
		run.Object.Status = result.Status
		warnOfUntagged(run)
	}
	if !result.Due.IsZero() {
		run.After(time.Until(result.Due))
	}
	problem, err := result.Problem, result.Err
	if err != nil && problem.Message != "" {
		err = explained{problem.Message, err}
	}
	switch _, fromProvider := errors.AsType[*cloud.Error](err); {
	case cloud.KindOf(err) == cloud.Throttled:
		return reconcile.Failed("RateLimited", err)
	case fromProvider || (err != nil && problem.Reason == placement.ProviderError):
		return reconcile.Failed(placement.ProviderError, err)
	case err != nil || problem.Reason == "":
		return err
	case problem.Reason == placement.AddressNotFound || problem.Reason == placement.AmbiguousAllocation:
		return reconcile.Stalled(problem.Reason, "%s", problem.Message)
	}
	return reconcile.Waiting(problem.Reason, "%s", problem.Message)
}

// recoverable is the condition that is False while only the status knows of an allocated address.
const recoverable = "Recoverable"

func warnOfUntagged(run *poolRun) {
	ips := placement.Untagged(run.Object.GetStatus())
	if len(ips) == 0 {
		run.ClearCondition(recoverable)
		return
	}
	run.SetCondition(recoverable, false, "Untagged", "the account keeps no marker for "+strings.Join(ips, ", ")+
		", so a pool that is made again would allocate anew: list them in its spec.ips. A token that may read and create tags marks those that are not presumed")
}

// explained shows one message, and keeps the failures behind it for the runtime to find a RetryAfter in.
type explained struct {
	message string
	err     error
}

func (e explained) Error() string { return e.message }
func (e explained) Unwrap() error { return e.err }

func isProgress(err error) bool {
	reason := reconcile.Reason(err)
	return reason == api.ReasonProgressing || reason == api.ReasonDeleting
}

// report repeats an error in status.error, where flipop's users look for it.
func report(run *poolRun, err error) error {
	if run.Object.Status.Error = ""; err != nil && !isProgress(err) {
		run.Object.Status.Error = err.Error()
	}
	return err
}

// fence is the pool.Runtime of a run.
type fence struct{ run *poolRun }

func (f fence) Checkpoint(ctx context.Context, status *v1alpha1.FloatingIPPoolStatus) error {
	f.run.Object.Status = status
	return f.run.Checkpoint(ctx)
}

func (f fence) Claim(ctx context.Context, status *v1alpha1.FloatingIPPoolStatus) error {
	f.run.Object.Status = status
	return f.run.Claim(ctx)
}

func (f fence) Lock(ctx context.Context, name string) (context.Context, func(), error) {
	return f.run.Lock(ctx, "ipam "+name)
}
