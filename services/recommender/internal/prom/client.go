// Package prom reads a workload's usage from Prometheus, in pieces whose size does not depend on
// how many pods it has had.
package prom

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	promapi "github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"golang.org/x/sync/semaphore"
	"k8s.io/client-go/transport"
)

const (
	// queriesAtOnce is for a whole replica, and leaves Prometheus most of its twenty.
	queriesAtOnce = 4
	queryTimeout  = 30 * time.Second
)

// Client is safe for concurrent use. A nil Client serves no cluster.
type Client struct {
	cfg   Config
	api   promv1.API
	turns *semaphore.Weighted
}

// New returns nil if there is no URL.
func New(cfg Config) (*Client, error) {
	if cfg.setDefaults(); cfg.URL == "" {
		return nil, nil
	}
	if err := cfg.check(); err != nil {
		return nil, err
	}
	carrier := promapi.DefaultRoundTripper
	if cfg.TokenFile != "" {
		var err error
		if carrier, err = transport.NewBearerAuthWithRefreshRoundTripper("", cfg.TokenFile, carrier); err != nil {
			return nil, fmt.Errorf("--prometheus-token-file: %w", err)
		}
	}
	// A redirect would take the token to another host.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client, err := promapi.NewClient(promapi.Config{Address: cfg.URL, Client: &http.Client{Transport: carrier, CheckRedirect: stay}})
	return &Client{cfg, promv1.NewAPI(client), semaphore.NewWeighted(queriesAtOnce)}, err
}

// Serves reports whether Prometheus has a cluster's usage. Another cluster's namespace of the same
// name is another tenant.
func (c *Client) Serves(cluster string) bool {
	return c != nil && (c.cfg.ClusterLabel != "" || c.cfg.Cluster == cluster)
}

// tooMuch reports whether a smaller query might succeed where this one failed.
func tooMuch(err error) bool {
	refusal, ok := errors.AsType[*promv1.Error](err)
	return errors.Is(err, context.DeadlineExceeded) || (ok && (refusal.Type == promv1.ErrExec || refusal.Type == promv1.ErrTimeout))
}

// losesData tells a warning of a store that failed from PromQL's remarks on the query, and from
// Thanos' word that no store reaches so far back.
func losesData(warning string) bool {
	return !strings.HasPrefix(warning, "PromQL ") && !strings.Contains(warning, "No StoreAPIs matched")
}

// query asks at each step from start to end, which are Unix times, with a POST.
func (c *Client) query(ctx context.Context, query string, start, end int64) (model.Matrix, error) {
	if err := c.turns.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.turns.Release(1)
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	value, warnings, _, err := c.api.QueryRange(ctx, query, promv1.Range{Start: time.Unix(start, 0), End: time.Unix(end, 0), Step: step * time.Second})
	// The URL is the operator's, and the error goes into a tenant's status.
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	matrix, ok := value.(model.Matrix)
	if err == nil && !ok {
		err = errors.New("the answer is not a matrix")
	}
	if err == nil && slices.ContainsFunc(warnings, losesData) {
		err = errors.New("the answer may be partial; run the query to see its warnings")
	}
	if err != nil {
		return nil, fmt.Errorf("asking Prometheus for %s: %w", abridge(query), err)
	}
	return matrix, nil
}
