package digitalocean

import (
	"fmt"
	"net/http"
	"slices"

	"keelson.dev/keelson/tools/lab/wire"
)

// DefaultProject is the ID of the project that holds the droplets, and whatever names no other.
const DefaultProject = "00000000-0000-4000-8000-000000000000"

type project struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description"`
	Purpose     string `json:"purpose"`
	IsDefault   bool   `json:"is_default"`
}

// Projects returns the IDs of the projects other than the default one, oldest first.
func (c *Cloud) Projects() []string {
	defer c.lock()()
	var ids []string
	for _, p := range c.projects[1:] {
		ids = append(ids, p.ID)
	}
	return ids
}

func (c *Cloud) findProject(id string) int {
	return slices.IndexFunc(c.projects, func(p project) bool { return p.ID == id })
}

func (c *Cloud) routeProjects() {
	c.mux.HandleFunc("GET /v2/projects", func(w http.ResponseWriter, r *http.Request) { writePage(w, r, "projects", c.projects) })
	c.mux.HandleFunc("POST /v2/projects", c.createProject)
	c.mux.HandleFunc("DELETE /v2/projects/{id}", c.deleteProject)
}

func (c *Cloud) createProject(w http.ResponseWriter, r *http.Request) {
	switch p, ok := decode[project](w, r); {
	case !ok:
	case p.Name == "" || p.Purpose == "" || len(p.Name) > 175 || len(p.Description) > 255:
		unprocessable(w, "A project needs a purpose and a name of at most 175 characters; its description may have 255.")
	case slices.ContainsFunc(c.projects, func(other project) bool { return other.Name == p.Name }):
		writeError(w, http.StatusConflict, "", "name is already in use")
	default:
		p.ID, p.IsDefault = fmt.Sprintf("00000000-0000-4000-8000-%012d", c.nextID()), false
		c.projects = append(c.projects, p)
		wire.JSON(w, http.StatusCreated, object{"project": p})
	}
}

func (c *Cloud) deleteProject(w http.ResponseWriter, r *http.Request) {
	id := r.PathValue("id")
	switch i := c.findProject(id); {
	case i < 0:
		notFound(w)
	case id == DefaultProject || c.network.findFunc(func(ip *ReservedIP) bool { return ip.Project == id }) != nil:
		writeError(w, http.StatusPreconditionFailed, "", "cannot delete a project with resources")
	default:
		c.projects = slices.Delete(c.projects, i, i+1)
		w.WriteHeader(http.StatusNoContent)
	}
}
