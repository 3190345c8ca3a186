package netconf

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/secret"
	"keelson.dev/keelson/libs/yang/codec"
	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
	"keelson.dev/keelson/services/netconfig/internal/device"
)

type session struct {
	*Client
	schema *schema.Schema
}

// Dial connects to a device, and checks that it can be written.
func Dial(ctx context.Context, spec *v1alpha1.TargetSpec, login secret.Values, s *schema.Schema) (device.Session, error) {
	c, err := Connect(ctx, spec, login)
	if err != nil {
		return nil, err
	}
	if !c.has("candidate") && !c.has("writable-running") {
		c.Close()
		return nil, errors.New("the device offers neither a candidate nor a writable running datastore")
	}
	return &session{c, s}, nil
}

func (d *session) Capabilities() []string {
	base := "base:1.0"
	if d.chunked {
		base = "base:1.1"
	}
	used := []string{"candidate", "confirmed-commit", "rollback-on-error", "validate", "writable-running"}
	return append([]string{base}, slices.DeleteFunc(used, func(name string) bool { return !d.has(name) })...)
}

func (d *session) isNetconfd() bool {
	return slices.ContainsFunc(d.offered, func(uri string) bool { return strings.Contains(uri, "module=yuma") })
}

// Read reads everything, whatever the scopes.
func (d *session) Read(ctx context.Context, _ *tree.Node, _ []schema.Path) (*tree.Node, fault.List, error) {
	message, r, err := d.call(ctx, "<get-config><source><running/></source></get-config>")
	if err == nil && r.Data == nil {
		err = errors.New("the reply has no data")
	}
	if err != nil {
		// This is no Refusal of a write, even in the middle of one.
		return nil, nil, errors.New("get-config: " + err.Error())
	}
	root, faults := codec.DecodeXML(d.schema, message, codec.Options{SkipForeign: true, Loose: true})
	return root, faults, device.Usable(faults)
}

func (d *session) Write(ctx context.Context, tx device.Transaction) error {
	removal := "delete"
	if d.chunked {
		removal = "remove"
	}
	// netconfd accepts the move of an entry, and does not make it.
	if d.isNetconfd() {
		tx.Changes = tree.Rewrites(tx.Changes)
	}
	config, err := codec.EncodeEdit(tx.Changes, removal)
	if err != nil {
		return &device.Refusal{Cause: err.Error()}
	}
	target, write, options := "<target><running/></target>", d.writeRunning, ""
	if d.has("candidate") {
		target, write = "<target><candidate/></target>", d.writeCandidate
	}
	if d.has("rollback-on-error") {
		options = "<error-option>rollback-on-error</error-option>"
	}
	// The lock is denied while the candidate has somebody else's changes, which are not ours to discard.
	if err := d.do(ctx, "<lock>"+target+"</lock>"); err != nil {
		if refusal, ok := errors.AsType[*device.Refusal](err); ok {
			refusal.Busy = true
		}
		return err
	}
	err = write(ctx, "<edit-config>"+target+options+string(config)+"</edit-config>", tx)
	if _, refused := errors.AsType[*device.Refusal](err); err != nil && !refused || d.do(ctx, "<unlock>"+target+"</unlock>") != nil {
		d.Close()
	}
	return err
}

func (d *session) writeRunning(ctx context.Context, edit string, tx device.Transaction) error {
	err := d.do(ctx, edit)
	if err == nil {
		return tx.Verify(ctx)
	} else if !d.has("rollback-on-error") {
		return errors.New("the device may have taken a part of the change before it refused: " + err.Error())
	}
	return err
}

func (d *session) writeCandidate(ctx context.Context, edit string, tx device.Transaction) error {
	steps, commit := []string{edit}, "<commit/>"
	if d.has("validate") {
		steps = append(steps, "<validate><source><candidate/></source></validate>")
		// After a validate, netconfd answers a commit with ok and commits nothing.
		if d.isNetconfd() {
			steps = append(steps, "<discard-changes/>", edit)
		}
	}
	confirmed := tx.ConfirmWithin > 0 && d.has("confirmed-commit")
	if confirmed {
		commit = fmt.Sprintf("<commit><confirmed/><confirm-timeout>%.0f</confirm-timeout></commit>", math.Ceil(tx.ConfirmWithin.Seconds()))
	}
	if err := d.do(ctx, append(steps, commit)...); err != nil {
		if d.do(ctx, "<discard-changes/>") != nil {
			d.Close()
		}
		return err
	}
	if err := tx.Verify(ctx); err != nil || !confirmed {
		return err
	}
	if err := d.do(ctx, "<commit/>"); err != nil {
		return errors.New("confirming the change: " + err.Error())
	}
	return nil
}

// Abort has nothing to do: an unconfirmed commit ends with its session (RFC 6241 section 8.4.1).
func (*session) Abort(context.Context, string) {}

func (d *session) Watch(context.Context, func() *tree.Node, func(schema.Path)) (func() error, error) {
	return func() error { return fmt.Errorf("the connection has ended: %w", d.ssh.Wait()) }, nil
}
