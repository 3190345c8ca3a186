// Package device says what the service needs of a management protocol.
package device

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

// MaxReplyBytes bounds one reply of a device.
const MaxReplyBytes = 256 << 20

// Session is a connection to one device. Read, Write and Abort are never called at the same time.
type Session interface {
	Capabilities() []string
	// Read returns known with at least the scopes read afresh. The faults are values that were left out.
	Read(ctx context.Context, known *tree.Node, scopes []schema.Path) (*tree.Node, fault.List, error)
	// Write makes all changes or none. After an error that is not a Refusal, either may be so.
	Write(ctx context.Context, tx Transaction) error
	// Abort undoes the transaction with this ID, if an earlier session left it unconfirmed.
	Abort(ctx context.Context, id string)
	// Watch begins to report where the device may differ from what known returns. That goes on
	// during wait, which returns when the session has failed or is closed.
	Watch(ctx context.Context, known func() *tree.Node, stale func(schema.Path)) (wait func() error, err error)
	Close()
}

// Transaction is one write.
type Transaction struct {
	ID      string
	Changes []tree.Change
	// ConfirmWithin is after how long the device, if it can, undoes a write that was not confirmed; 0 for never.
	ConfirmWithin time.Duration
	// Verify is called between the write and its confirmation, and may Read.
	Verify func(context.Context) error
}

// Refusal is a device's answer that it has not made a change.
type Refusal struct {
	Cause string
	// Busy says that the change was not at fault.
	Busy bool
}

func (r *Refusal) Error() string { return r.Cause }

// ErrUntrusted is wrapped by the error for a device that has not proved who it is.
var ErrUntrusted = errors.New("the device is not trusted")

// Fingerprint writes the digest of a certificate or host key as OpenSSH does.
func Fingerprint(data []byte) string {
	sum := sha256.Sum256(data)
	return "SHA256:" + base64.RawStdEncoding.EncodeToString(sum[:])
}

// Untrusted returns the error that shows the fingerprint, and the field to put it in.
func Untrusted(why, fingerprint, field string) error {
	return fmt.Errorf("%w: %s; if its fingerprint %s is right, put that in %s", ErrUntrusted, why, fingerprint, field)
}

// Usable returns an error if a reply's faults mean that its tree cannot be taken for the device's configuration.
func Usable(faults fault.List) error {
	for _, f := range faults {
		switch f.Rule {
		case fault.Syntax:
			// The parser's message could quote a secret.
			return fmt.Errorf("the device's reply is malformed at line %d", f.Line)
		case fault.Name:
			return fmt.Errorf("the device's reply does not fit the Schema: %s; name the modules to implement in its spec.modules", f.Message)
		}
	}
	return nil
}
