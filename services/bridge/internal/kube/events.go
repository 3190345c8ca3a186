package kube

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"keelson.dev/keelson/libs/api"
)

// Events beyond these bounds are dropped. Warnings have a budget of their own, so that a bulk of
// good news cannot crowd them out.
const (
	eventsPerSecond = 5
	eventBurst      = 100
	eventsPerObject = 10
	eventWindow     = 10 * time.Minute
	maxEventMessage = 1024
)

// Event is news about one object.
type Event struct {
	Warning         bool
	Reason, Message string
}

type report struct {
	Event
	kind *api.Kind
	meta *Meta
}

// Recorder writes Events in the background, as far as its bounds allow.
type Recorder struct {
	client  *Client
	log     *zap.Logger
	reports chan report

	mu      sync.Mutex
	budgets map[bool]*rate.Limiter
	// counts has the Events of each UID since the window began.
	counts map[string]int
	window time.Time
}

// NewRecorder returns a recorder that writes once it is Run.
func NewRecorder(client *Client, log *zap.Logger) *Recorder {
	return &Recorder{client: client, log: log, reports: make(chan report, 2*eventBurst), budgets: map[bool]*rate.Limiter{
		false: rate.NewLimiter(eventsPerSecond, eventBurst), true: rate.NewLimiter(eventsPerSecond, eventBurst),
	}}
}

// Record never blocks.
func (r *Recorder) Record(kind *api.Kind, meta *Meta, e Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.window) > eventWindow {
		r.counts, r.window = map[string]int{}, time.Now()
	}
	if r.counts[meta.UID] >= eventsPerObject || !r.budgets[e.Warning].Allow() {
		return
	}
	r.counts[meta.UID]++
	select {
	case r.reports <- report{e, kind, meta}:
	default:
	}
}

// Run writes until the context ends.
func (r *Recorder) Run(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case e := <-r.reports:
			r.client.GiveWay(ctx)
			// A namespace that is being deleted takes no Events.
			if err := r.send(ctx, e); err != nil && ctx.Err() == nil {
				r.log.Info("an Event was not written", zap.String("reason", e.Reason), zap.Error(err))
			}
		}
	}
}

func (r *Recorder) send(ctx context.Context, e report) error {
	now, typ := time.Now(), "Normal"
	if e.Warning {
		typ = "Warning"
	}
	name := fmt.Sprintf("%s.%x", strings.TrimRight(e.meta.Name[:min(len(e.meta.Name), 200)], ".-"), now.UnixNano())
	stamp := now.UTC().Format(time.RFC3339)
	_, err := r.client.write(ctx, http.MethodPost, "/api/v1/namespaces/"+e.meta.Namespace+"/events", "application/json", map[string]any{
		"apiVersion": "v1", "kind": "Event", "metadata": map[string]string{"name": name},
		"involvedObject": map[string]string{
			"apiVersion": e.kind.APIVersion(), "kind": e.kind.Name, "namespace": e.meta.Namespace, "name": e.meta.Name, "uid": e.meta.UID,
		},
		"type": typ, "reason": e.Reason, "message": strings.ToValidUTF8(e.Message[:min(len(e.Message), maxEventMessage)], ""),
		"source": map[string]string{"component": "keelson-bridge"}, "firstTimestamp": stamp, "lastTimestamp": stamp, "count": 1,
	})
	return err
}
