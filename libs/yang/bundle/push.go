package bundle

import (
	"context"
	"io/fs"

	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bulk"
	"keelson.dev/keelson/libs/client"
)

// Push stores the YANG files of a folder, and applies the Schema with those as its source.
func Push(ctx context.Context, c *client.Client, schema *v1alpha1.Schema, folder fs.FS, opts ...client.Option) (client.Receipt, error) {
	var files Bundle
	if err := files.AddFS(folder); err != nil {
		return client.Receipt{}, err
	}
	archive, err := files.Archive()
	if err != nil {
		return client.Receipt{}, err
	}
	pushed := &v1alpha1.Schema{Spec: &v1alpha1.SchemaSpec{}}
	proto.Merge(pushed, schema)
	pushed.Spec.Pushed = bulk.Digest(archive)
	if _, err := c.Intent(pushed); err != nil {
		return client.Receipt{}, err
	}
	if _, err := (bulk.Shelf{Conn: c.Conn, Key: c.Key(pushed)}).Put(ctx, archive); err != nil {
		return client.Receipt{}, err
	}
	return c.Apply(ctx, pushed, opts...)
}
