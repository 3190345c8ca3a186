package yangbench

import (
	"fmt"
	"path"
	"strings"
)

// Every interface has 100 leaves: 4 of its own, and 4 in each subinterface.
const (
	leavesPerInterface = 100
	subinterfaces      = 24
)

// A workload is a model and the shape of its interfaces.
type workload struct {
	name, folder string
	// files holds the modules to implement, in the order that yanglint needs.
	files []string
	// list is the member name of the interfaces. own and sub format an interface's leaves beside
	// its name and description, and those of a subinterface beside its index.
	list, own, sub string
	// required holds the members that the model demands of any configuration.
	required string
}

const (
	twoEntries = `[{"keyAttr":"a"},{"keyAttr":"b"}]`
	twoPairs   = `[{"keyAttr1":"a","keyAttr2":"a"},{"keyAttr1":"b","keyAttr2":"b"}]`
)

var workloads = []workload{
	{
		name: "sdc-test", folder: "sdc-test", files: []string{"sdcio_model.yang"},
		list: "sdcio_model:interface",
		own:  `"admin-state":"enable","mtu":9000`,
		sub:  `"admin-state":"enable","description":"unit %d","type":"sdcio_model_common:bridged"`,
		required: `"sdcio_model:count":{"server":` + twoEntries + `},"sdcio_model:count-doublekey":{"server":` + twoPairs + `},` +
			`"sdcio_model:list-minmax":{"entries":` + twoEntries + `},"sdcio_model:list-minmax-double-key":{"entries":` + twoPairs + `},` +
			`"sdcio_model:leaflist":{"entry":["a","b"]},`,
	},
	{
		name: "srlinux", folder: "srlinux",
		files: []string{
			"srl_nokia/models/common/srl_nokia-features.yang",
			"srl_nokia/models/interfaces/srl_nokia-interfaces.yang",
			"srl_nokia/models/interfaces/srl_nokia-interfaces-vlans.yang",
		},
		list: "srl_nokia-interfaces:interface",
		own:  `"admin-state":"enable","srl_nokia-interfaces-vlans:vlan-tagging":true`,
		sub:  `"admin-state":"enable","description":"unit %d","srl_nokia-interfaces-vlans:vlan":{"encap":{"single-tagged":{"vlan-id":%[1]d}}}`,
	},
}

func (w workload) modules() (names []string) {
	for _, file := range w.files {
		names = append(names, strings.TrimSuffix(path.Base(file), ".yang"))
	}
	return names
}

func interfaceName(i int) string { return fmt.Sprintf("ethernet-%d/%d", i/100+1, i%100+1) }

// document returns the interfaces from first up to end as RFC 7951 JSON.
func (w workload) document(first, end int) []byte {
	var interfaces []string
	for i := first; i < end; i++ {
		var subs []string
		for j := 1; j <= subinterfaces; j++ {
			subs = append(subs, fmt.Sprintf(`{"index":%d,%s}`, j, fmt.Sprintf(w.sub, j)))
		}
		interfaces = append(interfaces, fmt.Sprintf(`{"name":%q,"description":"port %d",%s,"subinterface":[%s]}`,
			interfaceName(i), i, w.own, strings.Join(subs, ",")))
	}
	return fmt.Appendf(nil, `{%s%q:[%s]}`, w.required, w.list, strings.Join(interfaces, ","))
}
