package account

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// The check is a function of the address alone, so nothing is dialled here.
func TestWhichAddressesAnEndpointMayHave(t *testing.T) {
	for address, allowed := range map[string]bool{
		"127.0.0.1:53": true, "192.0.2.1:443": true, "[2001:db8::1]:443": true,
		"169.254.0.1:80": false, "[::ffff:169.254.0.1]:80": false, "[fe80::1%eth0]:80": false, "[fd00:ec2::1]:80": false,
	} {
		if err := checkTarget(address); (err == nil) != allowed {
			t.Errorf("%s gave %v", address, err)
		}
	}
}

func TestAnAccountPrintsWithoutItsCredentials(t *testing.T) {
	a := Account{Type: DigitalOcean, Credentials: Credentials{Token: "hunter2"}}
	data, _ := json.Marshal(a.Credentials)
	if text := fmt.Sprintf("%v %+v %#v %s %s", a, a, a, data, a.ID()); strings.Contains(text, "hunter2") {
		t.Error(text)
	}
	if other := (Account{Type: DigitalOcean, Credentials: Credentials{Token: "other"}}); other.ID() == a.ID() {
		t.Error("two tokens have one ID")
	}
}
