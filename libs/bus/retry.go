package bus

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// JetStream's error codes that nats.go has no name for.
const (
	codeNoPeers             jetstream.ErrorCode = 10005
	codeClusterNotAvailable jetstream.ErrorCode = 10008
	codeNotLeader           jetstream.ErrorCode = 10009
	codeStreamOffline       jetstream.ErrorCode = 10118
	codeDuplicateInFlight   jetstream.ErrorCode = 10158
	// codeWriteInFlight looks like a conflict, but only says that a cluster's leader has not yet
	// applied an earlier write to the subject.
	codeWriteInFlight   jetstream.ErrorCode = 10164
	codeTooManyRequests jetstream.ErrorCode = 10167
)

func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	var apiErr *jetstream.APIError
	return errors.As(err, &apiErr) && slices.Contains(codes, apiErr.ErrorCode)
}

// passing reports whether an error is one that an election or a reconnection ends.
func passing(err error) bool {
	return slices.ContainsFunc([]error{
		context.DeadlineExceeded, errDisconnected, errSilent, errGap, nats.ErrTimeout, nats.ErrNoResponders, nats.ErrReconnectBufExceeded,
		nats.ErrConnectionReconnecting, nats.ErrDisconnected, nats.ErrHeadersNotSupported, jetstream.ErrNoStreamResponse,
	}, func(target error) bool { return errors.Is(err, target) }) ||
		hasCode(err, codeNoPeers, codeClusterNotAvailable, codeNotLeader, codeStreamOffline, codeDuplicateInFlight, codeTooManyRequests)
}

// Retry repeats an idempotent request through elections and reconnections, until the context
// ends. The first attempts are short, because a request to a dead leader is never answered.
func Retry(ctx context.Context, request func(context.Context) error) error {
	for attempt := 0; ; attempt++ {
		short, cancel := context.WithTimeout(ctx, patience(attempt))
		err := request(short)
		cancel()
		if err == nil || !passing(err) || !Sleep(ctx, 100*time.Millisecond) {
			return err
		}
	}
}

// patience is how long an attempt may take. It grows so that a slow server gets its answer through.
func patience(attempt int) time.Duration {
	return time.Duration(min(1+attempt/3, 5)) * time.Second
}

// Sleep waits, and reports false if the context ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	t := time.NewTimer(d)
	defer t.Stop()
	select {
	case <-t.C:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
