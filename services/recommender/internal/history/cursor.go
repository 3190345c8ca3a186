package history

import "keelson.dev/keelson/libs/sizing"

// Cursor says how far Prometheus has been read.
type Cursor struct {
	// Of is a digest of what is asked for, and Tried one of the circumstances.
	Of    string `json:"of"`
	Tried string `json:"tried"`
	// Through is the Unix time up to which every answer is in the record.
	Through int64 `json:"through"`
	// Halvings counts how often the next piece is halved, because larger ones were too much.
	Halvings int `json:"halvings,omitzero"`
	// Loaded says that the present has been reached once.
	Loaded bool `json:"loaded"`
	// Answered has each container's resources for which something has been found, and Empty has the
	// last query for each of the others.
	Answered map[string]bool   `json:"answered,omitempty"`
	Empty    map[string]string `json:"empty,omitempty"`
}

// Asked notes a query for a container's resource.
func (c *Cursor) Asked(container string, r sizing.Resource, query string) {
	if key := Key(container, r.String()); !c.Answered[key] {
		if c.Empty == nil {
			c.Empty = map[string]string{}
		}
		c.Empty[key] = query
	}
}

// Found notes that a query had an answer for a container's resource.
func (c *Cursor) Found(container string, r sizing.Resource) {
	if c.Answered == nil {
		c.Answered = map[string]bool{}
	}
	key := Key(container, r.String())
	c.Answered[key] = true
	delete(c.Empty, key)
}

// EmptyQuery returns the query for a container's resource if it has never had an answer.
func (c *Cursor) EmptyQuery(container string, r sizing.Resource) string {
	return c.Empty[Key(container, r.String())]
}
