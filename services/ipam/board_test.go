package ipam_test

import (
	"encoding/json"
	"testing"
	"time"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/services/ipam/internal/inventory"
)

func TestALookForDriftLeavesANoteForOtherReplicas(t *testing.T) {
	s := newSystem(t)
	s.config.CheckInterval = 20 * time.Millisecond
	s.start()
	s.settle(1, &spec{DesiredIps: 1})
	ctx := bustest.Context(t)
	bustest.Eventually(t, "a note", func() bool {
		var note inventory.Note
		e, err := s.Conn.Last(ctx, bus.Live, bus.LivePrefix+"listing.*")
		return err == nil && json.Unmarshal(e.Data, &note) == nil && note.Digest != ""
	})
}
