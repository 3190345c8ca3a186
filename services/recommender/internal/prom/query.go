package prom

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/sizing"
	"keelson.dev/keelson/services/recommender/internal/inbox"
)

func equals(label, value string) string { return label + "=" + strconv.Quote(value) }

func oneOf(label string, values []string) string {
	quoted := make([]string, len(values))
	for i, v := range values {
		quoted[i] = regexp.QuoteMeta(v)
	}
	return label + "=~" + strconv.Quote(strings.Join(quoted, "|"))
}

var longList = regexp.MustCompile(`=~"([^"|]*\|[^"|]*\|)[^"]*"`)

// abridge shortens a query's lists for a message.
func abridge(query string) string { return longList.ReplaceAllString(query, `=~"$1..."`) }

// selector is the only maker of selectors, so that none can leave its tenant.
func (c *Client) selector(metric, namespaceLabel string, tenant api.Key, matchers ...string) string {
	matchers = append([]string{equals(namespaceLabel, tenant.Namespace)}, matchers...)
	if c.cfg.ClusterLabel != "" {
		matchers = append(matchers, equals(c.cfg.ClusterLabel, tenant.Cluster))
	}
	return metric + "{" + strings.Join(matchers, ",") + "}"
}

// usageQuery gives each container's maximum in each step. CPU is the rate between the last two
// scrapes, however far apart they are, so no window has to suit the scrape interval.
func (c *Client) usageQuery(r sizing.Resource, t Target, pods []string) string {
	matchers := []string{oneOf(c.cfg.PodLabel, pods), oneOf(c.cfg.ContainerLabel, t.Containers)}
	if c.cfg.Matchers != "" {
		matchers = append(matchers, c.cfg.Matchers)
	}
	metric := [...]string{sizing.CPU: c.cfg.CPUMetric, sizing.Memory: c.cfg.MemoryMetric}[r]
	series := c.selector(metric, c.cfg.NamespaceLabel, t.Tenant, matchers...)
	values := fmt.Sprintf("%s[%ds]", series, step)
	if r == sizing.CPU {
		window := int((2*c.cfg.LongestScrape + time.Minute).Seconds())
		rate := fmt.Sprintf("irate(%s[%ds])", series, window)
		if !t.Batch {
			// A series that was not there a little earlier is that of a container that is starting.
			rate += fmt.Sprintf(" and count_over_time(%s[%ds] offset %ds)", series, window, int(inbox.Startup.Seconds()))
		}
		values = fmt.Sprintf("(%s)[%ds:60s]", rate, step)
	}
	return fmt.Sprintf("max by (%s,%s) (max_over_time(%s))", c.cfg.PodLabel, c.cfg.ContainerLabel, values)
}

// ownedKind is one of kube-state-metrics' records of owner references.
type ownedKind struct{ kind, metric, label string }

// ownedKinds are in an order in which owners come before what they own.
var ownedKinds = []ownedKind{{"ReplicaSet", "kube_replicaset_owner", "replicaset"}, {"Job", "kube_job_owner", "job_name"}, {"Pod", "kube_pod_owner", "pod"}}

func (c *Client) ownedQuery(owned ownedKind, tenant api.Key, ownerKind string, owners []string, seconds int64) string {
	series := c.selector(owned.metric, "namespace", tenant, equals("owner_kind", ownerKind), oneOf("owner_name", owners))
	return fmt.Sprintf("max by (%s) (max_over_time(%s[%ds]))", owned.label, series, seconds)
}
