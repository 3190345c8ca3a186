package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// Subjects in Meta. A cluster's binding holds the UID of its kube-system namespace.
const (
	InstallationSubject = MetaPrefix + "installation"
	BindingPrefix       = MetaPrefix + "cluster."
)

// Installation is what all processes on one NATS share.
type Installation struct {
	// ID marks what this installation owns at providers.
	ID string `json:"id"`
	// SealKey is the public key to which secrets are sealed.
	SealKey string `json:"sealKey,omitempty"`
	// Restoring keeps the services stopped while a backup is being restored.
	Restoring bool `json:"restoring,omitempty"`
}

// ParseInstallation reads the installation, which has no ID if the entry is Gone.
func ParseInstallation(e Entry) (inst Installation, err error) {
	if !e.Gone() {
		err = json.Unmarshal(e.Data, &inst)
	}
	return inst, err
}

// Installation returns the installation, which has no ID before a service has run.
func (c *Conn) Installation(ctx context.Context) (Installation, error) {
	e, err := c.Last(ctx, Meta, InstallationSubject)
	if err != nil {
		return Installation{}, err
	}
	return ParseInstallation(e)
}

// UpdateInstallation stores what change makes of the installation, if that is different.
func (c *Conn) UpdateInstallation(ctx context.Context, change func(*Installation) error) (Installation, error) {
	for {
		e, err := c.Last(ctx, Meta, InstallationSubject)
		if err != nil {
			return Installation{}, err
		}
		old, err := ParseInstallation(e)
		if err != nil {
			return old, fmt.Errorf("the installation's record is damaged: %w", err)
		}
		inst := old
		if err := change(&inst); err != nil || inst == old {
			return inst, err
		}
		data, err := json.Marshal(inst)
		if err != nil {
			return inst, err
		}
		_, err = c.Swap(ctx, NewMsg(InstallationSubject, data), e.Seq)
		if (!errors.Is(err, ErrConflict) && !passing(err)) || ctx.Err() != nil {
			return inst, err
		}
	}
}
