package kube

import (
	"context"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"keelson.dev/keelson/libs/api"
)

// CopyLabel marks the resources that the bridge has made itself, and may replace or delete.
const CopyLabel = api.Group + "/copy"

// PutCopy makes a resource with a status, or replaces the version that was seen. A namespace that
// Kubernetes lacks, or is deleting, gets none.
func (c *Client) PutCopy(ctx context.Context, key api.Key, seen *Meta, status jsontext.Value) error {
	kind, meta := api.KindByToken(key.Kind), &Meta{Name: key.Name, Namespace: key.Namespace, Labels: map[string]string{CopyLabel: "true"}}
	method, at := http.MethodPost, path(kind, key.Namespace)
	if seen != nil {
		method, at, meta.ResourceVersion = http.MethodPut, at+"/"+key.Name, seen.ResourceVersion
	}
	_, err := c.write(ctx, method, at, "application/json", struct {
		APIVersion string         `json:"apiVersion"`
		Kind       string         `json:"kind"`
		Metadata   *Meta          `json:"metadata"`
		Status     jsontext.Value `json:"status"`
	}{api.APIVersion, kind.Name, meta, status})
	if refused(err, http.StatusNotFound) || refused(err, http.StatusForbidden) && strings.Contains(err.Error(), "being terminated") {
		return nil
	}
	return err
}

// DeleteCopy deletes the resource that was seen.
func (c *Client) DeleteCopy(ctx context.Context, kind *api.Kind, seen *Meta) error {
	options := map[string]map[string]string{"preconditions": {"uid": seen.UID}}
	_, err := c.write(ctx, http.MethodDelete, path(kind, seen.Namespace)+"/"+seen.Name, "application/json", options)
	if refused(err, http.StatusNotFound) {
		return nil
	}
	return err
}
