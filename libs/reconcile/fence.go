package reconcile

import (
	"context"

	"github.com/nats-io/nats.go"
)

// write is the fence: it stores a message only while the shard is held, and only over the revision
// that this run remembers. Reading the revision afresh would fence nothing.
func (s *session) write(ctx context.Context, msg *nats.Msg, remembered uint64) (uint64, error) {
	if err := s.hold.Err(); err != nil {
		return 0, err
	}
	return s.controller.rt.Conn.Swap(ctx, msg, remembered)
}
