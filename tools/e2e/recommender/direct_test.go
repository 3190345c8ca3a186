//go:build e2e

package recommender

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestE2EUsageOverNATSAloneGivesTheReplaysAdviceAndSurvivesACrash(t *testing.T) {
	r := newRig(t)
	service := r.up()
	csv := "series,timestamp,cpu_cores,memory_bytes\n"
	for part := range slices.Chunk(week(300).Samples, 600) {
		var samples []string
		for _, s := range part {
			samples = append(samples, fmt.Sprintf(`{"pod":"web-a","container":"app","time":%q,"cpuCores":%g,"memoryBytes":%.0f}`,
				time.Unix(s.Time, 0).Format(time.RFC3339), s.Usage[0], s.Usage[1]))
			csv += fmt.Sprintf("web,%d,%g,%.0f\n", s.Time, s.Usage[0], s.Usage[1])
		}
		r.run(strings.Fields(r.keelson("", "env"))[1:], "", "nats", "request", "keelson.usage.default.default", `{"samples":[`+strings.Join(samples, ",")+`]}`)
	}
	r.until("3300m 2160Mi", func() string { return r.keelson(csv, "recommend", "--trace", "-") })
	r.keelson(deployment("web")+podOf("web")+recommendation("web", ""), "apply", "-f", "-", "--wait")
	before := r.keelson("", "recommend")
	r.until("8000m 3300m", func() string { return before })
	r.until("4096Mi 2160Mi", func() string { return before })

	r.run(strings.Fields(r.keelson("", "env"))[1:], "", "nats", "stream", "purge", "KEELSON_USAGE", "--force")
	service.Kill()
	r.up()
	r.keelson(recommendation("web", "extensions: {cpuPercentile: 96}"), "apply", "-f", "-", "--wait")
	if after := r.keelson("", "recommend"); after != strings.Replace(before, "percentile 95", "percentile 96", 1) {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}

func TestE2EAnyScrapeIntervalGivesAdviceAndAWrongLabelAReason(t *testing.T) {
	r := newRig(t)
	var e exposition
	var manifests string
	intervals := []int64{30, 60, 200, 300}
	for _, interval := range intervals {
		name, samples := fmt.Sprint("every-", interval), week(interval).Samples
		e.container("default", name+"-a", samples[len(samples)*3/4:], 1)
		manifests += deployment(name) + podOf(name) + recommendation(name, "")
	}
	url := r.prometheus(&e)
	wrong := r.up("--prometheus", url, "--prometheus-pod-label", "pod_name")
	r.keelson(manifests, "apply", "-f", "-")
	r.until(`Prometheus has nothing for max by (pod_name,container)`, func() string { return r.keelson("", "recommend", "every-60") })
	wrong.Kill()
	r.up("--prometheus", url)
	for _, interval := range intervals {
		r.until("cpu request 8000m 3300m", func() string { return r.keelson("", "recommend", fmt.Sprint("every-", interval)) })
	}
}
