package control

import (
	"context"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
)

// Screen returns an error if values give in clear text what a Target's Schema marks as secret.
// Without the Schema it cannot tell, and the Config's reconciler refuses them later.
type Screen func(ctx context.Context, target api.Key, values []*v1alpha1.ConfigBlob) error

// glance reads a mirror without depending on it.
type glance api.Key

func (g glance) Key() api.Key     { return api.Key(g) }
func (glance) Created() time.Time { return time.Time{} }
func (glance) DependOn(string)    {}

func (c *control) screen(ctx context.Context, target api.Key, values []*v1alpha1.ConfigBlob) error {
	key := target.Sibling("schema", c.targets.Get(glance(target), target).GetSpec().GetSchema())
	if digest := c.schemas.Get(glance(target), key).GetStatus().GetDigest(); digest != "" {
		if model, _ := c.models.get(ctx, key, digest); model != nil {
			return model.RefuseClearText(values)
		}
	}
	return nil
}

func (c *control) screenConfig(ctx context.Context, key api.Key, config *v1alpha1.Config) error {
	return c.screen(ctx, targetOf(key, config), config.GetSpec().GetConfig())
}
