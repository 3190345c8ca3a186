package recommenderbench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/libs/sizing"
	"keelson.dev/keelson/libs/usage"
	"keelson.dev/keelson/tools/bench/report"
	"keelson.dev/keelson/tools/lab/peer"
)

// The cluster has its containers in Deployments of five pods with two containers each.
const (
	replicas    = 5
	deployments = containers / replicas / 2
)

const size = `"resources":{"requests":{"cpu":"1","memory":"1Gi"}}`

const podSpec = `{"containers":[{"name":"app",` + size + `},{"name":"mesh",` + size + `}]}`

// Service measures a real recommender that advises on 100,000 containers, with as much usage as the
// stream keeps.
func Service(ctx context.Context, _ string) ([]report.Row, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	dir, err := os.MkdirTemp("", "keelson-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	nats, err := peer.StartNATS(ctx, dir, 1)
	if err != nil {
		return nil, err
	}
	defer nats.Stop()
	conn, err := bus.Connect(nats.Options())
	if err != nil {
		return nil, err
	}
	c := client.New(conn)
	defer c.Close()
	receipts, err := applyCluster(ctx, c)
	if err := errors.Join(err, publishUsage(ctx, conn)); err != nil {
		return nil, err
	}
	service, err := peer.StartService(dir, "recommender", nats.Env(), "keelson-recommender")
	if err != nil {
		return nil, err
	}
	defer service.Kill()
	if err := c.Wait(ctx, receipts...); err != nil {
		return nil, fmt.Errorf("%.1000w\n%s", err, service.Tail())
	}
	page, err := service.Get(ctx, "/metrics")
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	metrics, err := parser.TextToMetricFamilies(strings.NewReader(page))
	resident, cpu := metrics["process_resident_memory_bytes"].GetMetric(), metrics["process_cpu_seconds_total"].GetMetric()
	if err != nil || len(resident) == 0 || len(cpu) == 0 {
		return nil, errors.Join(err, errors.New("the service does not tell its memory and CPU"))
	}
	return []report.Row{
		report.Cost("recommender/100k-containers/resident", resident[0].GetGauge().GetValue()/1e6, 0, "MB").Noted("the whole process"),
		report.Cost("recommender/100k-containers/start", cpu[0].GetCounter().GetValue(), 0, "s of CPU").Noted("until all have advice"),
	}, nil
}

func applyCluster(ctx context.Context, c *client.Client) ([]client.Receipt, error) {
	var objects []api.Object
	var faults error
	add := func(kind, name, ownerKind, owner, spec string) {
		if owner != "" {
			owner = fmt.Sprintf(`{"kind":%q,"name":%q}`, ownerKind, owner)
		}
		obj, err := api.KindByToken(kind).ParseJSON(fmt.Appendf(nil, `{"metadata":{"name":%q,"ownerReferences":[%s]},"spec":%s}`, name, owner, spec))
		objects, faults = append(objects, obj), errors.Join(faults, err)
	}
	for d := range deployments {
		name, template := fmt.Sprint("w", d), `{"template":{"spec":`+podSpec+`}}`
		add("deployment", name, "", "", template)
		add("replicaset", name, "Deployment", name, template)
		for p := range replicas {
			add("pod", podName(d*replicas+p), "ReplicaSet", name, podSpec)
		}
		add("resourcerecommend", name, "", "", `{"targetRef":{"kind":"Deployment","name":"`+name+`"},"resourcePolicy":{"algorithmPolicy":{"extensions":{"minHistoryHours":1}},
			"containerPolicies":[{"containerName":"*","controlledResourcesPolicies":[{"resourceName":"cpu"},{"resourceName":"memory"}]}]}}`)
	}
	if faults != nil {
		return nil, faults
	}
	return c.ApplyAll(ctx, objects)
}

func podName(n int) string { return fmt.Sprint("p", n) }

func publishUsage(ctx context.Context, conn *bus.Conn) error {
	now := time.Now().Truncate(time.Second)
	for ago := bus.UsageLife; ago > 0; ago -= sizing.Step * time.Second {
		samples := make([]usage.Sample, containers)
		for i := range samples {
			samples[i] = usage.Sample{
				Pod: podName(i / 2), Container: [...]string{"app", "mesh"}[i%2], Time: now.Add(-ago), CPUCores: new(float64(1 + i%7)), MemoryBytes: new(3e8),
			}
		}
		msgs, err := usage.Msgs(api.DefaultCluster, api.DefaultNamespace, samples)
		if err != nil {
			return err
		}
		for some := range slices.Chunk(msgs, 20) {
			var finishes []func(context.Context) (uint64, error)
			for _, msg := range some {
				finishes = append(finishes, conn.BeginAppend(msg))
			}
			for _, finish := range finishes {
				if _, err := finish(ctx); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
