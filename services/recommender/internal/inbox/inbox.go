// Package inbox holds what is on the usage stream, as the maxima of five-minute slots. Every
// replica holds all of it, so the one that takes an object over lacks nothing.
package inbox

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"keelson.dev/keelson/libs/sizing"
	"keelson.dev/keelson/libs/usage"
)

// Startup is how long after a container's start its CPU is kept apart.
const Startup = 5 * time.Minute

// Point is one container's maxima in a slot. An amount is negative if there was no sample of it.
type Point struct {
	CPU, StartupCPU, Memory float32
	slot                    int32
	// stored is the slot in which the last of its samples reached the stream.
	stored int32
}

// Time returns the Unix time at which the slot begins.
func (p Point) Time() int64 { return int64(p.slot) * sizing.Step }

// Kill is a kill for memory, with what the container was said to use then.
type Kill struct {
	At     int64
	Memory float64
	stored int32
}

// Container is the usage of one container.
type Container struct {
	Name   string
	Points []Point
	Kills  []Kill
}

type podID struct{ tenant, pod string }

// Inbox is safe for concurrent use. The zero value is empty.
type Inbox struct {
	mu   sync.RWMutex
	pods map[podID][]Container
}

func slotOf(t time.Time) int32 { return int32(t.Unix() / sizing.Step) }

// Add takes a sample that reached the stream at a time. It reports whether it is worth a look now:
// a small rise within a slot can wait for the next slot.
func (in *Inbox) Add(tenant string, s usage.Sample, stored time.Time) (news bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	c := in.container(podID{tenant, s.Pod}, s.Container)
	sample := Point{amount(s.CPUCores), -1, amount(s.MemoryBytes), slotOf(s.Time), slotOf(stored)}
	if s.Time.Sub(s.StartedAt) < Startup && !s.Time.Before(s.StartedAt) {
		sample.CPU, sample.StartupCPU = -1, sample.CPU
	}
	if kill := (Kill{s.Time.Unix(), float64(max(sample.Memory, 0)), sample.stored}); s.OOMKilled && !slices.Contains(c.Kills, kill) {
		c.Kills, news = append(c.Kills, kill), true
	}
	i, found := slices.BinarySearchFunc(c.Points, sample.slot, func(p Point, slot int32) int { return cmp.Compare(p.slot, slot) })
	if !found {
		// Doubling would waste up to half of what is the service's largest use of memory.
		if n := len(c.Points); n == cap(c.Points) {
			c.Points = append(make([]Point, 0, n+n/8+4), c.Points...)
		}
		c.Points = slices.Insert(c.Points, i, sample)
		return true
	}
	p := &c.Points[i]
	news = news || sample.Memory > max(1.05*p.Memory, -1) || sample.CPU > max(2*p.CPU, -1)
	*p = Point{max(p.CPU, sample.CPU), max(p.StartupCPU, sample.StartupCPU), max(p.Memory, sample.Memory), p.slot, max(p.stored, sample.stored)}
	return news
}

func amount(given *float64) float32 {
	if given == nil {
		return -1
	}
	return float32(*given)
}

func (in *Inbox) container(id podID, name string) *Container {
	if in.pods == nil {
		in.pods = map[podID][]Container{}
	}
	all := in.pods[id]
	i := slices.IndexFunc(all, func(c Container) bool { return c.Name == name })
	if i < 0 {
		i, all = len(all), append(all, Container{Name: name})
		in.pods[id] = all
	}
	return &all[i]
}

// Get returns a copy of a pod's usage.
func (in *Inbox) Get(tenant, pod string) []Container {
	in.mu.RLock()
	defer in.mu.RUnlock()
	all := slices.Clone(in.pods[podID{tenant, pod}])
	for i := range all {
		all[i].Points, all[i].Kills = slices.Clone(all[i].Points), slices.Clone(all[i].Kills)
	}
	return all
}

// Forget drops what reached the stream before a time.
func (in *Inbox) Forget(before time.Time) {
	in.mu.Lock()
	defer in.mu.Unlock()
	slot := slotOf(before)
	for id, all := range in.pods {
		for i := range all {
			c := &all[i]
			c.Kills = slices.DeleteFunc(c.Kills, func(k Kill) bool { return k.stored < slot })
			// A backfill's room is given back.
			if c.Points = slices.DeleteFunc(c.Points, func(p Point) bool { return p.stored < slot }); cap(c.Points) > 4*len(c.Points) {
				c.Points = slices.Clone(c.Points)
			}
		}
		if in.pods[id] = slices.DeleteFunc(all, func(c Container) bool { return len(c.Points) == 0 }); len(in.pods[id]) == 0 {
			delete(in.pods, id)
		}
	}
}
