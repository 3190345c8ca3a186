// Package kube is the bridge's way to the API server. It takes configuration, credentials and
// transport from client-go, and makes the requests itself: client-go's reflector hides when a
// watch is down, and retries where the bridge must first ask which cluster is answering.
package kube

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/connrotation"
)

const (
	probeTimeout = 5 * time.Second
	writeTimeout = 30 * time.Second
)

// Client has no rate limit of its own. Its callers bound how many requests are under way.
type Client struct {
	http   *http.Client
	base   string
	dialer *connrotation.Dialer
	fence  func() error
	rush   rush
}

// NewClient reads a kubeconfig, or the pod's own credentials if the path is empty. No write is
// sent while fence fails.
func NewClient(kubeconfig string, fence func() error) (*Client, error) {
	cfg, err := load(kubeconfig)
	if err != nil {
		return nil, err
	}
	c := &Client{fence: fence, dialer: connrotation.NewDialer((&net.Dialer{Timeout: probeTimeout}).DialContext)}
	cfg.Dial, cfg.UserAgent = c.dialer.DialContext, "keelson-bridge"
	base, _, err := rest.DefaultServerUrlFor(cfg)
	if err != nil {
		return nil, err
	}
	c.base = strings.TrimSuffix(base.String(), "/")
	c.http, err = rest.HTTPClientFor(cfg)
	return c, err
}

func load(kubeconfig string) (*rest.Config, error) {
	if kubeconfig == "" {
		cfg, err := rest.InClusterConfig()
		if err != nil {
			return nil, fmt.Errorf("%w; outside a pod, give --kubeconfig", err)
		}
		return cfg, nil
	}
	// The deferred loader would fall back on the pod's cluster if the file were empty.
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig: %w", err)
	}
	cfg, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig %s: %w", kubeconfig, err)
	}
	return cfg, nil
}

// Disconnect closes every connection, which ends the watches on them.
func (c *Client) Disconnect() { c.dialer.CloseAll() }

// Refusal is an answer of the API server that is not a success.
type Refusal struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (r *Refusal) Error() string {
	if r.Code == http.StatusForbidden && strings.Contains(r.Message, "cannot") {
		return r.Message + "; apply deploy/rbac"
	}
	return fmt.Sprintf("%s (status %d)", r.Message, r.Code)
}

func refused(err error, code int) bool {
	r, ok := errors.AsType[*Refusal](err)
	return ok && r.Code == code
}

// UID returns that of the kube-system namespace, which tells one cluster from another.
func (c *Client) UID(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	meta, err := readMeta(c.do(ctx, http.MethodGet, "/api/v1/namespaces/kube-system", "", nil))
	if err == nil && meta.UID == "" {
		err = errors.New("the namespace kube-system has no UID")
	}
	if err != nil {
		return "", fmt.Errorf("asking the API server who it is: %w", err)
	}
	return meta.UID, nil
}

// Verify fails unless the API server answers, and is that of the cluster with this UID.
func (c *Client) Verify(ctx context.Context, uid string) error {
	now, err := c.UID(ctx)
	if err == nil && now != uid {
		return fmt.Errorf("the API server is now that of another cluster, whose kube-system has the UID %s", now)
	}
	return err
}

// read returns a body that is known to come from the cluster with this UID. Asking before keeps
// the request from another cluster, and asking afterwards catches a swap in between.
func (c *Client) read(ctx context.Context, uid, path string, query url.Values) (io.ReadCloser, error) {
	if err := c.Verify(ctx, uid); err != nil {
		return nil, err
	}
	body, err := c.do(ctx, http.MethodGet, path+"?"+query.Encode(), "", nil)
	if err != nil {
		return nil, err
	}
	if err := c.Verify(ctx, uid); err != nil {
		body.Close()
		return nil, err
	}
	return body, nil
}

// write sends a value as JSON, and returns the metadata of the object in the answer.
func (c *Client) write(ctx context.Context, method, path, contentType string, value any) (*Meta, error) {
	data, err := json.Marshal(value)
	if err = errors.Join(err, c.fence()); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return readMeta(c.do(ctx, method, path, contentType, data))
}

func readMeta(body io.ReadCloser, err error) (*Meta, error) {
	if err != nil {
		return nil, err
	}
	defer body.Close()
	var obj envelope
	return &obj.Metadata, json.UnmarshalRead(body, &obj)
}

func (c *Client) do(ctx context.Context, method, path, contentType string, data []byte) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/json")
	if contentType != "" {
		req.Header.Set("Content-Type", contentType)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	refusal := &Refusal{Message: resp.Status}
	_ = json.UnmarshalRead(io.LimitReader(resp.Body, 1<<16), refusal) // Not every refusal is a Status.
	refusal.Code = resp.StatusCode
	return nil, refusal
}
