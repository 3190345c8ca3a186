// Package usage is the message by which anyone reports what containers use.
package usage

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/sizing"
)

const (
	// MaxBytes is the size of the largest report.
	MaxBytes = 8 << 20
	// perMessage keeps a message within NATS' default max_payload.
	perMessage = 1000
	// maxAhead bounds a producer's clock. A sample from the future would push history out.
	maxAhead = 10 * time.Minute
)

// Report is the payload on keelson.usage.CLUSTER.NAMESPACE.
type Report struct {
	Samples []Sample `json:"samples"`
}

// Sample is what one container used at one time. Sending it again is harmless.
type Sample struct {
	Pod       string `json:"pod"`
	Container string `json:"container"`
	// Time is when the message was stored, if it is zero.
	Time        time.Time `json:"time,omitzero"`
	CPUCores    *float64  `json:"cpuCores,omitzero"`
	MemoryBytes *float64  `json:"memoryBytes,omitzero"`
	// OOMKilled says that the container was killed for memory at Time.
	OOMKilled bool `json:"oomKilled,omitzero"`
	// StartedAt lets the CPU of the container's start be told from its steady use.
	StartedAt time.Time `json:"startedAt,omitzero"`
	// Owner is the pod's controller. With it, the pod need not be a fact.
	Owner Owner `json:"owner,omitzero"`
}

// Owner names the controller of a pod.
type Owner struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

// Subject returns where the usage of a namespace is published.
func Subject(cluster, namespace string) string { return bus.UsagePrefix + cluster + "." + namespace }

// Msgs returns the messages that publish samples.
func Msgs(cluster, namespace string, samples []Sample) (msgs []*nats.Msg, err error) {
	for part := range slices.Chunk(samples, perMessage) {
		data, err := json.Marshal(Report{part})
		if err != nil {
			return nil, err
		}
		msgs = append(msgs, bus.NewMsg(Subject(cluster, namespace), data))
	}
	return msgs, nil
}

// Parse reads a report, and refuses it whole if any of it is wrong. The key has only the cluster
// and the namespace, and is empty if the subject is at fault.
func Parse(e bus.Entry) (tenant api.Key, samples []Sample, err error) {
	tenant.Cluster, tenant.Namespace, _ = strings.Cut(strings.TrimPrefix(e.Subject, bus.UsagePrefix), ".")
	if err := tenant.Sibling("pod", "any").Check(); err != nil {
		return api.Key{}, nil, fmt.Errorf("the subject must be %s: %w", Subject("CLUSTER", "NAMESPACE"), err)
	}
	if len(e.Data) > MaxBytes {
		return tenant, nil, fmt.Errorf("it is larger than %d MiB; send it in parts", MaxBytes>>20)
	}
	var report Report
	if err := json.Unmarshal(bytes.TrimPrefix(e.Data, []byte("\ufeff")), &report, json.RejectUnknownMembers(true)); err != nil {
		return tenant, nil, fmt.Errorf(`it is not of the form {"samples":[{"pod","container","time","cpuCores","memoryBytes"}]}: %w`, err)
	}
	for i := range report.Samples {
		s := &report.Samples[i]
		if s.Time.IsZero() {
			s.Time = e.Time
		}
		if err := s.Check(tenant, e.Time); err != nil {
			return tenant, nil, fmt.Errorf("samples[%d]: %w", i, err)
		}
	}
	return tenant, report.Samples, nil
}

// Check says why a sample that is sent now would be refused.
func (s *Sample) Check(tenant api.Key, now time.Time) error {
	if err := tenant.Sibling("pod", s.Pod).Check(); err != nil {
		return fmt.Errorf("pod: %w", err)
	}
	if err := tenant.Sibling("pod", s.Container).Check(); err != nil {
		return fmt.Errorf("container: %w", err)
	}
	switch {
	case s.Time.After(now.Add(maxAhead)) || s.Time.Unix() < 0:
		return fmt.Errorf("time: %s is before 1970 or more than ten minutes ahead; check the producer's clock", s.Time.Format(time.RFC3339))
	case s.CPUCores == nil && s.MemoryBytes == nil && !s.OOMKilled:
		return errors.New("it has none of cpuCores, memoryBytes and oomKilled")
	case s.CPUCores != nil && !sizing.CPU.Plausible(*s.CPUCores):
		return fmt.Errorf("cpuCores must be from 0 to %.0f", sizing.CPU.Limit())
	case s.MemoryBytes != nil && !sizing.Memory.Plausible(*s.MemoryBytes):
		return fmt.Errorf("memoryBytes must be from 0 to %.0f", sizing.Memory.Limit())
	case s.Owner != Owner{} && (s.Owner.Kind == "" || s.Owner.Name == ""):
		return errors.New("owner needs a kind and a name")
	}
	return nil
}
