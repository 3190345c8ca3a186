package hetzner

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strconv"

	"keelson.dev/keelson/tools/lab/wire"
)

type floatingIP struct {
	ID           int               `json:"id"`
	IP           string            `json:"ip"`
	Type         string            `json:"type"`
	Description  string            `json:"description"`
	Server       *int              `json:"server"`
	HomeLocation location          `json:"home_location"`
	Labels       map[string]string `json:"labels"`
}

type location struct {
	Name        string `json:"name"`
	NetworkZone string `json:"network_zone"`
}

func (f *floatingIP) attach(server int) {
	if f.Server = nil; server != 0 {
		f.Server = &server
	}
}

type action struct {
	ID      int    `json:"id"`
	Command string `json:"command"`
	Status  string `json:"status"`
	Error   object `json:"error"`

	ip     *floatingIP
	server int
}

func (a *action) end(outcome wire.Outcome) {
	a.Status = "success"
	switch outcome {
	case wire.Completed:
		a.ip.attach(a.server)
	case wire.Errored:
		a.Status, a.Error = "error", object{"code": "action_failed", "message": "Action failed"}
	}
}

func (c *Cloud) route(prefix string) {
	c.mux.HandleFunc("GET "+prefix+"/floating_ips", c.list)
	c.mux.HandleFunc("POST "+prefix+"/floating_ips", c.post)
	c.mux.HandleFunc("GET "+prefix+"/floating_ips/{id}", c.withIP(func(w http.ResponseWriter, _ *http.Request, ip *floatingIP) {
		wire.JSON(w, http.StatusOK, object{"floating_ip": ip})
	}))
	c.mux.HandleFunc("DELETE "+prefix+"/floating_ips/{id}", c.withIP(c.delete))
	c.mux.HandleFunc("POST "+prefix+"/floating_ips/{id}/actions/assign", c.withIP(c.assign))
	c.mux.HandleFunc("POST "+prefix+"/floating_ips/{id}/actions/unassign", c.withIP(func(w http.ResponseWriter, _ *http.Request, ip *floatingIP) {
		c.start(w, "unassign_floating_ip", ip, 0)
	}))
	c.mux.HandleFunc("GET "+prefix+"/floating_ips/actions/{id}", func(w http.ResponseWriter, r *http.Request) {
		if id, _ := strconv.Atoi(r.PathValue("id")); id > 0 && id <= len(c.actions) {
			wire.JSON(w, http.StatusOK, object{"action": c.actions[id-1]})
		} else {
			writeError(w, http.StatusNotFound, "", "action not found")
		}
	})
}

// withIP finds the address, and lets nothing change it while one of its actions runs.
func (c *Cloud) withIP(handle func(http.ResponseWriter, *http.Request, *floatingIP)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch i := slices.IndexFunc(c.ips, func(f *floatingIP) bool { return strconv.Itoa(f.ID) == r.PathValue("id") }); {
		case i < 0:
			writeError(w, http.StatusNotFound, "", "floating_ip not found")
		case r.Method != http.MethodGet && c.running.Any(func(a *action) bool { return a.ip == c.ips[i] }):
			writeError(w, http.StatusLocked, "", "another action is running")
		default:
			handle(w, r, c.ips[i])
		}
	}
}

func (c *Cloud) list(w http.ResponseWriter, r *http.Request) {
	page := wire.Paginate(r, c.ips, 25, 50)
	pagination := object{"page": page.Number, "per_page": page.Size, "last_page": page.Last, "total_entries": page.Total, "next_page": nil}
	if page.Number < page.Last {
		pagination["next_page"] = page.Number + 1
	}
	wire.JSON(w, http.StatusOK, object{"floating_ips": page.Items, "meta": object{"pagination": pagination}})
}

func (c *Cloud) create(home string) *floatingIP {
	ip := &floatingIP{ID: c.made + 1, IP: wire.Address(c.made).String(), Type: "ipv4", HomeLocation: location{home, networkZones[home]}}
	c.made, c.ips = c.made+1, append(c.ips, ip)
	return ip
}

func (c *Cloud) remove(ip string) {
	c.ips = slices.DeleteFunc(c.ips, func(f *floatingIP) bool { return f.IP == ip })
}

var labelValue = regexp.MustCompile(`^([a-zA-Z0-9]([-_.a-zA-Z0-9]{0,61}[a-zA-Z0-9])?)?$`)

func (c *Cloud) post(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Type, Description string
		HomeLocation      string `json:"home_location"`
		Labels            map[string]string
	}
	valid := json.NewDecoder(r.Body).Decode(&body) == nil && body.Type == "ipv4" && networkZones[body.HomeLocation] != ""
	for _, value := range body.Labels {
		valid = valid && labelValue.MatchString(value)
	}
	switch {
	case !valid:
		writeError(w, http.StatusUnprocessableEntity, "", "invalid input in type, home_location or labels")
	case c.quota > 0 && len(c.ips) >= c.quota:
		writeError(w, http.StatusForbidden, "resource_limit_exceeded", "Floating IP limit exceeded")
	default:
		ip := c.create(body.HomeLocation)
		ip.Description, ip.Labels = body.Description, body.Labels
		wire.JSON(w, http.StatusCreated, object{"floating_ip": ip})
	}
}

func (c *Cloud) delete(w http.ResponseWriter, _ *http.Request, ip *floatingIP) {
	if ip.Server != nil {
		writeError(w, http.StatusUnprocessableEntity, "must_be_unassigned", "the Floating IP is still assigned")
		return
	}
	c.remove(ip.IP)
	w.WriteHeader(http.StatusNoContent)
}

func (c *Cloud) assign(w http.ResponseWriter, r *http.Request, ip *floatingIP) {
	var body struct{ Server int }
	err := json.NewDecoder(r.Body).Decode(&body)
	switch home, exists := c.servers[body.Server]; {
	case err != nil || !exists:
		writeError(w, http.StatusNotFound, "", "server not found")
	case networkZones[home] != ip.HomeLocation.NetworkZone:
		writeError(w, http.StatusUnprocessableEntity, "", "the server is in another network zone")
	default:
		c.start(w, "assign_floating_ip", ip, body.Server)
	}
}

func (c *Cloud) start(w http.ResponseWriter, command string, ip *floatingIP, server int) {
	a := &action{ID: len(c.actions) + 1, Command: command, Status: "running", ip: ip, server: server}
	c.actions = append(c.actions, a)
	c.running.Start(a)
	c.running.Finish((*action).end)
	wire.JSON(w, http.StatusCreated, object{"action": a})
}
