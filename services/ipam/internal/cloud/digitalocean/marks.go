package digitalocean

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/digitalocean/godo"

	"keelson.dev/keelson/services/ipam/internal/cloud"
)

// A reserved IP takes no tag, so it is marked in two steps. It is created in its pool's project,
// which marks it even if the answer is lost. But an assigned address is in its droplet's project,
// so before that a tag that stands alone, keelson:OWNER:203-0-113-7, takes over.
// An account may deny either step, and its addresses then go without.
const projectPrefix, tagPrefix = "keelson-", "keelson:"

func tag(ip string, owner cloud.Owner) string {
	return tagPrefix + owner.Digest() + ":" + strings.ReplaceAll(ip, ".", "-")
}

// denied reports whether the token lacks the scope for a call, or the server lacks the call.
func denied(err error) bool {
	e, ok := errors.AsType[*cloud.Error](err)
	return ok && (e.Status == http.StatusForbidden || e.Status == http.StatusNotFound ||
		e.Status == http.StatusMethodNotAllowed || e.Status == http.StatusNotImplemented)
}

func unlessDenied(err error) error {
	if denied(err) {
		return nil
	}
	return err
}

// Mark writes no tag that could not be read.
func (p *provider) Mark(ctx context.Context, ip string, owner cloud.Owner) (bool, error) {
	if p.noTags.Load() {
		return false, nil
	}
	_, err := answer(p.api.Tags.Create(ctx, &godo.TagCreateRequest{Name: tag(ip, owner)}))
	return err == nil, unlessDenied(err)
}

func (p *provider) Unmark(ctx context.Context, ip string, owner cloud.Owner) error {
	return unlessDenied(deleted(p.api.Tags.Delete(ctx, tag(ip, owner))))
}

func (p *provider) Dismiss(ctx context.Context, owner cloud.Owner) error {
	id := p.recall(owner)
	if id == "" {
		return nil
	}
	// DigitalOcean refuses to delete a project into which somebody has put something, and then it stays.
	if err := unlessDenied(deleted(p.api.Projects.Delete(ctx, id))); err != nil && cloud.KindOf(err) != cloud.Conflict {
		return err
	}
	p.remember(owner.Digest(), "")
	return nil
}

// readMarks comes after the listing of the addresses, so that one which leaves its project
// meanwhile already has its tag.
func (p *provider) readMarks(ctx context.Context, ips []godo.ReservedIP, addresses []cloud.Address) error {
	byProject, err := p.readProjects(ctx)
	if err != nil {
		return err
	}
	tags, err := all(ctx, p.api.Tags.List)
	if unlessDenied(err) != nil {
		return err
	}
	p.noTags.Store(err != nil)
	byIP := map[string]string{}
	for _, t := range tags {
		if rest, ok := strings.CutPrefix(t.Name, tagPrefix); ok {
			owner, ip, _ := strings.Cut(rest, ":")
			byIP[strings.ReplaceAll(ip, "-", ".")] = owner
		}
	}
	for i := range addresses {
		a := &addresses[i]
		if a.Owner = byIP[a.IP]; a.Owner == "" {
			a.Owner, a.Provisional = byProject[ips[i].ProjectID], byProject[ips[i].ProjectID] != ""
		}
	}
	return nil
}

// readProjects returns the owners by the IDs of their projects.
func (p *provider) readProjects(ctx context.Context) (map[string]string, error) {
	projects, err := all(ctx, p.api.Projects.List)
	if unlessDenied(err) != nil {
		return nil, err
	}
	p.noProjects.Store(err != nil)
	owners := map[string]string{}
	for _, project := range projects {
		if owner, ok := strings.CutPrefix(project.Name, projectPrefix); ok {
			p.remember(owner, project.ID)
			// Whatever anybody makes lands in the default project, which therefore marks nothing.
			if !project.IsDefault {
				owners[project.ID] = owner
			}
		}
	}
	return owners, nil
}

// Prepare makes the owner's project. Names are unique, so it cannot be made twice.
func (p *provider) Prepare(ctx context.Context, owner cloud.Owner) (bool, error) {
	if p.noProjects.Load() || p.recall(owner) != "" {
		return !p.noProjects.Load(), nil
	}
	made, err := answer(p.api.Projects.Create(ctx, &godo.CreateProjectRequest{
		Name: projectPrefix + owner.Digest(), Description: owner.Description(), Purpose: "Operational / Developer tooling",
	}))
	if err == nil {
		p.remember(owner.Digest(), made.ID)
	} else if cloud.KindOf(err) == cloud.Conflict {
		if _, err := p.readProjects(ctx); err != nil {
			return false, err
		}
	}
	if p.recall(owner) != "" {
		return true, nil
	}
	return false, unlessDenied(err)
}

func (p *provider) recall(owner cloud.Owner) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.projects[owner.Digest()]
}

func (p *provider) remember(owner, id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.projects[owner] = id; id == "" {
		delete(p.projects, owner)
	}
}
