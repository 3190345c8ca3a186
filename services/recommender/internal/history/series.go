package history

import (
	"cmp"
	"encoding/base64"
	"slices"
	"time"

	"keelson.dev/keelson/libs/sizing"
)

const (
	// remembered is how long a kill or the CPU of a start counts.
	remembered = 7 * 24 * time.Hour
	maxKills   = 200
)

// Series is all that is known of one container: of a workload, or of one pod of a StatefulSet.
type Series struct {
	Usage Usage  `json:"usage"`
	Kills []Kill `json:"kills,omitempty"`
	// Startup has the highest CPU of a start, by the day of Unix time.
	Startup map[int64]float64           `json:"startup,omitempty"`
	Held    [len(sizing.Resources)]Held `json:"held"`
}

// Held is the estimate in force.
type Held struct {
	sizing.Estimate
	// Peak is the highest usage of the week before.
	Peak float64 `json:"peak"`
	// By describes the estimator that made it.
	By string `json:"by"`
	// Hour is the hour of Unix time in which it was made, or 0 if older usage has come since.
	Hour int64 `json:"hour"`
}

// Usage is a History that JSON can hold.
type Usage struct{ sizing.History }

// MarshalText implements encoding.TextMarshaler.
func (u *Usage) MarshalText() ([]byte, error) {
	data, err := u.MarshalBinary()
	return base64.StdEncoding.AppendEncode(nil, data), err
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (u *Usage) UnmarshalText(text []byte) error {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return err
	}
	return u.UnmarshalBinary(data)
}

// Add takes a sample at a Unix time.
func (s *Series) Add(r sizing.Resource, unix int64, amount float64) {
	if s.Usage.Add(r, unix, amount) && unix/3600 < s.Held[r].Hour {
		s.Held[r].Hour = 0
	}
}

// AddStartup takes a sample of CPU from just after a start.
func (s *Series) AddStartup(unix int64, cores float64) {
	if day := unix / (24 * 3600); cores > s.Startup[day] {
		if s.Startup == nil {
			s.Startup = map[int64]float64{}
		}
		s.Startup[day] = cores
	}
}

// StartupPeak returns the most CPU that a start has taken, or 0.
func (s *Series) StartupPeak() (cores float64) {
	for _, peak := range s.Startup {
		cores = max(cores, peak)
	}
	return cores
}

// Kill is a kill for lack of memory.
type Kill struct {
	Pod string `json:"pod"`
	At  int64  `json:"at"`
	// Had is the memory that was not enough. It is fixed when the kill is first seen, so a kill
	// that is seen again, after its pod was resized, raises nothing further.
	Had float64 `json:"had"`
	// Since is the time of the first of the pod's earlier kills that this one stands for, or 0.
	Since int64 `json:"since,omitzero"`
}

// Need returns the memory that is advised after the kill: a fifth more, and at least 100 MiB more.
func (k Kill) Need() float64 { return sizing.Memory.RoundUp(max(1.2*k.Had, k.Had+100*sizing.MiB)) }

// AddKill takes a kill, in any order and any number of times.
func (s *Series) AddKill(k Kill) {
	for i := range s.Kills {
		if old := &s.Kills[i]; old.Pod == k.Pod && (old.At == k.At || old.covers(k)) {
			old.Since = min(old.first(), k.At)
			return
		}
	}
	k.Since = k.At
	for _, old := range s.Kills {
		if old.Pod == k.Pod && k.covers(old) {
			k.Since = min(k.Since, old.first())
		}
	}
	s.Kills = append(slices.DeleteFunc(s.Kills, func(old Kill) bool { return old.Pod == k.Pod && k.covers(old) }), k)
	slices.SortFunc(s.Kills, func(a, b Kill) int {
		return cmp.Or(cmp.Compare(b.Had, a.Had), cmp.Compare(b.At, a.At), cmp.Compare(a.Pod, b.Pod))
	})
	s.Kills = s.Kills[:min(len(s.Kills), maxKills)]
}

// HasKill reports whether a kill that is kept stands for the one of a pod at a Unix time.
func (s *Series) HasKill(pod string, at int64) bool {
	return slices.ContainsFunc(s.Kills, func(k Kill) bool { return k.Pod == pod && k.first() <= at && at <= k.At })
}

func (k Kill) first() int64 { return cmp.Or(k.Since, k.At) }

func (k Kill) covers(other Kill) bool { return k.At >= other.At && k.Had >= other.Had }

// WorstKill returns the kill that needs the most memory.
func (s *Series) WorstKill() (Kill, bool) {
	if len(s.Kills) == 0 {
		return Kill{}, false
	}
	return s.Kills[0], true
}

// expire drops what no longer counts, and reports whether anything recent is left.
func (s *Series) expire(now time.Time) bool {
	oldest := now.Add(-remembered).Unix()
	s.Kills = slices.DeleteFunc(s.Kills, func(k Kill) bool { return k.At < oldest })
	for day := range s.Startup {
		if (day+1)*24*3600 < oldest {
			delete(s.Startup, day)
		}
	}
	return len(s.Kills) > 0 || slices.ContainsFunc(sizing.Resources[:], func(r sizing.Resource) bool {
		_, to, ok := s.Usage.Span(r)
		return ok && now.Sub(to) < r.Reach()
	})
}
