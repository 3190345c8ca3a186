package prom

import (
	"strings"
	"testing"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/sizing"
)

func TestNamesStayTextAndQueriesStayInTheirTenant(t *testing.T) {
	c, err := New(Config{URL: "http://127.0.0.1:1", ClusterLabel: "cluster", PodLabel: "pod_name", Matchers: `job="kubelet"`})
	if err != nil {
		t.Fatal(err)
	}
	got := c.usageQuery(sizing.Memory, Target{Tenant: api.Key{Cluster: "east", Namespace: "shop"}, Containers: []string{`x"} or up{a="|.*`}}, []string{"web.0", "b"})
	want := `max by (pod_name,container) (max_over_time(container_memory_working_set_bytes{namespace="shop",pod_name=~"web\\.0|b",` +
		`container=~"x\"\\} or up\\{a=\"\\|\\.\\*",job="kubelet",cluster="east"}[300s]))`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	const url = "http://127.0.0.1:1"
	for want, cfg := range map[string]Config{
		"must be a URL":           {URL: "prometheus:9090"},
		"not the name of":         {URL: url, PodLabel: "pod name"},
		"--prometheus-matchers":   {URL: url, Matchers: `a="b"} or up{c="d"`},
		"--prometheus-token-file": {URL: url, TokenFile: t.TempDir() + "/none"},
	} {
		if _, err := New(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
