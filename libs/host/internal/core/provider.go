package core

import (
	"context"
	"fmt"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/reconcile"
)

type providerRun = reconcile.Run[*v1alpha1.Provider]

// checkProvider calls no provider: what an account may do shows on the objects that use it.
func (c *core) checkProvider(_ context.Context, run *providerRun) error {
	spec := run.Object.GetSpec()
	if run.Key().Name == account.Builtin {
		return reconcile.Stalled("ReservedName", "builtin always means Keelson's own DNS server; give this Provider another name")
	}
	// Each service has its own default accounts, so only the one that uses this can judge it.
	if spec.GetSecretRef() == nil {
		return nil
	}
	_, deleted, err := c.Accounts.Of(run, spec)
	if deleted {
		return reconcile.Waiting("SecretDeleted", "the Secret %s has been deleted; its last value is used until this Provider is deleted or names another", spec.GetSecretRef().GetName())
	}
	return err
}

// releaseProvider keeps a Provider until its last user has cleaned up.
func (c *core) releaseProvider(ctx context.Context, run *providerRun) error {
	users, err := c.rt.Conn.Users(ctx, run.Key())
	if err != nil || len(users) == 0 {
		return err
	}
	run.After(patience(run.Object.GetMetadata().GetDeletionTimestamp().AsTime()))
	more := ""
	if len(users) > 1 {
		more = fmt.Sprintf(" and %d more", len(users)-1)
	}
	return reconcile.Waiting(api.ReasonDeleting, "it is kept while it is used by %s%s", users[0], more)
}
