// Package client is how Go programs publish intents to Keelson and follow their status.
//
// An Apply or Delete that returns without an error is on disk and will not be lost. The client
// carries on through NATS elections and reconnections for as long as the context allows.
package client

import (
	"errors"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/home"
)

// ErrNotFound says that there is no such object.
var ErrNotFound = errors.New("not found")

// Client is safe for concurrent use.
type Client struct {
	// Conn is the connection, for what the client has no method for.
	Conn    *bus.Conn
	cluster string
}

// Connect connects as the CLI does: by NATS_URL and the variables beside it, or else to the
// `keelson up` of KEELSON_HOME.
func Connect() (*Client, error) {
	opts, err := home.Connection()
	if err != nil {
		return nil, err
	}
	conn, err := bus.Connect(opts)
	if err != nil {
		return nil, err
	}
	return New(conn), nil
}

// New returns a client for the default cluster.
func New(conn *bus.Conn) *Client { return &Client{Conn: conn, cluster: api.DefaultCluster} }

// In returns a client on the same connection that applies objects to another cluster.
func (c *Client) In(cluster string) *Client { return &Client{Conn: c.Conn, cluster: cluster} }

// Key returns the key under which the client applies an object.
func (c *Client) Key(obj api.Object) api.Key { return api.KeyOf(c.cluster, obj) }

// Close ends the connection.
func (c *Client) Close() { c.Conn.Close() }
