package digitalocean

import (
	"net/http"
	"strconv"
	"time"

	"keelson.dev/keelson/tools/lab/wire"
)

type action struct {
	ID           int    `json:"id"`
	Status       string `json:"status"`
	Type         string `json:"type"`
	ResourceType string `json:"resource_type"`

	ip      *ReservedIP
	droplet int
}

// SetActionTime makes new actions stay in progress for so long. Meanwhile their address and
// droplet refuse other actions.
func (c *Cloud) SetActionTime(d time.Duration) {
	defer c.lock()()
	c.network.running.Time = d
}

// FinishActions ends the actions in progress now.
func (c *Cloud) FinishActions() {
	defer c.lock()()
	c.network.running.Hurry()
}

// NextActions sets how the next actions end, one outcome each. Later ones complete.
func (c *Cloud) NextActions(outcomes ...wire.Outcome) {
	defer c.lock()()
	c.network.running.Next = outcomes
}

func (n *network) finishActions() {
	n.running.Finish(func(a *action, outcome wire.Outcome) {
		a.Status = "completed"
		_, exists := n.droplets[a.droplet]
		switch gone := a.droplet != 0 && !exists && !n.anyDroplet; {
		case outcome == wire.Errored || gone:
			a.Status = "errored"
		case outcome == wire.Completed:
			a.ip.attach(a.droplet)
		}
	})
}

func (n *network) locked(ip *ReservedIP) bool {
	return n.running.Any(func(a *action) bool { return a.ip == ip })
}

// refusal returns why an address cannot go to a droplet now, or nothing.
func (n *network) refusal(ip *ReservedIP, droplet int) string {
	switch region, known := n.droplets[droplet]; {
	case !known && (!n.anyDroplet || droplet <= 0):
		return "Droplet could not be found."
	case known && region != ip.Region:
		return "The Droplet and the reserved IP must be in the same region."
	case n.running.Any(func(a *action) bool { return a.droplet == droplet }):
		return "Droplet already has a pending event."
	case n.findFunc(func(r *ReservedIP) bool { return r.Droplet == droplet }) != nil:
		return "Droplet is already assigned to a reserved IP."
	}
	return ""
}

func (c *Cloud) routeActions() {
	c.mux.HandleFunc("POST /v2/reserved_ips/{ip}/actions", c.withIP(c.startAction))
	c.mux.HandleFunc("GET /v2/reserved_ips/{ip}/actions/{id}", c.withIP(func(w http.ResponseWriter, r *http.Request, ip *ReservedIP) {
		id, _ := strconv.Atoi(r.PathValue("id"))
		if a := c.network.actions[id]; a != nil && a.ip == ip {
			wire.JSON(w, http.StatusOK, object{"action": a})
		} else {
			notFound(w)
		}
	}))
}

func (c *Cloud) startAction(w http.ResponseWriter, r *http.Request, ip *ReservedIP) {
	body, ok := decode[struct {
		Type    string `json:"type"`
		Droplet int    `json:"droplet_id"`
	}](w, r)
	n, refusal := &c.network, ""
	switch {
	case !ok:
		return
	case n.locked(ip):
		refusal = pendingOnIP
	case body.Type == "assign":
		refusal = n.refusal(ip, body.Droplet)
	case body.Type != "unassign" || body.Droplet != 0:
		refusal = "The action is not valid."
	case ip.Droplet == 0:
		refusal = "The reserved IP is not assigned to a Droplet."
	}
	if refusal != "" {
		unprocessable(w, refusal)
		return
	}
	a := &action{ID: c.nextID(), Status: "in-progress", Type: body.Type + "_ip", ResourceType: "reserved_ip", ip: ip, droplet: body.Droplet}
	n.actions[a.ID] = a
	n.running.Start(a)
	n.finishActions()
	wire.JSON(w, http.StatusCreated, object{"action": a})
}
