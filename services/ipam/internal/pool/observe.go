package pool

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/budget"
	"keelson.dev/keelson/services/ipam/internal/cloud"
	"keelson.dev/keelson/services/ipam/internal/placement"
	"keelson.dev/keelson/services/ipam/internal/providers"
)

// begin opens the pool's account and makes sure of a listing that is recent enough. For a pool
// that this replica has worked on before, that costs no call.
func begin(ctx context.Context, pool Pool) (*pass, error) {
	home, err := pool.Open(ctx, pool.Spec.GetProvider(), pool.Spec.GetRegion())
	if err != nil {
		return nil, err
	}
	p := &pass{
		Pool: pool, home: home, began: time.Now(), sites: map[string]providers.Site{}, others: map[[2]string]*providers.Site{},
		failed: map[string]string{}, refused: map[string]string{}, refusals: map[string]int{}, unread: map[string]error{}, gone: map[string]bool{},
	}
	p.Status = proto.CloneOf(pool.Status)
	// After a change of provider and credentials only their marks say that the allocated addresses are still the pool's.
	marks := slices.ContainsFunc(p.Status.GetAllocated(), func(e *v1alpha1.AllocatedIP) bool {
		return e.GetAccount() != home.Account && (e.GetProvider() != home.Name || e.GetCloud() != home.Cloud)
	})
	if home.Covers(p.Since, marks) {
		return p, nil
	}
	if p.stranded() {
		ctx = budget.Urgent(ctx)
	} else {
		p.readMarks(ctx)
	}
	if err := home.Ensure(ctx, p.Since, marks); err != nil {
		return nil, fmt.Errorf("cannot read the account's addresses: %w", err)
	}
	return p, nil
}

// stranded reports whether an address that was in service may have to move.
func (p *pass) stranded() bool {
	for _, s := range p.Status.GetIps() {
		held := func(n placement.Node) bool { return n.Machine == placement.Target(s) }
		if s.GetStrandedSince() != nil || (s.GetState() == placement.Active && !slices.ContainsFunc(p.Matching, held)) {
			return true
		}
	}
	return false
}

// observe gathers the World from the inventories. It calls only about allocated addresses that the pool's account does not show.
func (p *pass) observe(ctx context.Context) placement.World {
	w := placement.World{
		Spec: p.Spec, Status: p.Status, Deleting: p.Deleting, Owner: p.Owner.Digest(), Rules: p.home.Rules,
		Nodes: slices.Clone(p.Matching), Addresses: map[string]placement.Address{}, Rivals: map[string]string{},
		Gone: p.gone, Served: p.Served, Failed: p.failed, Refused: p.refused, AllocationFailed: p.allocationFailed,
	}
	for _, ip := range placement.Listed(p.Spec) {
		if e, ok := p.home.Find(ip); ok {
			p.add(&w, p.home, e.Address)
		}
	}
	p.addMarked(&w, p.home)
	for _, entry := range p.Status.GetAllocated() {
		p.addAllocated(ctx, &w, entry)
	}
	for _, pending := range p.Status.GetPendingAllocations() {
		if site, ok := p.site(ctx, pending.GetProvider(), pending.GetRegion()); ok {
			p.addMarked(&w, site)
			for _, a := range site.Select(func(a cloud.Address) bool { return placement.Suspect(pending, placement.Address{Address: a}) }) {
				p.add(&w, site, a)
			}
		}
	}
	for _, doubt := range p.Status.GetAmbiguous() {
		if e, ok := p.home.Find(doubt.GetIp()); ok {
			p.add(&w, p.home, e.Address)
		}
	}
	w.Marks = p.usesMarks() && p.unsure == nil && p.home.Covers(p.marksSince(), true)
	w.Now, w.Settled = time.Now(), p.home.Marked().Add(-p.settle())
	return w
}

// add keeps the first sighting, so that an address which the pool's own account shows is at home.
func (p *pass) add(w *placement.World, site providers.Site, a cloud.Address) {
	if _, seen := w.Addresses[a.IP]; seen {
		return
	}
	p.sites[a.IP] = site
	// Reads may not show yet what the last owner of the pool was told had happened.
	if s := p.Status.GetIps()[a.IP]; s.GetState() == placement.Active && a.Machine != placement.Target(s) &&
		site.Rules.Lag > 0 && time.Since(p.Status.GetLastAssignmentTime().AsTime()) < site.Rules.Lag {
		a.Machine = placement.Target(s)
		site.Wrote(a)
	}
	w.Addresses[a.IP] = p.foundAt(site, a)
	if rival := p.Neighbours.Rival(site.Cloud, a.IP, placement.Holds(p.Status, a.IP)); rival != "" {
		w.Rivals[a.IP] = rival
	}
	if a.Machine != "" && !slices.ContainsFunc(w.Nodes, func(n placement.Node) bool { return n.Machine == a.Machine }) {
		if n, ok := p.NodeOn(a.Machine); ok {
			w.Nodes = append(w.Nodes, n)
		}
	}
}

