package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bulk"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/libs/secret"
	"keelson.dev/keelson/libs/yang/bundle"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/services/netconfig/internal/decide"
	"keelson.dev/keelson/services/netconfig/internal/device/netconf"
	"keelson.dev/keelson/services/netconfig/internal/site"
	"keelson.dev/keelson/services/netconfig/internal/source"
)

type schemaRun = reconcile.Run[*v1alpha1.Schema]

// recipe is what a Schema's digest names: all that a replica needs to compile it.
type recipe struct {
	Archive  string              `json:"archive"`
	Modules  []string            `json:"modules,omitempty"`
	Features map[string][]string `json:"features,omitempty"`
}

func (c *control) loadSchema(ctx context.Context, run *schemaRun) error {
	spec, status, generation := run.Object.GetSpec(), run.Object.GetStatus(), run.Object.GetMetadata().GetGeneration()
	if status.GetLoadedGeneration() == generation {
		// Files that were lost with their stream are fetched again.
		if _, err := c.shelf(run.Key()).Get(ctx, status.GetDigest()); !errors.Is(err, bulk.ErrMissing) {
			return err
		}
	}
	r := recipe{Archive: spec.GetPushed()}
	if r.Archive == "" {
		var err error
		if r, err = c.fetchSchema(ctx, run); err != nil {
			return err
		}
	}
	if len(spec.GetModules()) > 0 {
		r.Modules = spec.GetModules()
	}
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	digest, err := c.shelf(run.Key()).Put(ctx, text)
	if err != nil {
		return err
	}
	model, err := c.models.get(ctx, run.Key(), digest)
	if err != nil {
		return err
	}
	status.Digest, status.Modules, status.LoadedGeneration = digest, int32(len(model.Schema.Modules)), generation
	status.Provider, status.Version = spec.GetProvider(), spec.GetVersion()
	return nil
}

func (c *control) fetchSchema(ctx context.Context, run *schemaRun) (r recipe, err error) {
	var files bundle.Bundle
	for i, repo := range run.Object.GetSpec().GetRepositories() {
		login, err := c.login(run, repo.GetCredentials())
		if err != nil {
			return r, err
		}
		modules, err := source.Git(ctx, repo, login, &files)
		if err != nil {
			return r, reconcile.Failed("FetchFailed", fmt.Errorf("spec.repositories[%d]: %w", i, err))
		}
		r.Modules = append(r.Modules, modules...)
	}
	if name := run.Object.GetSpec().GetFromTarget(); name != "" {
		if r.Features, err = c.readSchemas(ctx, run, name, &files); err != nil {
			return r, err
		}
	} else if len(r.Modules) == 0 {
		return r, reconcile.Stalled("InvalidSchema", "spec.repositories: schema.models and schema.excludes leave no module to implement")
	}
	archive, err := files.Archive()
	if err == nil {
		r.Archive, err = c.shelf(run.Key()).Put(ctx, archive)
	}
	return r, err
}

func (c *control) readSchemas(ctx context.Context, run *schemaRun, name string, into *bundle.Bundle) (map[string][]string, error) {
	spec := c.targets.Get(run, run.Key().Sibling("target", name)).GetSpec()
	if spec == nil {
		return nil, reconcile.Waiting("TargetNotFound", "spec.fromTarget: there is no Target %s in this namespace", name)
	} else if spec.GetProtocol() != "netconf" {
		return nil, reconcile.Stalled("InvalidSchema", "spec.fromTarget: only NETCONF can hand out modules; use git or `keelson schema push`")
	}
	login, err := c.login(run, spec.GetCredentials())
	if err != nil {
		return nil, err
	}
	var opts schema.Options
	client, err := netconf.Connect(ctx, spec, login)
	if err == nil {
		defer client.Close()
		opts, err = client.Schemas(ctx, into)
	}
	if err != nil {
		return nil, reconcile.Failed("FetchFailed", fmt.Errorf("the Target %s: %w", name, err))
	}
	return opts.Features, nil
}

func (c *control) login(r reconcile.Reader, name string) (values secret.Values, err error) {
	if name != "" {
		values, _, err = c.vault.Open(r, name)
	}
	return values, err
}

func (c *control) releaseSchema(ctx context.Context, run *schemaRun) error {
	if err := keptFor(c.users.Lookup(run, run.Key().Path())); err != nil {
		return err
	}
	if err := run.Claim(ctx); err != nil {
		return err
	}
	return c.shelf(run.Key()).Clear(ctx)
}

// models compiles each Schema once on a replica, for all its Targets.
type models struct {
	conn *bus.Conn

	mu    sync.Mutex
	known map[modelID]*compiled
}

type modelID struct {
	key    api.Key
	digest string
}

type compiled struct {
	sync.Mutex
	model *site.Model
}

func (m *models) keepOnly(key api.Key, digest string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.known, func(id modelID, _ *compiled) bool { return id.key == key && id.digest != digest })
}

func (m *models) slot(id modelID) *compiled {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.known == nil {
		m.known = map[modelID]*compiled{}
	}
	if m.known[id] == nil {
		m.known[id] = &compiled{}
	}
	return m.known[id]
}

func (m *models) get(ctx context.Context, key api.Key, digest string) (*site.Model, error) {
	slot, shelf := m.slot(modelID{key, digest}), bulk.Shelf{Conn: m.conn, Key: key}
	slot.Lock()
	defer slot.Unlock()
	if slot.model != nil {
		return slot.model, nil
	}
	var r recipe
	data, err := shelf.Get(ctx, digest)
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err == nil {
		data, err = shelf.Get(ctx, r.Archive)
	}
	if errors.Is(err, bulk.ErrMissing) {
		return nil, reconcile.Failed("FilesMissing", fmt.Errorf("%w; run `keelson schema push` again, or change the Schema's spec", err))
	} else if err != nil {
		return nil, err
	}
	model, err := bundle.Compile(data, schema.Options{Modules: r.Modules, Features: r.Features})
	if err != nil {
		return nil, reconcile.Stalled("InvalidSchema", "%w", err)
	}
	slot.model = &site.Model{Model: model, Sensitive: decide.SensitiveLeaves(model.Schema)}
	return slot.model, nil
}
