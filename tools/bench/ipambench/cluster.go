package ipambench

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/tools/lab/peer"
)

// cluster is a real API server with a site's objects in it, whose pools are watched.
type cluster struct {
	*peer.Kube
	nodes dynamic.ResourceInterface
}

func startCluster(ctx context.Context, s *Site) (*cluster, error) {
	kube, err := peer.StartKube(ctx, s.Dir)
	if err != nil {
		return nil, err
	}
	c := &cluster{Kube: kube}
	if err := c.fill(ctx, s); err != nil {
		kube.Stop()
		return nil, err
	}
	return c, nil
}

func (c *cluster) fill(ctx context.Context, s *Site) error {
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	kube, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	if err := c.InstallCRDs(ctx); err != nil {
		return err
	}
	c.nodes = kube.Resource(schema.GroupVersionResource{Version: "v1", Resource: "nodes"})
	pools := kube.Resource(schema.GroupVersionResource{Group: api.Group, Version: api.Version, Resource: "floatingippools"}).Namespace(api.DefaultNamespace)
	err = each(s.Objects(), func(obj api.Object) error {
		api.Stamp(obj)
		data, err := api.Marshal(obj)
		if err != nil {
			return err
		}
		var u unstructured.Unstructured
		if err := u.UnmarshalJSON(data); err != nil {
			return err
		}
		_, err = map[string]dynamic.ResourceInterface{"Node": c.nodes, "FloatingIPPool": pools}[obj.GetKind()].Create(ctx, &u, metav1.CreateOptions{})
		return err
	})
	if err != nil {
		return err
	}
	go follow(ctx, pools, s)
	return nil
}

// follow watches again whenever the API server drops a watch that has fallen behind, until it is gone.
func follow(ctx context.Context, pools dynamic.ResourceInterface, s *Site) {
	for {
		watch, err := pools.Watch(ctx, metav1.ListOptions{})
		if err != nil {
			return
		}
		for event := range watch.ResultChan() {
			if u, ok := event.Object.(*unstructured.Unstructured); ok {
				data, _ := u.MarshalJSON()
				s.See(data)
			}
		}
	}
}

func each(objects []api.Object, do func(api.Object) error) error {
	var g errgroup.Group
	g.SetLimit(100)
	for _, obj := range objects {
		g.Go(func() error { return do(obj) })
	}
	return g.Wait()
}

// state sets the readiness of nodes, as their kubelets or the node controller would.
func (c *cluster) state(ctx context.Context, nodes ...api.Object) error {
	return each(nodes, func(node api.Object) error {
		patch := fmt.Sprintf(`{"status":{"conditions":[{"type":"Ready","status":%q}]}}`, api.ConditionOf(node, api.Ready).GetStatus())
		_, err := c.nodes.Patch(ctx, node.GetMetadata().GetName(), types.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
		return err
	})
}

func (c *cluster) up(s *Site) (*peer.Up, error) {
	return peer.StartUp(s.Dir, peer.DigitalOceanAt(s.Server.URL), "--kubeconfig", c.Kubeconfig, "--default-account-tenants=*/*", "--services=ipam,dns")
}
