package netconfig_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/host/hosttest"
	"keelson.dev/keelson/libs/yang/bundle"
	"keelson.dev/keelson/services/netconfig"
	"keelson.dev/keelson/tools/lab/netdevice"
	"keelson.dev/keelson/tools/lab/peer"
)

// box is a device with the lab switch's model, as a client that is not Keelson sees it.
type box interface {
	// spec returns the fields of a Target's spec that lead to the device.
	spec() string
	// leaves returns "path=value" for each leaf but the keys, with rules numbered in their order.
	leaves() ([]string, error)
	// byHand sets one leaf of system, or of an interface if one is named.
	byHand(iface, leaf, value string) error
	// refuse makes the device turn down the location "forbidden".
	refuse()
	reboot() error
	writes() int
}

type rig struct {
	*hosttest.System
	t       *testing.T
	replica *hosttest.Replica
}

func key(kind, name string) api.Key {
	return api.Key{Kind: kind, Cluster: api.DefaultCluster, Namespace: api.DefaultNamespace, Name: name}
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{System: hosttest.New(t), t: t}
	r.start()
	r.apply(secretOf("login", fmt.Sprintf("username: %s, password: %s", netdevice.Username, netdevice.Password)))
	r.push("switch", netdevice.Models, &v1alpha1.SchemaSpec{Version: "1"})
	return r
}

func (r *rig) start() { r.replica = r.Start(netconfig.New(&netconfig.Config{})) }

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) push(name string, folder fs.FS, spec *v1alpha1.SchemaSpec) {
	r.t.Helper()
	receipt, err := bundle.Push(bustest.Context(r.t), r.Client, &v1alpha1.Schema{Metadata: &v1alpha1.ObjectMeta{Name: name}, Spec: spec}, folder)
	r.must(err)
	r.must(r.Wait(bustest.Context(r.t), receipt))
}

func (r *rig) apply(manifests ...string) {
	r.t.Helper()
	r.Converge(hosttest.Objects(r.t, strings.Join(manifests, "\n---\n"))...)
}

func (r *rig) publish(manifests ...string) {
	r.t.Helper()
	r.Publish(hosttest.Objects(r.t, strings.Join(manifests, "\n---\n"))...)
}

func (r *rig) awaitConfig(name string, holds func(*v1alpha1.ConfigStatus) bool) *v1alpha1.ConfigStatus {
	r.t.Helper()
	return hosttest.Await(r.System, key("config", name), func(c *v1alpha1.Config) bool { return holds(c.GetStatus()) }).GetStatus()
}

// holds fails unless the device has exactly these leaves now.
func (r *rig) holds(b box, want ...string) {
	r.t.Helper()
	got, err := b.leaves()
	if slices.Sort(want); err != nil || !slices.Equal(got, want) {
		r.t.Fatalf("the device has %q (%v), want %q", got, err, want)
	}
}

func (r *rig) comesToHold(b box, want ...string) {
	r.t.Helper()
	slices.Sort(want)
	bustest.Eventually(r.t, fmt.Sprint("the device to hold ", want), func() bool {
		got, err := b.leaves()
		return err == nil && slices.Equal(got, want)
	})
}

func (r *rig) contains(got string, wants ...string) {
	r.t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			r.t.Fatalf("%q lacks %q", got, want)
		}
	}
}

func manifest(kind, name, labels, spec string) string {
	return fmt.Sprintf("apiVersion: keelson.dev/v1alpha1\nkind: %s\nmetadata: {name: %s, labels: {%s}}\nspec: {%s}", kind, name, labels, spec)
}

func secretOf(name, values string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s}\nstringData: {%s}", name, values)
}

func target(name, labels string, b box) string {
	return manifest("Target", name, labels, "credentials: login, schema: switch, "+b.spec())
}

// config is for the Target sw. more holds further fields of the spec.
func config(name string, priority int, value string, more ...string) string {
	return manifest("Config", name, "keelson.dev/target: sw", strings.Join(append(more, fmt.Sprintf("priority: %d, config: [{path: /, value: %s}]", priority, value)), ", "))
}

type gnmiBox struct {
	*netdevice.Device
	t    *testing.T
	more string
}

const onChange = "sync: {mode: onChange}"

func newSwitch(t *testing.T, more string) gnmiBox { return serve(t, netdevice.NewSwitch(), more) }

func serve(t *testing.T, store netdevice.Store, more string) gnmiBox {
	d, err := netdevice.Start(peer.FreeAddress(), store)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Stop)
	return gnmiBox{d, t, more}
}

func (b gnmiBox) spec() string {
	return fmt.Sprintf("protocol: gnmi, address: %q, tls: {fingerprint: %q}, %s", b.Address, b.Fingerprint, b.more)
}

func (b gnmiBox) leaves() ([]string, error) {
	text, err := b.Read(context.Background(), "/")
	var root any
	if err == nil {
		err = json.Unmarshal([]byte(text), &root)
	}
	return flatten("", root), err
}

func flatten(path string, v any) (leaves []string) {
	switch v := v.(type) {
	case map[string]any:
		for name, member := range v {
			if name = name[strings.Index(name, ":")+1:]; name != "name" {
				leaves = append(leaves, flatten(name, member)...)
			}
		}
		if name, entry := v["name"]; entry {
			for i := range leaves {
				leaves[i] = fmt.Sprint(path, name, "/", leaves[i])
			}
			if leaves == nil {
				leaves = []string{fmt.Sprint(path, name)}
			}
		}
	case []any:
		if len(v) == 0 {
			return nil
		} else if _, entries := v[0].(map[string]any); !entries {
			return []string{fmt.Sprint(path, "=", v)}
		}
		for i, entry := range v {
			leaves = append(leaves, flatten(map[string]string{"rule": fmt.Sprint(i, ":")}[path], entry)...)
		}
	default:
		leaves = []string{fmt.Sprint(path, "=", v)}
	}
	slices.Sort(leaves)
	return leaves
}

func (b gnmiBox) byHand(iface, leaf, value string) (err error) {
	path := "/system/" + leaf
	if iface != "" {
		path = "/interfaces/interface[name=" + iface + "]/" + leaf
	}
	bustest.Eventually(b.t, "Keelson's commit to end", func() bool {
		err = b.Update(context.Background(), path, fmt.Sprintf("%q", value))
		return status.Code(err) != codes.FailedPrecondition
	})
	return err
}

func mentions(req *pb.SetRequest, text string) bool { return strings.Contains(req.String(), text) }

func (b gnmiBox) refuse() {
	b.SetHooks(netdevice.Hooks{BeforeSet: func(req *pb.SetRequest) error {
		if mentions(req, "forbidden") {
			return status.Errorf(codes.InvalidArgument, "no such place in %v", req)
		}
		return nil
	}})
}

func (b gnmiBox) reboot() error { return b.Reboot() }
func (b gnmiBox) writes() int   { return b.Writes() }
