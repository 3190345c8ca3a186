package pool

import (
	"context"

	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/services/ipam/internal/cloud"
	"keelson.dev/keelson/services/ipam/internal/placement"
)

// Finish makes a pass over a pool that is being deleted. It is done when the result has neither a
// problem nor an error.
func Finish(ctx context.Context, pool Pool, rt Runtime) Result {
	if !placement.Releases(pool.Spec) {
		return Result{}
	}
	pool.Deleting = true
	untouched := !pool.hasAllocated()
	site, err := pool.Open(ctx, pool.Spec.GetProvider(), pool.Spec.GetRegion())
	if err != nil && untouched {
		return Result{}
	}
	if allocated := pool.Status.GetAllocated(); err != nil && len(allocated) > 0 {
		// The spec may name a provider that never worked. The addresses know their own.
		pool.Spec = proto.CloneOf(pool.Spec)
		pool.Spec.Provider, pool.Spec.Region = allocated[0].GetProvider(), allocated[0].GetRegion()
		site, err = pool.Open(ctx, pool.Spec.GetProvider(), pool.Spec.GetRegion())
	}
	if err != nil {
		return Result{Err: err}
	}
	r := Run(ctx, pool, rt)
	// A pool whose credentials never worked has nothing, and must not be stuck for want of them.
	if untouched && len(r.Status.GetAllocated()) == 0 && cloud.KindOf(r.Err) == cloud.Refused {
		return Result{}
	}
	if r.Err != nil || r.Problem.Reason != "" {
		return r
	}
	if marker, ok := site.Provider.(cloud.Marker); ok {
		if r.Err = rt.Claim(ctx, r.Status); r.Err == nil {
			r.Err = marker.Dismiss(ctx, pool.Owner)
		}
		// An empty project costs nothing, and is not worth a deletion that never ends.
		if cloud.KindOf(r.Err) == cloud.Refused {
			r.Err = nil
		}
	}
	return r
}
