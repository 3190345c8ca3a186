// Package netreport is the whole account of a network device, which the netconfig service stores
// and clients read: its configuration and who owns each leaf. It holds no secrets.
package netreport

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bulk"
	"keelson.dev/keelson/libs/bus"
)

// The reasons of deviations.
const (
	NotApplied = "NOT_APPLIED"
	Overruled  = "OVERRULED"
	Unhandled  = "UNHANDLED"
)

// Report describes one device.
type Report struct {
	// Running is its configuration as RFC 7951 JSON.
	Running jsontext.Value `json:"running"`
	Leaves  []Leaf         `json:"leaves"`
}

// Leaf is one value on a device.
type Leaf struct {
	Path  string `json:"path"`
	Value string `json:"value"`
	// Owner is the Config that wins the leaf, if any sets it.
	Owner string `json:"owner,omitempty"`
	// Drifted says that the owner wants another value.
	Drifted bool `json:"drifted,omitzero"`
}

// Unmanaged returns the leaves without an owner.
func (r Report) Unmanaged() (found []*v1alpha1.Deviation) {
	for _, leaf := range r.Leaves {
		if leaf.Owner == "" {
			found = append(found, &v1alpha1.Deviation{Path: leaf.Path, ActualValue: leaf.Value, Reason: Unhandled})
		}
	}
	return found
}

// Shelf returns where the reports of the device with the key's name are.
func Shelf(conn *bus.Conn, key api.Key) bulk.Shelf {
	return bulk.Shelf{Conn: conn, Key: key.Sibling("runningconfig", key.Name)}
}

// Load returns the latest report of the device with the key's name.
func Load(ctx context.Context, conn *bus.Conn, key api.Key) (r Report, err error) {
	shelf := Shelf(conn, key)
	// A newer report may take the place of the one that the record named.
	for range 3 {
		e, failed := conn.Last(ctx, bus.State, bus.StateSpace.Subject(shelf.Key))
		if failed != nil {
			return r, failed
		}
		rec, failed := bus.ParseRecord(e)
		if e.Gone() || failed != nil || rec.Deleted {
			return r, fmt.Errorf("%s has not been read; `keelson describe target %s` says why", key.Sibling("target", key.Name), key.Name)
		}
		var data []byte
		if data, err = shelf.Get(ctx, rec.Object.(*v1alpha1.RunningConfig).GetStatus().GetReport()); err == nil {
			err = json.Unmarshal(data, &r)
		}
		if !errors.Is(err, bulk.ErrMissing) {
			break
		}
	}
	return r, err
}

// Complete puts back what a RunningConfig or UnManagedConfig had to leave out. It leaves other objects alone.
func Complete(ctx context.Context, conn *bus.Conn, key api.Key, obj api.Object) (err error) {
	var r Report
	switch view := obj.(type) {
	case *v1alpha1.RunningConfig:
		if s := view.GetStatus(); s.GetTruncated() {
			r, err = Load(ctx, conn, key)
			s.Value, s.Truncated = &v1alpha1.RawJSON{Text: string(r.Running)}, false
		}
	case *v1alpha1.UnManagedConfig:
		if s := view.GetStatus(); s.GetTruncated() {
			r, err = Load(ctx, conn, key)
			s.Deviations, s.Truncated = r.Unmanaged(), false
		}
	}
	return err
}
