package bus

import "time"

// The recommender's streams.
const (
	// Usage has recent reports of what containers use. It alone drops old messages when it is full.
	Usage Stream = "KEELSON_USAGE"
	// History has what the recommender remembers of each object's workload.
	History Stream = "KV_keelson_history"
)

const (
	// UsagePrefix is followed by CLUSTER.NAMESPACE.
	UsagePrefix = "keelson.usage."
	// UsageLife is how long a report is kept, and so how long no recommender need be running.
	UsageLife = 3 * time.Hour
	// usageBytes bounds the reports that are kept.
	usageBytes = 512 << 20

	// HistorySpace holds the keys of History.
	HistorySpace Space = "$KV.keelson_history"
)
