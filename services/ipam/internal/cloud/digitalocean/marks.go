package digitalocean

import (
	"context"
	"strings"

	"github.com/digitalocean/godo"

	"keelson.dev/keelson/services/ipam/internal/cloud"
)

// A reserved IP takes no tag, so it is marked in two steps. It is created in its pool's project,
// which marks it even if the answer is lost. But an assigned address is in its droplet's project,
// so before that a tag that stands alone, keelson:OWNER:203-0-113-7, takes over.
const projectPrefix, tagPrefix = "keelson-", "keelson:"

func tag(ip string, owner cloud.Owner) string {
	return tagPrefix + owner.Digest() + ":" + strings.ReplaceAll(ip, ".", "-")
}

func (p *provider) Mark(ctx context.Context, ip string, owner cloud.Owner) error {
	_, err := answer(p.api.Tags.Create(ctx, &godo.TagCreateRequest{Name: tag(ip, owner)}))
	return err
}

func (p *provider) Unmark(ctx context.Context, ip string, owner cloud.Owner) error {
	return deleted(p.api.Tags.Delete(ctx, tag(ip, owner)))
}

func (p *provider) Dismiss(ctx context.Context, owner cloud.Owner) error {
	id := p.recall(owner)
	if id == "" {
		return nil
	}
	// DigitalOcean refuses to delete a project into which somebody has put something, and then it stays.
	if err := deleted(p.api.Projects.Delete(ctx, id)); err != nil && cloud.KindOf(err) != cloud.Conflict {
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
	if err != nil {
		return err
	}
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
	return owners, err
}

// project returns the ID of the owner's project. Names are unique, so it cannot be made twice.
func (p *provider) project(ctx context.Context, owner cloud.Owner) (string, error) {
	if id := p.recall(owner); id != "" {
		return id, nil
	}
	made, err := answer(p.api.Projects.Create(ctx, &godo.CreateProjectRequest{
		Name: projectPrefix + owner.Digest(), Description: owner.Description(), Purpose: "Operational / Developer tooling",
	}))
	if err == nil {
		p.remember(owner.Digest(), made.ID)
		return made.ID, nil
	}
	if cloud.KindOf(err) == cloud.Conflict {
		if _, err := p.readProjects(ctx); err != nil {
			return "", err
		}
		if id := p.recall(owner); id != "" {
			return id, nil
		}
	}
	return "", err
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
