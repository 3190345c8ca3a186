package faults

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/yang/bundle"
	"keelson.dev/keelson/tools/lab/netdevice"
)

// Devices is netconfig's workload, on gNMI switches with hand-set values. Configs that overwrite
// those and each other come, change and go, and each switch must end as its Configs say.
type Devices struct {
	Switches []*netdevice.Device
	// Interval is how often the switches are read, if not every two seconds.
	Interval string
}

const (
	switches, configsEach = 2, 3
	byHand                = "by hand"
)

func switchName(i int) string { return fmt.Sprint("switch-", i) }

// Open implements Workload.
func (d *Devices) Open(ctx context.Context, _ *Trial) ([]Program, error) {
	for range switches {
		device, err := netdevice.Start("127.0.0.1:0", netdevice.NewSwitch())
		if err != nil {
			return nil, err
		}
		d.Switches = append(d.Switches, device)
		if err := device.Update(ctx, "/interfaces/interface[name=shared]/description", `"`+byHand+`"`); err != nil {
			return nil, err
		}
	}
	return []Program{{Binary: "keelson-netconfig", Replicas: 2}}, nil
}

// Close implements Workload.
func (d *Devices) Close() {
	for _, device := range d.Switches {
		device.Stop()
	}
}

// Prepare implements Workload.
func (d *Devices) Prepare(ctx context.Context, t *Trial) error {
	name := &v1alpha1.ObjectMeta{Name: "switches"}
	receipt, err := bundle.Push(ctx, t.Client, &v1alpha1.Schema{Metadata: name}, netdevice.Models)
	if err != nil {
		return err
	}
	err = errors.Join(t.Wait(ctx, receipt),
		t.State(ctx, &v1alpha1.Secret{Metadata: name, StringData: map[string]string{"username": netdevice.Username, "password": netdevice.Password}}))
	for i, device := range d.Switches {
		err = errors.Join(err, t.Apply(ctx, &v1alpha1.Target{Metadata: &v1alpha1.ObjectMeta{Name: switchName(i)}, Spec: &v1alpha1.TargetSpec{
			Protocol: "gnmi", Address: device.Address, Tls: &v1alpha1.TargetTLS{Fingerprint: device.Fingerprint},
			Credentials: "switches", Schema: "switches", ConfirmTimeout: "3s", Sync: &v1alpha1.TargetSync{Interval: cmp.Or(d.Interval, "2s")},
		}}))
	}
	return err
}

// DeviceConfig returns a Config that describes an interface of its own, and the shared one.
func DeviceConfig(device, priority, version int) *v1alpha1.Config {
	name := fmt.Sprint(switchName(device), "-", priority)
	value := fmt.Sprintf(`{"interface":[{"name":"shared","description":"%s v%d"},{"name":%[1]q,"description":"v%[2]d"}]}`, name, version)
	return &v1alpha1.Config{
		Metadata: &v1alpha1.ObjectMeta{Name: name, Labels: map[string]string{v1alpha1.TargetLabel: switchName(device)}},
		Spec:     &v1alpha1.ConfigSpec{Priority: int64(priority), Config: []*v1alpha1.ConfigBlob{{Path: "/interfaces", Value: &v1alpha1.RawJSON{Text: value}}}},
	}
}

// Step implements Workload.
func (d *Devices) Step(ctx context.Context, t *Trial, rng *rand.Rand) error {
	config := DeviceConfig(rng.IntN(switches), rng.IntN(configsEach), rng.IntN(1000))
	if rng.IntN(3) == 0 {
		return t.Delete(ctx, t.Key(config))
	}
	return t.Apply(ctx, config)
}

// descriptions reads a list of interfaces, whose name has its module only on the device.
func descriptions(text string) (map[string]string, error) {
	var lists map[string][]struct{ Name, Description string }
	err := json.Unmarshal([]byte(text), &lists)
	found := map[string]string{}
	for _, list := range lists {
		for _, entry := range list {
			found[entry.Name] = entry.Description
		}
	}
	return found, err
}

// Check implements Workload.
func (d *Devices) Check(ctx context.Context, _ *Trial, records []*bus.Record) (errs error) {
	for i, device := range d.Switches {
		want := map[string]string{"shared": byHand}
		for priority := configsEach - 1; priority >= 0; priority-- {
			for _, rec := range records {
				if config, ok := rec.Object.(*v1alpha1.Config); ok && rec.Key.Name == fmt.Sprint(switchName(i), "-", priority) {
					own, err := descriptions(config.GetSpec().GetConfig()[0].GetValue().GetText())
					maps.Copy(want, own)
					errs = errors.Join(errs, err)
				}
			}
		}
		text, err := device.Read(ctx, "/interfaces")
		got, malformed := descriptions(text)
		if errs = errors.Join(errs, err, malformed); !maps.Equal(got, want) || device.Unconfirmed() {
			errs = errors.Join(errs, fmt.Errorf("%s has %v (unconfirmed: %t), and should have %v", switchName(i), got, device.Unconfirmed(), want))
		}
	}
	return errs
}
