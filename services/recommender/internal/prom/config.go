package prom

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"time"

	"github.com/spf13/pflag"

	"keelson.dev/keelson/libs/api"
)

// Config says where Prometheus is and how it names things. What is empty has the usual value.
type Config struct {
	URL, TokenFile string
	// Cluster is the one cluster that it has the usage of, unless there is a ClusterLabel.
	Cluster, ClusterLabel                    string
	NamespaceLabel, PodLabel, ContainerLabel string
	CPUMetric, MemoryMetric                  string
	// Matchers are added to each selector of usage, such as job="kubelet".
	Matchers string
	// LongestScrape is the longest interval between scrapes that a rate can be made of.
	LongestScrape time.Duration
}

func (c *Config) setDefaults() {
	c.Cluster, c.LongestScrape = cmp.Or(c.Cluster, api.DefaultCluster), cmp.Or(c.LongestScrape, 5*time.Minute)
	c.NamespaceLabel, c.PodLabel, c.ContainerLabel = cmp.Or(c.NamespaceLabel, "namespace"), cmp.Or(c.PodLabel, "pod"), cmp.Or(c.ContainerLabel, "container")
	c.CPUMetric = cmp.Or(c.CPUMetric, "container_cpu_usage_seconds_total")
	c.MemoryMetric = cmp.Or(c.MemoryMetric, "container_memory_working_set_bytes")
}

// Flags declares the flags.
func (c *Config) Flags(fs *pflag.FlagSet) {
	c.setDefaults()
	text := func(v *string, name, usage string) { fs.StringVar(v, "prometheus"+name, *v, usage) }
	text(&c.URL, "", "`URL` of a Prometheus that has containers' usage")
	text(&c.TokenFile, "-token-file", "`file` with a bearer token for Prometheus")
	text(&c.Cluster, "-cluster", "`name` of the one cluster whose usage Prometheus has")
	text(&c.ClusterLabel, "-cluster-label", "`label` that names the cluster, in a Prometheus that has several")
	text(&c.NamespaceLabel, "-namespace-label", "`label` that names the namespace in metrics of usage")
	text(&c.PodLabel, "-pod-label", "`label` that names the pod in metrics of usage")
	text(&c.ContainerLabel, "-container-label", "`label` that names the container in metrics of usage")
	text(&c.CPUMetric, "-cpu-metric", "`counter` of CPU seconds")
	text(&c.MemoryMetric, "-memory-metric", "`gauge` of memory in bytes")
	text(&c.Matchers, "-matchers", "more label `matchers` for metrics of usage, such as job=\"kubelet\"")
	fs.DurationVar(&c.LongestScrape, "prometheus-longest-scrape", c.LongestScrape, "the longest scrape interval that Prometheus has for containers")
}

const matcher = `\s*[a-zA-Z_]\w*\s*(=|!=|=~|!~)\s*"([^"\\]|\\.)*"\s*`

var (
	validName     = regexp.MustCompile(`^[a-zA-Z_:][\w:]*$`)
	validMatchers = regexp.MustCompile(`^(` + matcher + `(,` + matcher + `)*)?$`)
)

func (c *Config) check() error {
	if u, err := url.Parse(c.URL); err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" {
		return errors.New("--prometheus must be a URL that starts with http:// or https://")
	}
	for _, name := range []string{cmp.Or(c.ClusterLabel, "none"), c.NamespaceLabel, c.PodLabel, c.ContainerLabel, c.CPUMetric, c.MemoryMetric} {
		if !validName.MatchString(name) {
			return fmt.Errorf("%q, in one of the --prometheus flags, is not the name of a label or metric", name)
		}
	}
	if !validMatchers.MatchString(c.Matchers) {
		return fmt.Errorf(`--prometheus-matchers: %q is not of the form job="kubelet",image!=""`, c.Matchers)
	}
	if c.LongestScrape < time.Second || c.LongestScrape > time.Hour {
		return errors.New("--prometheus-longest-scrape must be from 1s to 1h")
	}
	return nil
}
