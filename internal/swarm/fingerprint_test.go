package swarm

import (
	"encoding/json"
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
	if got, want := fingerprint(&spec), "0159b37dda6e61555d4c6cea42fb2a48"; got != want {
		t.Errorf("the fingerprint is %s, want %s", got, want)
	}
}
