package cloudflare

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"keelson.dev/keelson/services/dns/internal/provider"
)

const maxReplyBytes = 32 << 20

type client struct {
	http            *http.Client
	endpoint, token string
}

// envelope is the frame around every reply.
type envelope[T any] struct {
	Success bool `json:"success"`
	Errors  []struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	} `json:"errors"`
	Result T `json:"result"`
	Info   struct {
		Pages int `json:"total_pages"`
		Total int `json:"total_count"`
	} `json:"result_info"`
}

// refusal is a reply that reports failure.
type refusal struct {
	status, code int
	message      string
}

func (r *refusal) Error() string {
	if r.code == 0 {
		return fmt.Sprintf("Cloudflare's endpoint answered HTTP %d without a result", r.status)
	}
	return fmt.Sprintf("Cloudflare answered HTTP %d: %.500s (code %d)", r.status, r.message, r.code)
}

// noZone reports whether a zone's ID was refused as unknown. Only the message tells that from a bad
// token, which has the same code as an ID that never was a zone's.
func (r *refusal) noZone() bool {
	return r.code != 0 && (r.status == http.StatusNotFound || strings.Contains(r.message, "Invalid zone identifier"))
}

// call sends a GET, or a POST if there is a body.
func call[T any](ctx context.Context, c *client, path string, query url.Values, body []byte) (reply envelope[T], err error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, c.endpoint+path, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	request.URL.RawQuery = query.Encode()
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return reply, provider.Steady(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if err != nil {
		return reply, provider.Steady(err)
	}
	if json.Unmarshal(data, &reply) == nil && reply.Success {
		return reply, nil
	}
	refused := &refusal{status: response.StatusCode}
	if len(reply.Errors) > 0 {
		refused.code, refused.message = reply.Errors[0].Code, reply.Errors[0].Message
	}
	return reply, refused
}
