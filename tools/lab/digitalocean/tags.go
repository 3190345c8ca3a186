package digitalocean

import (
	"net/http"
	"regexp"
	"slices"

	"keelson.dev/keelson/tools/lab/wire"
)

// tag is a name in the account. It needs no resource, and a reserved IP cannot carry one.
type tag struct {
	Name string `json:"name"`
}

var tagName = regexp.MustCompile(`^[a-zA-Z0-9_:-]{1,255}$`)

// Tags returns the account's tags, oldest first.
func (c *Cloud) Tags() []string {
	defer c.lock()()
	return slices.Clone(c.tags)
}

func (c *Cloud) routeTags() {
	c.mux.HandleFunc("GET /v2/tags", func(w http.ResponseWriter, r *http.Request) {
		all := make([]tag, len(c.tags))
		for i, name := range c.tags {
			all[i].Name = name
		}
		writePage(w, r, "tags", all)
	})
	c.mux.HandleFunc("POST /v2/tags", c.createTag)
	c.mux.HandleFunc("DELETE /v2/tags/{name}", func(w http.ResponseWriter, r *http.Request) {
		if i := slices.Index(c.tags, r.PathValue("name")); i >= 0 {
			c.tags = slices.Delete(c.tags, i, i+1)
			w.WriteHeader(http.StatusNoContent)
		} else {
			notFound(w)
		}
	})
}

func (c *Cloud) createTag(w http.ResponseWriter, r *http.Request) {
	switch t, ok := decode[tag](w, r); {
	case !ok:
	case !tagName.MatchString(t.Name):
		writeError(w, http.StatusBadRequest, "", "A tag has at most 255 letters, numbers, colons, dashes and underscores.")
	default:
		if !slices.Contains(c.tags, t.Name) {
			c.tags = append(c.tags, t.Name)
		}
		wire.JSON(w, http.StatusCreated, object{"tag": t})
	}
}
