package netconfigbench

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/libs/yang/bundle"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/tools/lab/netdevice"
	"keelson.dev/keelson/tools/lab/peer"
)

type site struct {
	*client.Client
	schema  *schema.Schema
	service *peer.Service
	devices []*netdevice.Device
	stops   []func()
}

func (s *site) close() {
	for i := len(s.stops) - 1; i >= 0; i-- {
		s.stops[i]()
	}
}

func (s *site) open(ctx context.Context, models string) error {
	dir, err := os.MkdirTemp("", "keelson-bench")
	if err != nil {
		return err
	}
	s.stops = append(s.stops, func() { os.RemoveAll(dir) })
	nats, err := peer.StartNATS(ctx, dir, 1)
	if err != nil {
		return err
	}
	s.stops = append(s.stops, nats.Stop)
	conn, err := bus.Connect(nats.Options())
	if err != nil {
		return err
	}
	s.Client, s.stops = client.New(conn), append(s.stops, conn.Close)
	if s.service, err = peer.StartService(dir, "netconfig", nats.Env(), "keelson-netconfig"); err != nil {
		return err
	}
	s.stops = append(s.stops, s.service.Kill)
	if err := s.service.AwaitReady(ctx); err != nil {
		return err
	}
	modules, name := []string{"sdcio_model"}, &v1alpha1.ObjectMeta{Name: "bench"}
	if s.schema, err = schema.Load(os.DirFS(models), schema.Options{Modules: modules}); err != nil {
		return err
	}
	if _, err = bundle.Push(ctx, s.Client, &v1alpha1.Schema{Metadata: name, Spec: &v1alpha1.SchemaSpec{Modules: modules}}, os.DirFS(models)); err == nil {
		_, err = s.Apply(ctx, &v1alpha1.Secret{Metadata: name, StringData: map[string]string{"username": netdevice.Username, "password": netdevice.Password}})
	}
	return err
}

func (s *site) addDevices(ctx context.Context, n int) error {
	var targets []api.Object
	for i := range n {
		d, err := netdevice.Start("127.0.0.1:0", netdevice.NewInstant(s.schema))
		if err != nil {
			return err
		}
		s.devices, s.stops = append(s.devices, d), append(s.stops, d.Stop)
		targets = append(targets, &v1alpha1.Target{Metadata: &v1alpha1.ObjectMeta{Name: fmt.Sprint("device-", i)}, Spec: &v1alpha1.TargetSpec{
			Protocol: "gnmi", Address: d.Address, Tls: &v1alpha1.TargetTLS{Fingerprint: d.Fingerprint}, Credentials: "bench", Schema: "bench",
		}})
	}
	_, err := s.converge(ctx, targets...)
	return err
}

func (s *site) converge(ctx context.Context, objects ...api.Object) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	start := time.Now()
	receipts, err := s.ApplyAll(ctx, objects)
	if err == nil {
		err = s.Wait(ctx, receipts...)
	}
	return time.Since(start), err
}

func (s *site) awaitReport(ctx context.Context, leaves int32) error {
	return s.service.Await(ctx, func() error {
		rec, err := s.Get(ctx, api.Key{Kind: "runningconfig", Cluster: api.DefaultCluster, Namespace: api.DefaultNamespace, Name: "device-0"})
		if err != nil {
			return err
		} else if got := rec.Object.(*v1alpha1.RunningConfig).GetStatus().GetLeaves(); got != leaves {
			return fmt.Errorf("the RunningConfig has %d leaves, not %d", got, leaves)
		}
		return nil
	})
}

// usage returns the service's CPU time, and its peak resident memory in MB. Both are 0 without Linux's /proc.
func (s *site) usage() (cpu time.Duration, peak float64) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.service.PID()))
	if _, rest, ok := strings.Cut(string(stat), ") "); ok {
		const tick, user, system = 10 * time.Millisecond, 11, 12
		for _, field := range strings.Fields(rest)[user : system+1] {
			ticks, _ := strconv.Atoi(field)
			cpu += time.Duration(ticks) * tick
		}
	}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.service.PID()))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(rest, &peak)
	return cpu, peak / 1024
}
