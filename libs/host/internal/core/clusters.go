package core

import (
	"context"
	"time"

	"go.uber.org/zap"

	"keelson.dev/keelson/libs/bus"
)

// dropSilentClusters removes the facts of bridges that have been silent for the retention. Nothing
// acts on such facts, and a bridge that comes back publishes them again.
func (c *core) dropSilentClusters(ctx context.Context) error {
	conn, heard := c.rt.Conn, map[string]time.Time{}
	dropped := map[string]bool{}
	for bus.Sleep(ctx, min(c.ClusterRetention/4, time.Minute)) {
		clusters, err := conn.Clusters(ctx)
		if err != nil {
			return err
		}
		for _, cluster := range clusters {
			// Pulses are lost with their server's memory, so the last one that was seen is remembered.
			if _, known := heard[cluster.Name]; !known || cluster.Pulsed {
				heard[cluster.Name] = time.Now().Add(-cluster.PulseAge)
			}
			silent := min(cluster.MarkAge, time.Since(heard[cluster.Name]))
			if dropped[cluster.Name] = dropped[cluster.Name] && !cluster.Synced; dropped[cluster.Name] || silent < c.ClusterRetention {
				continue
			}
			c.rt.Log.Warn("dropping the facts of a cluster whose bridge is silent", zap.String("cluster", cluster.Name))
			if err := conn.DropBridgedFacts(ctx, cluster.Name); err != nil {
				return err
			}
			dropped[cluster.Name] = true
		}
	}
	return nil
}
