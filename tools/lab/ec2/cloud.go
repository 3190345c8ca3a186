// Package ec2 simulates EC2's Elastic IPs on the wire, with the rules that moto lacks: an address
// silently displaces another, an instance with several interfaces cannot be named, there is a
// quota, an associated address cannot be released, and reads lag behind writes.
//
// It is one account, which any key opens, in every region: the one that a call is signed for.
// Tests set it up and inspect it through its Go methods, which are not logged as calls.
package ec2

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"keelson.dev/keelson/tools/lab/wire"
)

// Cloud is the API's http.Handler. Its front has the call log, the faults and the hooks.
type Cloud struct {
	*wire.Front

	// mu guards all that follows, and is held while a request is handled.
	mu         sync.Mutex
	interfaces []netInterface
	addresses  []address
	made       int
	displaced  int
	quota      int
	lag        time.Duration
	// past has the addresses as they were before each write of the last lag.
	past []snapshot
}

type netInterface struct {
	id, region string
	instance   int
	index      int
}

type address struct {
	ip, id, region, association string
	on                          netInterface
	tags                        map[string]string
}

type snapshot struct {
	until     time.Time
	addresses []address
}

// New returns an empty account without quota, rate limits or lag.
func New() *Cloud {
	c := &Cloud{}
	c.Front = wire.New(http.HandlerFunc(c.handle), wire.Dialect{Error: writeError, Throttled: func(w http.ResponseWriter) {
		writeError(w, http.StatusServiceUnavailable, "RequestLimitExceeded", "Request limit exceeded.")
	}})
	return c
}

func (c *Cloud) lock() (unlock func()) {
	c.mu.Lock()
	return c.mu.Unlock
}

func instanceID(number int) string { return fmt.Sprintf("i-%017x", number) }

// AddMachine makes an instance in the zone a of a region, and returns its providerID. Like a node
// of EKS it has two interfaces, and the primary one is not the first to be listed.
func (c *Cloud) AddMachine(number int, region string) string {
	defer c.lock()()
	for _, index := range []int{1, 0} {
		c.interfaces = append(c.interfaces, netInterface{fmt.Sprintf("eni-%015x%02x", number, index), region, number, index})
	}
	return "aws:///" + region + "a/" + instanceID(number)
}

// Reserve makes an unassociated address, as a person would, and returns it.
func (c *Cloud) Reserve(region string) string {
	defer c.lock()()
	return c.allocate(region, nil).ip
}

// Attach associates an address with an instance's primary interface, or with nothing for the number 0.
func (c *Cloud) Attach(ip string, instance int) {
	defer c.lock()()
	to, _ := find(c.interfaces, func(n netInterface) bool { return n.instance == instance && n.index == 0 })
	c.associate(slices.IndexFunc(c.addresses, func(a address) bool { return a.ip == ip }), to)
}

// Release gives back an address behind its user's back.
func (c *Cloud) Release(ip string) {
	defer c.lock()()
	c.addresses = slices.DeleteFunc(c.addresses, func(a address) bool { return a.ip == ip })
}

// Holders returns every address with the number of its instance, or 0. An address on another
// interface than the primary one has the negative number.
func (c *Cloud) Holders() map[string]int {
	defer c.lock()()
	holders := map[string]int{}
	for _, a := range c.addresses {
		if holders[a.ip] = a.on.instance; a.on.index != 0 {
			holders[a.ip] = -a.on.instance
		}
	}
	return holders
}

// Displaced returns how often an address has been dropped from its interface by another.
func (c *Cloud) Displaced() int {
	defer c.lock()()
	return c.displaced
}

// SetQuota limits the account's addresses; 0 lifts the limit. A new real account has 5 in each region.
func (c *Cloud) SetQuota(n int) {
	defer c.lock()()
	c.quota = n
}

// SetLag makes the Describe calls show a call's effect only after so long.
func (c *Cloud) SetLag(d time.Duration) {
	defer c.lock()()
	c.lag = d
}

func (c *Cloud) allocate(region string, tags map[string]string) address {
	a := address{ip: wire.Address(c.made).String(), id: fmt.Sprintf("eipalloc-%017x", c.made+1), region: region, tags: maps.Clone(tags)}
	c.made, c.addresses = c.made+1, append(c.addresses, a)
	return a
}

// associate drops whatever address the interface had.
func (c *Cloud) associate(i int, to netInterface) {
	for j := range c.addresses {
		a := &c.addresses[j]
		displaced := j != i && to.id != "" && a.on == to
		if displaced {
			c.displaced++
		}
		if displaced || j == i {
			a.on, a.association = netInterface{}, ""
		}
	}
	if a := &c.addresses[i]; to.id != "" {
		a.on, a.association = to, "eipassoc-"+a.id[len(a.id)-8:]+to.id[len(to.id)-9:]
	}
}

// remember comes before a write.
func (c *Cloud) remember() {
	if c.lag > 0 {
		c.past = append(c.past, snapshot{time.Now().Add(c.lag), slices.Clone(c.addresses)})
	}
}

// visible returns the addresses of a region as reads show them.
func (c *Cloud) visible(region string) []address {
	c.past = slices.DeleteFunc(c.past, func(s snapshot) bool { return !time.Now().Before(s.until) })
	shown := c.addresses
	if len(c.past) > 0 {
		shown = c.past[0].addresses
	}
	return slices.DeleteFunc(slices.Clone(shown), func(a address) bool { return a.region != region })
}

func find[T any](list []T, is func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(list, is); i >= 0 {
		return list[i], true
	}
	return found, false
}
