// Package bridge connects one Kubernetes cluster to Keelson. It publishes the cluster's custom
// resources as intents, its Nodes, Pods and workloads as facts, their usage, and its shared Secrets
// sealed, and writes back status, Events, finalizers and node annotations.
package bridge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/host"
	"keelson.dev/keelson/services/bridge/internal/annotate"
	"keelson.dev/keelson/services/bridge/internal/binding"
	"keelson.dev/keelson/services/bridge/internal/facts"
	"keelson.dev/keelson/services/bridge/internal/gate"
	"keelson.dev/keelson/services/bridge/internal/kube"
	"keelson.dev/keelson/services/bridge/internal/mirror"
	"keelson.dev/keelson/services/bridge/internal/objects"
	"keelson.dev/keelson/services/bridge/internal/sampler"
	"keelson.dev/keelson/services/bridge/internal/secrets"
	"keelson.dev/keelson/services/bridge/internal/views"
)

// Config says which cluster to bridge.
type Config struct {
	// Kubeconfig is a path. If it is empty, the credentials of the bridge's own pod are used.
	Kubeconfig string
	// Cluster is the cluster's name in Keelson; "default" if empty.
	Cluster string
}

// Flags declares the bridge's flags.
func (c *Config) Flags(fs *pflag.FlagSet) {
	fs.StringVar(&c.Kubeconfig, "kubeconfig", c.Kubeconfig, "`file` that says how to reach the Kubernetes cluster")
	fs.StringVar(&c.Cluster, "cluster", cmp.Or(c.Cluster, api.DefaultCluster), "`name` of the Kubernetes cluster in Keelson")
}

// New returns the service. It reads the Config when it is set up.
func New(c *Config) host.Service { return host.Service{Name: "bridge", Keyless: true, Setup: c.setup} }

func (c *Config) setup(env *host.Env) error {
	rt, name := env.Runtime, cmp.Or(c.Cluster, api.DefaultCluster)
	if err := (api.Key{Kind: "node", Cluster: name, Name: "any"}).Check(); err != nil {
		return fmt.Errorf("--cluster: %w", err)
	}
	lead := &leader{rt: rt, group: "bridge-" + name}
	client, err := kube.NewClient(c.Kubeconfig, lead.fence)
	if err != nil {
		return err
	}
	bound := binding.New(client, rt.Conn, name, rt.Log)
	events := kube.NewRecorder(client, rt.Log)
	cluster := kube.Watched{Client: client, Cluster: name, UID: bound.UID, Bound: bound.Bound, Log: rt.Log}
	nats := mirror.Bus{Runtime: rt, Cluster: name, Fence: lead.fence}

	publisher := facts.New(nats, cluster, bound.Verify)
	syncer := objects.New(nats, cluster, events, secrets.New(nats, cluster, events, env.Installation.SealKey), publisher.Synced)
	annotator := annotate.New(client, publisher.Nodes, syncer.Records, rt.Log)

	workloads := facts.NewWorkloads(publisher, cluster)
	usage := &sampler.Sampler{Bus: nats, Cluster: cluster, Pods: publisher.Pods, Objects: syncer.Records.Keys}

	copier := views.New(nats, cluster)

	lead.fit = []*gate.Gate{bound.Bound, publisher.Nodes.Up, publisher.Pods.Up}
	// The duties are apart so that trouble with a CRD or a Secret cannot stop a failover.
	lead.duties = []duty{
		{"publishing facts", publisher.Needs(), publisher.Run},
		{"carrying objects over", syncer.Needs(), syncer.Run},
		{"annotating nodes", annotator.Needs(), annotator.Run},
		{"copying read-only objects", copier.Needs(), copier.Run},
		{"publishing workloads", workloads.Needs(), workloads.Run},
		{"sampling usage", []*gate.Gate{syncer.Records.Current}, usage.Run},
	}
	rt.Go(bound.Run)
	rt.Go(events.Run)
	rt.Go(lead.run)
	for _, g := range slices.Concat([]*gate.Gate{bound.Answers, bound.Bound}, publisher.Needs(), syncer.Needs(), workloads.Needs()) {
		env.ReadyWhen(g.Err)
	}
	return nil
}
