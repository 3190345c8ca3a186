package api_test

import (
	"slices"
	"strings"
	"testing"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
)

func configWith(priority, value string) string {
	return `{"apiVersion":"keelson.dev/v1alpha1","kind":"Config","metadata":{"name":"c","labels":{"keelson.dev/target":"t"}},` +
		`"spec":{"priority":` + priority + `,"config":[{"path":"/","value":` + value + `}],"revertive":false}}`
}

func TestInt64AndRawJSONComeBackExactly(t *testing.T) {
	for _, value := range []string{`{"z":18446744073709551615,"a":[null],"d":0.10}`, `"text"`, `[1,2]`} {
		text := configWith("9223372036854775807", value)
		obj, err := api.KindFor[*v1alpha1.Config]().ParseJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := api.Marshal(obj); err != nil || string(got) != text {
			t.Errorf("got %s, %v\nwant %s", got, err, text)
		}
	}
}

func TestConfigsThatAreRefused(t *testing.T) {
	for _, c := range []struct{ priority, value, want string }{
		{"9223372036854775808", "{}", "spec.priority: must be a whole number"},
		{"1", `{"a":1,"a":2}`, "duplicate"},
		{"1", `{"user":[{"name":"password","sys:admin-password":"hunter2"}]}`, "admin-password is a secret"},
	} {
		obj, err := api.KindFor[*v1alpha1.Config]().ParseJSON([]byte(configWith(c.priority, c.value)))
		if err == nil {
			err = api.Validate(api.KeyOf("default", obj), obj)
		}
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", c.value, err, c.want)
		}
	}
}

func TestAConfigRefersToTheSecretsInItsValues(t *testing.T) {
	value := `{"note":"\"secretKeyRef\":{\"name\":\"no\"}","name":"password","password":{"secretKeyRef":{"name":"yes","key":"k"}}}`
	obj, err := api.KindFor[*v1alpha1.Config]().ParseJSON([]byte(configWith("1", value)))
	key := api.KeyOf("default", obj)
	if err != nil || api.Validate(key, obj) != nil {
		t.Fatal(err, api.Validate(key, obj))
	}
	if got := api.References(key, obj); !slices.Equal(got, []api.Key{key.Sibling("secret", "yes")}) {
		t.Errorf("got %v", got)
	}
}
