package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"keelson.dev/keelson/libs/api"
)

// PlanReply answers a request in PlanSpace, which has the headers and payload of an intent.
type PlanReply struct {
	Changes []api.Change `json:"changes"`
	Error   string       `json:"error,omitempty"`
}

// Plan asks a kind's service what an intent would change in the world.
func (c *Conn) Plan(ctx context.Context, in Intent) ([]api.Change, error) {
	msg := in.Msg()
	msg.Subject = PlanSpace.Subject(in.Key)
	answer, err := c.NC.RequestMsgWithContext(ctx, msg)
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, fmt.Errorf("the %s service is not running", api.KindByToken(in.Key.Kind).GetService())
	} else if err != nil {
		return nil, err
	}
	var reply PlanReply
	if err := json.Unmarshal(answer.Data, &reply); err != nil {
		return nil, err
	}
	if reply.Error != "" {
		return reply.Changes, errors.New(reply.Error)
	}
	return reply.Changes, nil
}
