package netdevice

import (
	"embed"
	"sync"
	"time"

	"github.com/openconfig/gnmi/cache"
	pb "github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/gnmi/subscribe"
	"github.com/openconfig/ygot/util"
	"github.com/openconfig/ygot/ygot"
	"github.com/openconfig/ygot/ytypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"keelson.dev/keelson/tools/lab/netdevice/switchmodel"
)

//go:generate go run github.com/openconfig/ygot/generator -output_file=switchmodel/model.go -package_name=switchmodel -generate_fakeroot -fakeroot_name=device -generate_simple_unions models/lab-switch.yang

// Models holds the switch's YANG module.
//
//go:embed models
var Models embed.FS

const cacheTarget = "switch"

// ygotMu guards ygot, whose schema is shared between switches.
var ygotMu sync.Mutex

// labSwitch takes its Set from ygot and its Subscribe from openconfig/gnmi, and nothing from Keelson.
type labSwitch struct {
	root   *switchmodel.Device
	cache  *cache.Cache
	server *subscribe.Server
}

// NewSwitch returns an empty store for the module in Models.
func NewSwitch() Store {
	s := &labSwitch{root: &switchmodel.Device{}, cache: cache.New([]string{cacheTarget})}
	// It fails only for options.
	s.server, _ = subscribe.NewServer(s.cache)
	s.cache.SetClient(s.server.Update)
	return s
}

func (s *labSwitch) Get(path *pb.Path, encoding pb.Encoding) ([]*pb.Notification, error) {
	ygotMu.Lock()
	defer ygotMu.Unlock()
	nodes, err := ytypes.GetNode(switchmodel.SchemaTree["Device"], s.root, path)
	if err != nil || len(nodes) == 0 || util.IsValueNil(nodes[0].Data) {
		return nil, status.Error(codes.NotFound, "no such path")
	}
	if inner, ok := nodes[0].Data.(ygot.GoStruct); ok && encoding == pb.Encoding_PROTO {
		return ygot.TogNMINotifications(inner, time.Now().UnixNano(), ygot.GNMINotificationsConfig{UsePathElem: true, PathElemPrefix: path.GetElem()})
	}
	text, err := ygot.Marshal7951(nodes[0].Data, &ygot.RFC7951JSONConfig{AppendModuleName: true})
	value := &pb.TypedValue{Value: &pb.TypedValue_JsonIetfVal{JsonIetfVal: text}}
	return []*pb.Notification{{Timestamp: time.Now().UnixNano(), Update: []*pb.Update{{Path: path, Val: value}}}}, err
}

func (s *labSwitch) Set(req *pb.SetRequest) (func(), error) {
	ygotMu.Lock()
	defer ygotMu.Unlock()
	before := s.root
	copied, err := ygot.DeepCopy(before)
	if err != nil {
		return nil, err
	}
	next := copied.(*switchmodel.Device)
	if err := ytypes.UnmarshalSetRequest(&ytypes.Schema{Root: next, SchemaTree: switchmodel.SchemaTree}, req); err != nil {
		return nil, err
	}
	if err := next.ΛValidate(); err != nil {
		return nil, err
	}
	s.become(next)
	return func() { s.become(before) }, nil
}

func (s *labSwitch) become(next *switchmodel.Device) {
	// Two valid configurations always have a difference, and the cache refuses only what it already has.
	changes, _ := ygot.DiffWithAtomic(s.root, next)
	s.root = next
	for _, n := range changes {
		n.Timestamp, n.Prefix = time.Now().UnixNano(), &pb.Path{Target: cacheTarget, Elem: n.GetPrefix().GetElem()}
		_ = s.cache.GnmiUpdate(n)
	}
}

func (s *labSwitch) Erase() { s.become(&switchmodel.Device{}) }

func (s *labSwitch) Subscribe(stream pb.GNMI_SubscribeServer) error {
	return s.server.Subscribe(addressed{stream})
}

// addressed names the target, which the cache needs and a device's clients leave out.
type addressed struct{ pb.GNMI_SubscribeServer }

func (a addressed) Recv() (*pb.SubscribeRequest, error) {
	req, err := a.GNMI_SubscribeServer.Recv()
	if list := req.GetSubscribe(); list != nil {
		list.Prefix = &pb.Path{Target: cacheTarget, Elem: list.GetPrefix().GetElem()}
	}
	return req, err
}
