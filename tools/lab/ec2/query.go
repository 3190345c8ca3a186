package ec2

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// refusal is an error that EC2 sends as 400.
type refusal struct{ code, message string }

// reply has the fields of every answer. Those that are empty are left out.
type reply struct {
	XMLName            xml.Name
	PublicIP           string         `xml:"publicIp,omitempty"`
	AllocationID       string         `xml:"allocationId,omitempty"`
	AssociationID      string         `xml:"associationId,omitempty"`
	NetworkBorderGroup string         `xml:"networkBorderGroup,omitempty"`
	Addresses          []addressXML   `xml:"addressesSet>item"`
	Interfaces         []interfaceXML `xml:"networkInterfaceSet>item"`
}

type addressXML struct {
	PublicIP           string   `xml:"publicIp"`
	AllocationID       string   `xml:"allocationId,omitempty"`
	AssociationID      string   `xml:"associationId,omitempty"`
	InstanceID         string   `xml:"instanceId,omitempty"`
	NetworkInterfaceID string   `xml:"networkInterfaceId,omitempty"`
	NetworkBorderGroup string   `xml:"networkBorderGroup,omitempty"`
	Tags               []tagXML `xml:"tagSet>item"`
}

type tagXML struct {
	Key   string `xml:"key"`
	Value string `xml:"value"`
}

type interfaceXML struct {
	ID          string     `xml:"networkInterfaceId"`
	InstanceID  string     `xml:"attachment>instanceId"`
	DeviceIndex int        `xml:"attachment>deviceIndex"`
	Association addressXML `xml:"association"`
}

var signedRegion = regexp.MustCompile(`Credential=[^/]+/\d+/([^/]+)/ec2/`)

var operations = map[string]func(c *Cloud, region string, form url.Values) (reply, *refusal){
	"AllocateAddress":           (*Cloud).allocateAddress,
	"AssociateAddress":          (*Cloud).associateAddress,
	"DescribeAddresses":         (*Cloud).describeAddresses,
	"DescribeNetworkInterfaces": (*Cloud).describeInterfaces,
	"DisassociateAddress":       (*Cloud).disassociateAddress,
	"ReleaseAddress":            (*Cloud).releaseAddress,
}

func (c *Cloud) handle(w http.ResponseWriter, r *http.Request) {
	signed, action := signedRegion.FindStringSubmatch(r.Header.Get("Authorization")), r.FormValue("Action")
	if signed == nil {
		writeError(w, http.StatusUnauthorized, "", "The request is not signed for EC2.")
		return
	}
	if operations[action] == nil {
		writeError(w, http.StatusBadRequest, "InvalidAction", "The action "+action+" is not simulated.")
		return
	}
	defer c.lock()()
	if !strings.HasPrefix(action, "Describe") {
		c.remember()
	}
	answer, refused := operations[action](c, signed[1], r.Form)
	if refused != nil {
		writeError(w, http.StatusBadRequest, refused.code, refused.message)
		return
	}
	answer.XMLName.Local = action + "Response"
	_ = xml.NewEncoder(w).Encode(answer)
}

var codes = map[int]string{http.StatusUnauthorized: "AuthFailure", http.StatusForbidden: "UnauthorizedOperation"}

func writeError(w http.ResponseWriter, status int, code, message string) {
	w.WriteHeader(status)
	_ = xml.NewEncoder(w).Encode(struct {
		XMLName xml.Name `xml:"Response"`
		Code    string   `xml:"Errors>Error>Code"`
		Message string   `xml:"Errors>Error>Message"`
	}{Code: cmp.Or(code, codes[status], "InternalError"), Message: message})
}

func noAllocation(id string) *refusal {
	return &refusal{"InvalidAllocationID.NotFound", "The allocation ID '" + id + "' does not exist"}
}

func (a address) show() addressXML {
	shown := addressXML{PublicIP: a.ip, AllocationID: a.id, AssociationID: a.association, NetworkInterfaceID: a.on.id, NetworkBorderGroup: a.region}
	if a.on.id != "" {
		shown.InstanceID = instanceID(a.on.instance)
	}
	for _, key := range slices.Sorted(maps.Keys(a.tags)) {
		shown.Tags = append(shown.Tags, tagXML{key, a.tags[key]})
	}
	return shown
}

