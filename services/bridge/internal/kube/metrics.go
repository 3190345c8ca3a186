package kube

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
)

// PodMetrics is one pod's usage as metrics.k8s.io gives it.
type PodMetrics struct {
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Timestamp  time.Time `json:"timestamp"`
	Containers []struct {
		Name string `json:"name"`
		// Usage has quantities by resource.
		Usage map[string]string `json:"usage"`
	} `json:"containers"`
}

// PodMetrics returns the usage of a namespace's pods.
func (w Watched) PodMetrics(ctx context.Context, namespace string) ([]PodMetrics, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	for _, version := range []string{"v1beta1", "v1"} {
		body, err := w.read(ctx, w.UID(), "/apis/metrics.k8s.io/"+version+"/namespaces/"+namespace+"/pods", nil)
		if refused(err, http.StatusNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		defer body.Close()
		var list struct {
			Items []PodMetrics `json:"items"`
		}
		err = json.UnmarshalRead(body, &list)
		return list.Items, err
	}
	return nil, errors.New("the cluster does not serve metrics.k8s.io; install metrics-server, or give the recommender --prometheus")
}
