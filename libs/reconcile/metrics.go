package reconcile

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var runSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
	Name:    "keelson_reconcile_seconds",
	Help:    "How long runs of reconcilers take, by how they end: done, waiting or failed.",
	Buckets: prometheus.ExponentialBuckets(0.001, 4, 9),
}, []string{"kind", "result"})

func (c *controller) measure(err error, took time.Duration) {
	result := "done"
	if IsFailure(err) {
		result = "failed"
	} else if err != nil {
		result = "waiting"
	}
	runSeconds.WithLabelValues(c.kind.Name, result).Observe(took.Seconds())
}

// observe publishes a running runtime's gauges, and returns the function that withdraws them.
func (rt *Runtime) observe() (stop func()) {
	gauge := func(name, help string, labels prometheus.Labels, read func() int) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 { return float64(read()) })
	}
	gauges := []prometheus.Collector{gauge("keelson_shards", "Shards that this replica owns.", prometheus.Labels{"service": rt.Service}, rt.shards.Owned)}
	for _, c := range rt.controllers {
		gauges = append(gauges, gauge("keelson_backlog", "Objects that wait for a worker.", prometheus.Labels{"kind": c.kind.Name}, c.queue.Len))
	}
	var registered []prometheus.Collector
	for _, g := range gauges {
		// Of several replicas in one process, as in tests, the first is shown.
		if prometheus.Register(g) == nil {
			registered = append(registered, g)
		}
	}
	return func() {
		for _, g := range registered {
			prometheus.Unregister(g)
		}
	}
}
