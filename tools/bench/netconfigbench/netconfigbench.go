// Package netconfigbench times the netconfig service from intent to Ready, as a process of its own,
// on a nats-server that syncs every write and on instant gNMI devices over TLS.
package netconfigbench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/tools/bench/report"
)

const (
	// Each interface has 100 leaves: 4 of its own, and 4 in each subinterface.
	interfaces, subinterfaces, configs = 1000, 24, 10
	changes, fleet                     = 51, 500
	sdc                                = "SDC's data-server in one process with no transport, measured earlier"
)

// Run measures one large device, and then many small ones.
func Run(ctx context.Context, _ string) (rows []report.Row, err error) {
	data := os.Getenv("KEELSON_TESTDATA")
	if data == "" {
		return nil, errors.New("set KEELSON_TESTDATA to the folder of public test data")
	}
	for _, measure := range []func(context.Context, *site) ([]report.Row, error){largeDevice, manyDevices} {
		s := &site{}
		var more []report.Row
		if err = s.open(ctx, filepath.Join(data, "yang", "sdc-test")); err == nil {
			more, err = measure(ctx, s)
		}
		if s.close(); err != nil {
			return nil, err
		}
		rows = append(rows, more...)
	}
	return rows, nil
}

func blob(path, value string) []*v1alpha1.ConfigBlob {
	return []*v1alpha1.ConfigBlob{{Path: path, Value: &v1alpha1.RawJSON{Text: value}}}
}

func config(name string, priority int64, path, value string) *v1alpha1.Config {
	return &v1alpha1.Config{
		Metadata: &v1alpha1.ObjectMeta{Name: name, Labels: map[string]string{v1alpha1.TargetLabel: "device-0"}},
		Spec:     &v1alpha1.ConfigSpec{Priority: priority, Config: blob(path, value)},
	}
}

func ports(first, end int) string {
	var all []string
	for i := first; i < end; i++ {
		var subs []string
		for j := 1; j <= subinterfaces; j++ {
			subs = append(subs, fmt.Sprintf(`{"index":%d,"admin-state":"enable","description":"unit %[1]d","type":"sdcio_model_common:bridged"}`, j))
		}
		all = append(all, fmt.Sprintf(`{"name":"ethernet-%d/%d","description":"port %d","admin-state":"enable","mtu":9000,"subinterface":[%s]}`,
			i/100+1, i%100+1, i, strings.Join(subs, ",")))
	}
	return `{"interface":[` + strings.Join(all, ",") + `]}`
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func largeDevice(ctx context.Context, s *site) ([]report.Row, error) {
	if err := s.addDevices(ctx, 1); err != nil {
		return nil, err
	}
	var all []api.Object
	for i := range configs {
		all = append(all, config(fmt.Sprint("part-", i), 10, "/", ports(i*interfaces/configs, (i+1)*interfaces/configs)))
	}
	start, _ := s.usage()
	took, err := s.converge(ctx, all...)
	if err == nil {
		// The RunningConfig follows Ready, and its cost counts too. It leaves out the keys.
		err = s.awaitReport(ctx, interfaces*3*(1+subinterfaces))
	}
	if err != nil {
		return nil, err
	}
	applied, _ := s.usage()
	var times []float64
	for i := range changes {
		one, err := s.converge(ctx, config("tiny", 5, "/interface[name=ethernet-5/5]/description", fmt.Sprintf(`"change %d"`, i)))
		if err != nil {
			return nil, err
		}
		times = append(times, milliseconds(one))
	}
	changed, peak := s.usage()
	if got, err := s.devices[0].Read(ctx, "/interface[name=ethernet-5/5]/description"); err != nil || got != fmt.Sprintf(`"change %d"`, changes-1) {
		return nil, errors.Join(err, fmt.Errorf("the device has %s after the last change", got))
	}
	return []report.Row{
		report.Cost("netconfig/100k-apply-cpu", milliseconds(applied-start), 20400, "ms of CPU").Noted(sdc),
		report.Cost("netconfig/100k-apply", milliseconds(took), 24600, "ms").Noted(sdc),
		report.Cost("netconfig/100k-peak-memory", peak, 1242, "MB").Noted(sdc),
		report.Cost("netconfig/one-leaf-p50", report.Percentile(times, 50), 6200, "ms").Noted(sdc),
		report.Cost("netconfig/one-leaf-cpu", milliseconds(changed-applied)/changes, 6200, "ms of CPU").Noted(sdc),
	}, nil
}

func manyDevices(ctx context.Context, s *site) ([]report.Row, error) {
	if err := s.addDevices(ctx, fleet); err != nil {
		return nil, err
	}
	start, _ := s.usage()
	took, err := s.converge(ctx, &v1alpha1.ConfigSet{Metadata: &v1alpha1.ObjectMeta{Name: "all"}, Spec: &v1alpha1.ConfigSetSpec{
		Target: &v1alpha1.TargetChoice{TargetSelector: &v1alpha1.TargetSelector{}}, Rollout: &v1alpha1.Rollout{Unstaged: true}, Config: blob("/", ports(0, 1)),
	}})
	if err != nil {
		return nil, err
	}
	end, _ := s.usage()
	for i, d := range s.devices {
		if d.Writes() != 1 {
			return nil, fmt.Errorf("the device %d got %d writes", i, d.Writes())
		}
	}
	return []report.Row{
		report.Cost("netconfig/set-on-500", milliseconds(took), 0, "ms"),
		report.Cost("netconfig/set-on-500-cpu", milliseconds(end-start), 0, "ms of CPU"),
	}, nil
}
