package bus

import (
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// A bridge vouches for its cluster's facts with two messages. The sync mark lies in the Facts
// stream, in order with the facts, and says whether they are a whole picture: the bridge sets it to
// false before it catches up, and to true afterwards. The pulse lies in memory, so that an idle
// system writes nothing to disk, and says that the bridge is still following the API server. The
// facts are fresh while the mark is true and a recent pulse names that very mark.
const (
	SyncMarkPrefix = string(FactSpace) + ".sync."
	PulsePrefix    = LivePrefix + "pulse."

	// PulseEvery is how often a bridge sends its pulse, and PulseTimeout how long one counts.
	PulseEvery   = time.Second
	PulseTimeout = 6 * time.Second
)

// SyncMark returns the message that says whether a cluster's facts are a whole picture.
func SyncMark(cluster string, synced bool) *nats.Msg {
	return NewMsg(SyncMarkPrefix+cluster, strconv.AppendBool(nil, synced))
}

// ParseSyncMark reads a message of the Facts stream, if it is a sync mark.
func ParseSyncMark(e Entry) (cluster string, synced, ok bool) {
	cluster, ok = strings.CutPrefix(e.Subject, SyncMarkPrefix)
	return cluster, string(e.Data) == "true", ok
}

// Pulse returns the message that vouches for the sync mark with this sequence.
func Pulse(cluster string, mark uint64) *nats.Msg {
	return NewMsg(PulsePrefix+cluster, strconv.AppendUint(nil, mark, 10))
}

// ParsePulse reads a pulse.
func ParsePulse(e Entry) (cluster string, mark uint64) {
	mark, _ = strconv.ParseUint(string(e.Data), 10, 64)
	return strings.TrimPrefix(e.Subject, PulsePrefix), mark
}
