// Package source fetches YANG files from git, into memory.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/transport/client"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	"github.com/go-git/go-git/v5/storage/memory"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/secret"
	"keelson.dev/keelson/libs/yang/bundle"
)

// maxFetchBytes bounds what one repository may send.
const maxFetchBytes = 256 << 20

type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := b.RoundTripper.RoundTrip(req)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxFetchBytes)
	}
	return resp, err
}

// restrict leaves go-git only HTTP, through the dialer that refuses metadata addresses.
var restrict = sync.OnceFunc(func() {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DialContext = account.Dial
	clear(client.Protocols)
	for _, scheme := range []string{"http", "https"} {
		client.InstallProtocol(scheme, githttp.NewClient(&http.Client{Transport: bounded{transport}}))
	}
})

// Git adds a repository's YANG files to a bundle, and returns the modules to implement.
func Git(ctx context.Context, repo *v1alpha1.SchemaRepository, login secret.Values, into *bundle.Bundle) (modules []string, err error) {
	commit, err := fetch(ctx, repo, login)
	if err != nil {
		return nil, err
	}
	files, err := commit.Files()
	if err != nil {
		return nil, err
	}
	choice := repo.GetSchema()
	var excludes []*regexp.Regexp
	for _, pattern := range choice.GetExcludes() {
		excludes = append(excludes, regexp.MustCompile(pattern))
	}
	taken := 0
	err = files.ForEach(func(f *object.File) error {
		name, ok := placed(repo.GetDirs(), f.Name)
		model := within(choice.GetModels(), name)
		if !ok || !bundle.IsYANG(f.Name) || f.Mode == filemode.Symlink || !model && !within(choice.GetIncludes(), name) {
			return nil
		}
		text, err := f.Contents()
		if err != nil {
			return err
		}
		excluded := slices.ContainsFunc(excludes, func(e *regexp.Regexp) bool { return e.MatchString(name) })
		if module := bundle.ModuleName(text); model && !excluded && module != "" {
			modules = append(modules, module)
		}
		taken++
		return into.Add(name, strings.NewReader(text))
	})
	if err == nil && taken == 0 {
		err = fmt.Errorf("%s has no .yang files in the folders that dirs and schema name", repo.GetRef())
	}
	return modules, err
}

func fetch(ctx context.Context, repo *v1alpha1.SchemaRepository, login secret.Values) (*object.Commit, error) {
	restrict()
	opts := &git.CloneOptions{URL: repo.GetRepoUrl(), NoCheckout: true, SingleBranch: true, Depth: 1, Tags: git.NoTags}
	if login != nil {
		opts.Auth = &githttp.BasicAuth{Username: string(login["username"]), Password: string(login["password"])}
	}
	revision := plumbing.Revision(plumbing.HEAD)
	switch repo.GetKind() {
	case "branch":
		opts.ReferenceName = plumbing.NewBranchReferenceName(repo.GetRef())
	case "hash":
		// A server need not give out a commit by its hash, so this takes the history.
		opts.SingleBranch, opts.Depth, revision = false, 0, plumbing.Revision(repo.GetRef())
	default:
		opts.ReferenceName = plumbing.NewTagReferenceName(repo.GetRef())
	}
	clone, err := git.CloneContext(ctx, memory.NewStorage(), nil, opts)
	if err != nil {
		// The rest may be the body of any page that the service can reach.
		first, _, _ := strings.Cut(err.Error(), ": ")
		if dial, ok := errors.AsType[*url.Error](err); ok {
			first = dial.Err.Error()
		}
		return nil, fmt.Errorf("fetching the %s %s: %s", cmp.Or(repo.GetKind(), "tag"), repo.GetRef(), first)
	}
	hash, err := clone.ResolveRevision(revision)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", repo.GetRef(), err)
	}
	return clone.CommitObject(*hash)
}

// placed returns the name that the first folder holding a file gives it.
func placed(dirs []*v1alpha1.SchemaFolder, name string) (string, bool) {
	for _, dir := range dirs {
		if rest, ok := below(dir.GetSrc(), name); ok {
			return path.Join("/", dir.GetDst(), rest)[1:], true
		}
	}
	return name, len(dirs) == 0
}

func below(folder, name string) (rest string, ok bool) {
	return strings.CutPrefix("/"+name+"/", strings.TrimSuffix(path.Join("/", folder), "/")+"/")
}

func within(folders []string, name string) bool {
	return len(folders) == 0 || slices.ContainsFunc(folders, func(folder string) bool {
		_, ok := below(folder, name)
		return ok
	})
}
