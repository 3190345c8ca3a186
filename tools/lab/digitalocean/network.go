package digitalocean

import (
	"slices"
	"strconv"

	"keelson.dev/keelson/tools/lab/wire"
)

// ReservedIP is an address as the account holds it.
type ReservedIP struct {
	IP, Region, Project string
	// Droplet is 0 while the address is unassigned.
	Droplet int
}

// network is the droplets, the addresses and the actions between them.
type network struct {
	droplets   map[int]string
	anyDroplet bool
	ips        []*ReservedIP
	made       int
	quota      int

	actions map[int]*action
	running wire.Actions[*action]
}

func newNetwork() network { return network{droplets: map[int]string{}, actions: map[int]*action{}} }

func (n *network) find(ip string) *ReservedIP {
	return n.findFunc(func(r *ReservedIP) bool { return r.IP == ip })
}

func (n *network) findFunc(is func(*ReservedIP) bool) *ReservedIP {
	if i := slices.IndexFunc(n.ips, is); i >= 0 {
		return n.ips[i]
	}
	return nil
}

func (n *network) reserve(region, project string) *ReservedIP {
	for {
		ip := wire.Address(n.made).String()
		if n.made++; n.find(ip) == nil {
			n.ips = append(n.ips, &ReservedIP{IP: ip, Region: region, Project: project})
			return n.ips[len(n.ips)-1]
		}
	}
}

func (n *network) remove(ip string) {
	n.ips = slices.DeleteFunc(n.ips, func(r *ReservedIP) bool { return r.IP == ip })
}

// attach also moves the address into the droplet's project, as an assigned address cannot be in another.
func (r *ReservedIP) attach(droplet int) {
	if r.Droplet = droplet; droplet != 0 {
		r.Project = DefaultProject
	}
}

// AddDroplet makes a droplet in a region. Its providerID is digitalocean://ID.
func (c *Cloud) AddDroplet(id int, region string) {
	defer c.lock()()
	c.network.droplets[id] = region
}

// AddMachine is AddDroplet, and returns the providerID.
func (c *Cloud) AddMachine(id int, region string) string {
	c.AddDroplet(id, region)
	return "digitalocean://" + strconv.Itoa(id)
}

// RemoveDroplet destroys a droplet, which leaves its address unassigned.
func (c *Cloud) RemoveDroplet(id int) {
	defer c.lock()()
	delete(c.network.droplets, id)
	if r := c.network.findFunc(func(r *ReservedIP) bool { return r.Droplet == id }); r != nil {
		r.attach(0)
	}
}

// AllowAnyDroplet treats every droplet that was not added as existing, in whichever region is asked for.
func (c *Cloud) AllowAnyDroplet() {
	defer c.lock()()
	c.network.anyDroplet = true
}

// SetQuota limits the account's reserved IPs; 0 lifts the limit. A new real account has 3.
func (c *Cloud) SetQuota(n int) {
	defer c.lock()()
	c.network.quota = n
}

// Reserve makes an unassigned address in the default project, as a person would, and returns it.
func (c *Cloud) Reserve(region string) string {
	defer c.lock()()
	return c.network.reserve(region, DefaultProject).IP
}

// PutReservedIP adds an address exactly as given, or replaces it. An empty project is the default one.
func (c *Cloud) PutReservedIP(r ReservedIP) {
	defer c.lock()()
	if r.Project == "" {
		r.Project = DefaultProject
	}
	if old := c.network.find(r.IP); old != nil {
		*old = r
		return
	}
	c.network.ips = append(c.network.ips, &r)
}

// Release gives back an address behind its user's back.
func (c *Cloud) Release(ip string) {
	defer c.lock()()
	c.network.remove(ip)
}

// Attach moves an address to a droplet at once and unchecked, or detaches it for the droplet 0.
func (c *Cloud) Attach(ip string, droplet int) {
	defer c.lock()()
	c.network.find(ip).attach(droplet)
}

// Holder returns the droplet that has an address, or 0.
func (c *Cloud) Holder(ip string) int {
	defer c.lock()()
	if r := c.network.find(ip); r != nil {
		return r.Droplet
	}
	return 0
}

// Holders returns every address with its droplet, or 0.
func (c *Cloud) Holders() map[string]int {
	holders := map[string]int{}
	for _, r := range c.ReservedIPs() {
		holders[r.IP] = r.Droplet
	}
	return holders
}

// ReservedIPs returns the account's addresses, oldest first.
func (c *Cloud) ReservedIPs() []ReservedIP {
	defer c.lock()()
	all := make([]ReservedIP, len(c.network.ips))
	for i, r := range c.network.ips {
		all[i] = *r
	}
	return all
}
