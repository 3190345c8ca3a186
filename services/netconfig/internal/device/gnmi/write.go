package gnmi

import (
	"context"
	"errors"
	"fmt"
	"slices"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	ext "github.com/openconfig/gnmi/proto/gnmi_ext"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"keelson.dev/keelson/libs/yang/codec"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
	"keelson.dev/keelson/services/netconfig/internal/device"
)

func commit(c *ext.Commit) []*ext.Extension {
	return []*ext.Extension{{Ext: &ext.Extension_Commit{Commit: c}}}
}

// Write tries the commit-confirmed extension, which Capabilities has no way to announce. A device
// without it says Unimplemented, or passes over it and then finds nothing to confirm.
func (d *session) Write(ctx context.Context, tx device.Transaction) error {
	req, err := d.request(tx)
	if err != nil {
		return &device.Refusal{Cause: err.Error()}
	}
	if tx.ConfirmWithin > 0 {
		req.Extension = commit(&ext.Commit{Id: tx.ID, Action: &ext.Commit_Commit{
			Commit: &ext.CommitRequest{RollbackDuration: durationpb.New(tx.ConfirmWithin)},
		}})
	}
	if _, err = d.client.Set(ctx, req); status.Code(err) == codes.Unimplemented && req.Extension != nil {
		req.Extension = nil
		_, err = d.client.Set(ctx, req)
	}
	if err != nil {
		return refusal(err)
	}
	if err := tx.Verify(ctx); err != nil || req.Extension == nil {
		return err
	}
	_, err = d.client.Set(ctx, &pb.SetRequest{Extension: commit(&ext.Commit{Id: tx.ID, Action: &ext.Commit_Confirm{Confirm: &ext.CommitConfirm{}}})})
	if _, answered := errors.AsType[*device.Refusal](refusal(err)); answered {
		// Whether the change has stayed shows on the device.
		return tx.Verify(ctx)
	} else if err != nil {
		return fmt.Errorf("confirming the change: %w", err)
	}
	return nil
}

// Abort ignores the answer, which mostly is that there is nothing to cancel.
func (d *session) Abort(ctx context.Context, id string) {
	_, _ = d.client.Set(ctx, &pb.SetRequest{Extension: commit(&ext.Commit{Id: id, Action: &ext.Commit_Cancel{Cancel: &ext.CommitCancel{}}})})
}

func refusal(err error) error {
	s := status.Convert(err)
	switch s.Code() {
	case codes.OK, codes.Unavailable, codes.DeadlineExceeded, codes.Canceled, codes.Internal:
		return err
	}
	busy := slices.Contains([]codes.Code{codes.Aborted, codes.FailedPrecondition, codes.ResourceExhausted}, s.Code())
	return &device.Refusal{Cause: s.Code().String() + ": " + s.Message(), Busy: busy}
}

// request rewrites, since gNMI cannot move an entry and some devices append to a leaf-list.
func (d *session) request(tx device.Transaction) (*pb.SetRequest, error) {
	req := &pb.SetRequest{}
	for _, c := range tree.Rewrites(tx.Changes) {
		if c.Op == tree.Delete {
			req.Delete = append(req.Delete, d.path(c.Path))
		} else if err := d.update(req, c.Path, c.New); err != nil {
			return nil, err
		}
	}
	return req, nil
}

func (d *session) update(req *pb.SetRequest, path schema.Path, n *tree.Node) error {
	if d.encoding != pb.Encoding_PROTO {
		value, err := codec.GNMIJSON(n)
		req.Update = append(req.Update, &pb.Update{Path: d.path(path), Val: value})
		return err
	}
	for at, leaf := range n.Leaves(path) {
		one, err := codec.GNMILeaves(at, leaf, false)
		if err != nil {
			return err
		}
		req.Update = append(req.Update, &pb.Update{Path: d.path(at), Val: one[0].GetVal()})
	}
	return nil
}
