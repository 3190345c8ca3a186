package netdevice

import (
	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"keelson.dev/keelson/libs/yang/codec"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

type instant struct {
	schema *schema.Schema
	root   *tree.Node
}

// NewInstant returns an empty store for any schema, which checks only types. It is built on
// Keelson's own engine, so it is for sizes and real models, and proves nothing about gNMI.
func NewInstant(s *schema.Schema) Store { return &instant{schema: s} }

func (s *instant) Get(path *pb.Path, _ pb.Encoding) ([]*pb.Notification, error) {
	at, err := codec.ParseGNMIPath(s.schema, nil, path)
	if err != nil || s.root.Find(at) == nil {
		return nil, status.Error(codes.NotFound, "no such path")
	}
	value, err := codec.GNMIJSON(s.root.Find(at))
	return []*pb.Notification{{Update: []*pb.Update{{Path: path, Val: value}}}}, err
}

func (s *instant) Set(req *pb.SetRequest) (func(), error) {
	before, e := s.root, tree.NewEditor(s.schema, s.root)
	if err := codec.ApplyGNMI(s.schema, e, &pb.Notification{Prefix: req.GetPrefix(), Delete: req.GetDelete(), Update: req.GetUpdate()}, codec.Options{}).Err(); err != nil {
		return nil, err
	}
	s.root = e.Tree()
	return func() { s.root = before }, nil
}

func (s *instant) Erase() { s.root = nil }

func (*instant) Subscribe(pb.GNMI_SubscribeServer) error {
	return status.Error(codes.Unimplemented, "no subscriptions")
}
