package taskspec

import (
	"encoding/json"
	"net/netip"
	"reflect"
	"regexp"
	"testing"

	api "github.com/moby/moby/api/types/swarm"
)

const pinnedSpec = `{
  "ContainerSpec": {
    "Image": "web:1", "Args": ["--fast"], "Env": ["MODE=live"], "Labels": {"team": "shop"}, "Sysctls": {"net.core.somaxconn": "1024"},
    "Mounts": [{"Type": "volume", "Source": "data", "Target": "/data"}], "Secrets": [{"SecretName": "key"}],
    "Healthcheck": {"Test": ["CMD", "true"], "Interval": 5000000000}, "DNSConfig": {"Nameservers": ["192.0.2.1"]},
    "Ulimits": [{"Name": "nofile", "Soft": 1024, "Hard": 2048}]
  },
  "LogDriver": {"Name": "syslog", "Options": {"tag": "web"}},
  "Resources": {
    "Limits": {"MemoryBytes": 1073741824},
    "Reservations": {"NanoCPUs": 500000000, "GenericResources": [{"DiscreteResourceSpec": {"Kind": "gpu", "Value": 1}}]}
  },
  "RestartPolicy": {"Condition": "on-failure", "MaxAttempts": 3}
}`

// If this value changes, every saved snapshot shows every stack as an update.
func TestFingerprintIsPinned(t *testing.T) {
	var spec api.TaskSpec
	if err := json.Unmarshal([]byte(pinnedSpec), &spec); err != nil {
		t.Fatal(err)
	}
	if got, want := PartialFingerprint(&spec), "0159b37dda6e61555d4c6cea42fb2a48"; got != want {
		t.Errorf("the partial fingerprint is %s, want %s", got, want)
	}
	if got, want := Fingerprint(&spec), "c416a680d0feda7ce262d0b3e6d23839"; got != want {
		t.Errorf("the fingerprint is %s, want %s", got, want)
	}
}

// A field that Docker adds to its types is covered without a change here.
func TestFingerprintCoversEveryField(t *testing.T) {
	comparedElsewhere := regexp.MustCompile(`^\.(Placement|ForceUpdate|Networks\.(Target|Aliases))|\.(SecretID|ConfigID|Consistency)$`)
	var spec api.TaskSpec
	checked := 0
	eachField(reflect.ValueOf(&spec).Elem(), "", func(path string, set func()) {
		before := Fingerprint(&spec)
		set()
		checked++
		if changed := Fingerprint(&spec) != before; changed == comparedElsewhere.MatchString(path) {
			t.Errorf("setting %s changes the fingerprint: %t", path, changed)
		}
	})
	if checked < 100 {
		t.Errorf("only %d fields were set", checked)
	}
}

// eachField fills in a value's pointers and lists, and visits each plain field with a function that sets it.
func eachField(v reflect.Value, path string, visit func(path string, set func())) {
	switch {
	case v.Type() == reflect.TypeFor[netip.Addr]():
		visit(path, func() { v.Set(reflect.ValueOf(netip.MustParseAddr("192.0.2.1"))) })
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		eachField(v.Elem(), path, visit)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		eachField(v.Index(0), path, visit)
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			eachField(value, path+"."+field.Name, visit)
		}
	case v.Kind() == reflect.Map:
		visit(path, func() { v.Set(reflect.ValueOf(map[string]string{"key": ""})) })
	case v.Kind() == reflect.String:
		visit(path, func() { v.SetString(path) })
	case v.Kind() == reflect.Bool:
		visit(path, func() { v.SetBool(true) })
	default:
		visit(path, func() { v.Set(reflect.ValueOf(7).Convert(v.Type())) })
	}
}
