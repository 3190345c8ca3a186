package objects

import (
	"crypto/sha256"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/secret"
	"keelson.dev/keelson/services/bridge/internal/kube"
)

// resource is all that is cached of a custom resource.
type resource struct {
	*kube.Meta
	// manifest is the body of its intent.
	manifest []byte
	secrets  []api.Key
	// status is the digest of its status as Keelson would write it.
	status [sha256.Size]byte
	ready  *v1alpha1.Condition
	// theirs says that the spec names another controller, whose status it is to write.
	theirs bool
}

// manifest has the spec as the API server gave it, so that the service can say what is wrong with it.
type manifest struct {
	APIVersion string         `json:"apiVersion"`
	Kind       string         `json:"kind"`
	Metadata   *kube.Meta     `json:"metadata"`
	Spec       jsontext.Value `json:"spec,omitzero"`
}

func decodeResource(key api.Key, meta *kube.Meta, raw []byte) (*resource, error) {
	var given struct {
		Spec jsontext.Value `json:"spec"`
	}
	if err := json.Unmarshal(raw, &given); err != nil {
		return nil, err
	}
	kind := api.KindByToken(key.Kind)
	data, err := json.Marshal(manifest{APIVersion: api.APIVersion, Kind: kind.Name, Spec: given.Spec, Metadata: &kube.Meta{
		Name: meta.Name, Namespace: meta.Namespace, UID: meta.UID, Generation: meta.Generation,
		CreationTimestamp: meta.CreationTimestamp, Labels: meta.Labels, Annotations: meta.Annotations,
	}}, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	// Faults are for the service to report.
	obj, _ := kind.Unmarshal(raw)
	status, err := api.Marshal(api.StatusOf(obj))
	r := &resource{Meta: meta, manifest: data, status: sha256.Sum256(status), ready: api.ConditionOf(obj, api.Ready)}
	if rec, ok := obj.(*v1alpha1.ResourceRecommend); ok {
		r.theirs = rec.Foreign()
	}
	api.ClearStatus(obj)
	r.secrets = secretsOf(key, obj)
	return r, err
}

func secretsOf(key api.Key, obj api.Object) []api.Key {
	return slices.DeleteFunc(api.References(key, obj), func(ref api.Key) bool { return ref.Kind != secret.Kind })
}

func (r *resource) finalized() bool { return slices.Contains(r.Finalizers, finalizer) }

func (r *resource) uses() []api.Key {
	if r == nil {
		return nil
	}
	return r.secrets
}

func (r *resource) apply(key api.Key) *bus.Intent {
	return &bus.Intent{Key: key, Op: bus.Apply, Origin: bus.Bridge, TakeOver: r.Says(kube.TakeOver), Data: r.manifest}
}

// tombstone never takes over, and names the UID, so it can delete only this resource's own object.
func (r *resource) tombstone(key api.Key) *bus.Intent {
	in := &bus.Intent{Key: key, Op: bus.Delete, Origin: bus.Bridge}
	if r.Says(abandon) {
		in.Op = bus.Abandon
	}
	// Strings from the API server cannot fail.
	in.Data, _ = json.Marshal(manifest{APIVersion: api.APIVersion, Kind: api.KindByToken(key.Kind).Name, Metadata: &kube.Meta{Name: r.Name, UID: r.UID}})
	return in
}