func (p *pass) foundAt(site providers.Site, a cloud.Address) placement.Address {
	return placement.Address{Address: a, Provider: site.Name, Account: site.Account, Cloud: site.Cloud, Elsewhere: site.Inventory != p.home.Inventory}
}

func (p *pass) addMarked(w *placement.World, site providers.Site) {
	for _, a := range site.Select(func(a cloud.Address) bool { return a.Owner == w.Owner }) {
		p.add(w, site, a)
	}
}

// addAllocated takes no listing's word that a billed address is gone, and asks for it by name.
func (p *pass) addAllocated(ctx context.Context, w *placement.World, entry *v1alpha1.AllocatedIP) {
	ip := entry.GetIp()
	addFrom := func(site providers.Site) bool {
		e, ok := site.Find(ip)
		if ok = ok && placement.Recognises(entry, p.foundAt(site, e.Address), w.Owner); ok {
			p.add(w, site, e.Address)
		}
		return ok
	}
	if addFrom(p.home) {
		return
	}
	site, ok := p.site(ctx, entry.GetProvider(), entry.GetRegion())
	if !ok {
		return
	}
	if _, has := p.sites[ip]; !has {
		p.sites[ip] = site
	}
	if _, listed := site.Find(ip); !listed && site.Account == entry.GetAccount() && !p.gone[ip] && p.failed[ip] == "" {
		a := cloud.Address{IP: ip, ID: entry.GetId(), Region: entry.GetRegion(), Owner: w.Owner}
		if time.Since(entry.GetTime().AsTime()) < site.Rules.Lag {
			// It is too new to be shown, so the status knows best.
			a.Machine = placement.Target(p.Status.GetIps()[ip])
			site.Wrote(a)
		} else if err := site.Read(ctx, a); err != nil {
			p.fail(ip, err)
			p.unsure = err
		} else if _, there := site.Find(ip); !there {
			p.gone[ip] = true
		}
	}
	// The account that had the address shows it under another ID, so it was released and issued again.
	if _, listed := site.Find(ip); !addFrom(site) && listed && site.Account == entry.GetAccount() {
		p.gone[ip] = true
	}
}

// site returns a site that the status names, with a listing. One that cannot be reached holds up
// nothing but the pool's deletion.
func (p *pass) site(ctx context.Context, provider, region string) (providers.Site, bool) {
	key := [2]string{provider, region}
	if _, tried := p.others[key]; !tried {
		site, err := p.Open(ctx, provider, region)
		if err == nil && site.Inventory == p.home.Inventory {
			return p.home, true
		}
		if err == nil {
			err = site.Ensure(ctx, p.marksSince(), true)
		}
		if p.others[key] = &site; err != nil {
			if p.others[key] = nil; p.Deleting {
				p.unsure = fmt.Errorf("the provider %s: %w", provider, err)
			}
		}
	}
	if site := p.others[key]; site != nil {
		return *site, true
	}
	return providers.Site{}, false
}

func (p *pass) occupants() map[cloud.Machine][]string {
	wanted := make(map[cloud.Machine]bool, len(p.Matching))
	for _, n := range p.Matching {
		wanted[n.Machine] = n.Machine != ""
	}
	found := p.home.Occupants(wanted)
	for m := range wanted {
		if more := p.Neighbours.On(p.home.Cloud, m); len(more) > 0 {
			found[m] = append(found[m], more...)
		}
	}
	return found
}

// lookCloser makes the reads that a failover can do without, and reports whether it made any.
func (p *pass) lookCloser(ctx context.Context, d placement.Decision) bool {
	looked := p.readMarks(ctx)
	if d.Problem.Reason != placement.NotEnoughNodes || !p.home.Rules.Exclusive {
		return looked
	}
	// A pool on another replica may have freed a node since the last listing.
	for m, ips := range p.occupants() {
		for _, ip := range ips {
			e, ok := p.home.Find(ip)
			if ok && e.Touched.Before(p.began) && p.Neighbours.Rival(p.home.Cloud, ip, false) != "" && !slices.Contains(p.Neighbours.On(p.home.Cloud, m), ip) {
				looked = p.home.Read(ctx, e.Address) == nil || looked
			}
		}
	}
	return looked
}
