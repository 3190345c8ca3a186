package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/document"
	"keelson.dev/keelson/libs/api/manifest"
)

// scope is the flags that say where objects are, and the files that hold them.
type scope struct {
	cmd                *cobra.Command
	files              []string
	cluster, namespace string
	// rewrite, if set, comes between reading the documents and parsing them.
	rewrite func([]document.Document) ([]document.Document, error)
}

func (s *scope) flags(cmd *cobra.Command) {
	s.cmd = cmd
	cmd.Flags().StringArrayVarP(&s.files, "filename", "f", nil, "a manifest `file`, a folder of them, or - for standard input")
	s.placeFlags(cmd)
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json")
}

// check keeps wildcards and dots in the flags from reaching a subject.
func (s *scope) check() error {
	return api.Key{Kind: "provider", Cluster: s.clusterName(), Namespace: cmp.Or(s.namespace, api.DefaultNamespace), Name: "n"}.Check()
}

func (s *scope) clusterName() string { return cmp.Or(s.cluster, api.DefaultCluster) }

// read returns the objects of all files, or none if any has a fault.
func (s *scope) read(namesOnly bool) ([]manifest.Item, error) {
	if len(s.files) == 0 {
		return nil, errors.New("give the manifests with -f FILE, -f FOLDER or -f -")
	}
	if err := s.check(); err != nil {
		return nil, err
	}
	docs, err := document.ReadPaths(s.files, s.cmd.InOrStdin())
	if err == nil && s.rewrite != nil {
		docs, err = s.rewrite(docs)
	}
	if err != nil {
		return nil, err
	}
	items, err := manifest.Parse(docs, manifest.Options{Cluster: s.cluster, Namespace: s.namespace, NamesOnly: namesOnly})
	if err == nil && len(items) == 0 {
		err = fmt.Errorf("there are no objects in %s", strings.Join(s.files, ", "))
	}
	return items, err
}

// readFirst makes an online command report faults in its files before it needs NATS.
func (s *scope) readFirst(namesOnly bool, items *[]manifest.Item) {
	s.cmd.Args = cobra.NoArgs
	s.cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		*items, err = s.read(namesOnly)
		return err
	}
}

// ref names an object as kubectl does.
func ref(key api.Key) string { return key.Kind + "/" + key.Name }
