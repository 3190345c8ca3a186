package digitalocean

import (
	"cmp"
	"net/http"
	"regexp"

	"keelson.dev/keelson/tools/lab/wire"
)

func (c *Cloud) routeReservedIPs() {
	c.mux.HandleFunc("GET /v2/reserved_ips", c.listReservedIPs)
	c.mux.HandleFunc("POST /v2/reserved_ips", c.createReservedIP)
	c.mux.HandleFunc("GET /v2/reserved_ips/{ip}", c.withIP(func(w http.ResponseWriter, _ *http.Request, ip *ReservedIP) {
		wire.JSON(w, http.StatusOK, object{"reserved_ip": c.showIP(ip)})
	}))
	c.mux.HandleFunc("DELETE /v2/reserved_ips/{ip}", c.withIP(c.deleteReservedIP))
}

func (c *Cloud) withIP(handle func(http.ResponseWriter, *http.Request, *ReservedIP)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if ip := c.network.find(r.PathValue("ip")); ip != nil {
			handle(w, r, ip)
		} else {
			notFound(w)
		}
	}
}

type regionJSON struct {
	Slug string `json:"slug"`
}

type dropletJSON struct {
	ID     int        `json:"id"`
	Region regionJSON `json:"region"`
}

type reservedIPJSON struct {
	IP        string       `json:"ip"`
	Region    regionJSON   `json:"region"`
	Droplet   *dropletJSON `json:"droplet"`
	Locked    bool         `json:"locked"`
	ProjectID string       `json:"project_id"`
}

func (c *Cloud) showIP(r *ReservedIP) reservedIPJSON {
	shown := reservedIPJSON{IP: r.IP, Region: regionJSON{r.Region}, Locked: c.network.locked(r), ProjectID: r.Project}
	if r.Droplet != 0 {
		shown.Droplet = &dropletJSON{r.Droplet, shown.Region}
	}
	return shown
}

func (c *Cloud) listReservedIPs(w http.ResponseWriter, r *http.Request) {
	all := make([]reservedIPJSON, len(c.network.ips))
	for i, ip := range c.network.ips {
		all[i] = c.showIP(ip)
	}
	writePage(w, r, "reserved_ips", all)
}

var regionSlug = regexp.MustCompile(`^[a-z]{3}[0-9]$`)

func (c *Cloud) createReservedIP(w http.ResponseWriter, r *http.Request) {
	body, ok := decode[struct {
		Region  string `json:"region"`
		Project string `json:"project_id"`
	}](w, r)
	project := cmp.Or(body.Project, DefaultProject)
	switch n := &c.network; {
	case !ok:
	case !regionSlug.MatchString(body.Region):
		unprocessable(w, "Region is not available.")
	case c.findProject(project) < 0:
		notFound(w)
	case n.quota > 0 && len(n.ips) >= n.quota:
		unprocessable(w, "You have reached the reserved IP limit of your account.")
	default:
		wire.JSON(w, http.StatusAccepted, object{"reserved_ip": c.showIP(n.reserve(body.Region, project)), "links": object{}})
	}
}

const pendingOnIP = "The floating IP already has a pending event."

func (c *Cloud) deleteReservedIP(w http.ResponseWriter, _ *http.Request, ip *ReservedIP) {
	if c.network.locked(ip) {
		unprocessable(w, pendingOnIP)
		return
	}
	c.network.remove(ip.IP)
	w.WriteHeader(http.StatusNoContent)
}