func (c *Cloud) describeAddresses(region string, form url.Values) (answer reply, _ *refusal) {
	id := form.Get("AllocationId.1")
	for _, a := range c.visible(region) {
		if id == "" || a.id == id {
			answer.Addresses = append(answer.Addresses, a.show())
		}
	}
	if id != "" && len(answer.Addresses) == 0 {
		return answer, noAllocation(id)
	}
	return answer, nil
}

func (c *Cloud) describeInterfaces(region string, form url.Values) (answer reply, _ *refusal) {
	if form.Get("Filter.1.Name") != "attachment.instance-id" {
		return answer, &refusal{"InvalidParameterValue", "Only the filter attachment.instance-id is simulated"}
	}
	for _, n := range c.interfaces {
		if n.region == region && instanceID(n.instance) == form.Get("Filter.1.Value.1") {
			// Without an Elastic IP an interface shows the public address that EC2 gave it.
			shown := interfaceXML{n.id, instanceID(n.instance), n.index, addressXML{PublicIP: "192.0.2.1"}}
			if a, ok := find(c.visible(region), func(a address) bool { return a.on == n }); ok {
				shown.Association = addressXML{PublicIP: a.ip, AllocationID: a.id, AssociationID: a.association}
			}
			answer.Interfaces = append(answer.Interfaces, shown)
		}
	}
	return answer, nil
}

func (c *Cloud) allocateAddress(region string, form url.Values) (reply, *refusal) {
	if c.quota > 0 && len(c.addresses) >= c.quota {
		return reply{}, &refusal{"AddressLimitExceeded", "The maximum number of addresses has been reached."}
	}
	tags := map[string]string{}
	for i := 1; form.Has(fmt.Sprintf("TagSpecification.1.Tag.%d.Key", i)); i++ {
		tag := fmt.Sprintf("TagSpecification.1.Tag.%d.", i)
		tags[form.Get(tag+"Key")] = form.Get(tag + "Value")
	}
	a := c.allocate(region, tags)
	return reply{PublicIP: a.ip, AllocationID: a.id, NetworkBorderGroup: region}, nil
}

func (c *Cloud) allocation(region string, form url.Values) int {
	return slices.IndexFunc(c.addresses, func(a address) bool { return a.region == region && a.id == form.Get("AllocationId") })
}

func (c *Cloud) associateAddress(region string, form url.Values) (reply, *refusal) {
	i := c.allocation(region, form)
	to, exists := find(c.interfaces, func(n netInterface) bool { return n.region == region && n.id == form.Get("NetworkInterfaceId") })
	switch {
	case i < 0:
		return reply{}, noAllocation(form.Get("AllocationId"))
	case form.Has("InstanceId"):
		return reply{}, &refusal{"InvalidInstanceID", "There are multiple interfaces attached to the instance. Please specify an interface ID."}
	case !exists:
		return reply{}, &refusal{"InvalidNetworkInterfaceID.NotFound", "The network interface does not exist"}
	case form.Get("AllowReassociation") == "false" && c.addresses[i].on.id != "" && c.addresses[i].on != to:
		return reply{}, &refusal{"Resource.AlreadyAssociated", "The address is already associated"}
	}
	c.associate(i, to)
	return reply{AssociationID: c.addresses[i].association}, nil
}

func (c *Cloud) disassociateAddress(_ string, form url.Values) (reply, *refusal) {
	i := slices.IndexFunc(c.addresses, func(a address) bool { return a.association != "" && a.association == form.Get("AssociationId") })
	if i < 0 {
		return reply{}, &refusal{"InvalidAssociationID.NotFound", "The association does not exist"}
	}
	c.associate(i, netInterface{})
	return reply{}, nil
}

func (c *Cloud) releaseAddress(region string, form url.Values) (reply, *refusal) {
	switch i := c.allocation(region, form); {
	case i < 0:
		return reply{}, noAllocation(form.Get("AllocationId"))
	case c.addresses[i].on.id != "":
		return reply{}, &refusal{"InvalidIPAddress.InUse", "The address is in use"}
	default:
		c.addresses = slices.Delete(c.addresses, i, i+1)
		return reply{}, nil
	}
}
