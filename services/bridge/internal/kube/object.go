package kube

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"keelson.dev/keelson/libs/api"
)

// TakeOver is the annotation by which a resource or a Secret replaces one of another origin.
const TakeOver = api.Group + "/take-over"

// Meta is the metadata of one version of an object.
type Meta struct {
	Name              string            `json:"name"`
	Namespace         string            `json:"namespace,omitempty"`
	UID               string            `json:"uid"`
	ResourceVersion   string            `json:"resourceVersion,omitempty"`
	Generation        int64             `json:"generation,omitzero"`
	CreationTimestamp time.Time         `json:"creationTimestamp,omitzero"`
	DeletionTimestamp time.Time         `json:"deletionTimestamp,omitzero"`
	Labels            map[string]string `json:"labels,omitempty"`
	Annotations       map[string]string `json:"annotations,omitempty"`
	Finalizers        []string          `json:"finalizers,omitempty"`

	outdated atomic.Bool
}

type envelope struct {
	Metadata Meta `json:"metadata"`
}

// Outdated reports whether a patch has shown that there is a later version, which the watch will bring.
func (m *Meta) Outdated() bool { return m.outdated.Load() }

// Says reports whether an annotation is "true".
func (m *Meta) Says(annotation string) bool { return m.Annotations[annotation] == "true" }

// path returns where the objects of a kind are, in one namespace or in all.
func path(kind *api.Kind, namespace string) string {
	p := "/api/v1/"
	if version := kind.APIVersion(); version != "v1" {
		p = "/apis/" + version + "/"
	}
	if namespace != "" {
		p += "namespaces/" + namespace + "/"
	}
	return p + kind.GetPlural()
}

type metaPatch struct {
	UID             string             `json:"uid"`
	ResourceVersion string             `json:"resourceVersion"`
	Finalizers      *[]string          `json:"finalizers,omitzero"`
	Annotations     map[string]*string `json:"annotations,omitzero"`
}

// SetFinalizers replaces an object's finalizers. Like every patch it applies only to the version
// that was seen, and reports whether it did.
func (c *Client) SetFinalizers(ctx context.Context, kind *api.Kind, seen *Meta, finalizers []string) (bool, error) {
	c.rush.note()
	defer c.rush.note()
	return c.patchMeta(ctx, kind, seen, metaPatch{Finalizers: &finalizers})
}

// Annotate sets annotations, and removes those whose value is empty.
func (c *Client) Annotate(ctx context.Context, kind *api.Kind, seen *Meta, annotations map[string]string) (bool, error) {
	values := map[string]*string{}
	for name, value := range annotations {
		if values[name] = nil; value != "" {
			values[name] = &value
		}
	}
	return c.patchMeta(ctx, kind, seen, metaPatch{Annotations: values})
}

func (c *Client) patchMeta(ctx context.Context, kind *api.Kind, seen *Meta, p metaPatch) (bool, error) {
	p.UID, p.ResourceVersion = seen.UID, seen.ResourceVersion
	return c.patch(ctx, kind, seen, "", "application/merge-patch+json", map[string]metaPatch{"metadata": p})
}

// SetStatus replaces an object's status.
func (c *Client) SetStatus(ctx context.Context, kind *api.Kind, seen *Meta, status jsontext.Value) (bool, error) {
	c.rush.note()
	defer c.rush.note()
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	return c.patch(ctx, kind, seen, "/status", "application/json-patch+json", []operation{
		{"test", "/metadata/uid", seen.UID},
		{"replace", "/metadata/resourceVersion", seen.ResourceVersion},
		{"add", "/status", status},
	})
}

func (c *Client) patch(ctx context.Context, kind *api.Kind, seen *Meta, subresource, contentType string, patch any) (bool, error) {
	now, err := c.write(ctx, http.MethodPatch, path(kind, seen.Namespace)+"/"+seen.Name+subresource, contentType, patch)
	if refused(err, http.StatusConflict) {
		seen.outdated.Store(true)
		return false, nil
	} else if err != nil {
		return false, err
	}
	seen.outdated.Store(now.ResourceVersion != seen.ResourceVersion)
	return true, nil
}
