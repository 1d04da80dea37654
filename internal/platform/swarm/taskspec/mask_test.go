package taskspec

import (
	"encoding/json"
	"strings"
	"testing"

	api "github.com/moby/moby/api/types/swarm"
)

func TestAMaskedFingerprintDependsOnAllButTheSecret(t *testing.T) {
	for _, written := range []string{
		`"ContainerSpec": {"Env": ["A=1", "DB_PASSWORD=GUESS", "MODE=fast"]}`,
		`"ContainerSpec": {"Command": ["redis-server"], "Args": ["--requirepass", "GUESS", "fast"]}`,
		`"ContainerSpec": {"Labels": {"proxy.basicauth.users": "admin:GUESS", "mode": "fast"}}`,
		`"ContainerSpec": {"Healthcheck": {"Test": ["CMD", "mysqladmin", "-pGUESS", "fast"]}}`,
		`"ContainerSpec": {"Secrets": [{"SecretName": "fast_GUESS"}]}`,
		`"ContainerSpec": {"Mounts": [{"Source": "fast", "VolumeOptions": {"DriverConfig": {"Options": ` +
			`{"o": "user=app,password=GUESS"}}}}]}`,
		`"LogDriver": {"Name": "fast", "Options": {"splunk-token": "GUESS"}}`,
	} {
		fingerprints := func(guess, setting string) (whole, masked string) {
			var spec api.TaskSpec
			if err := json.Unmarshal([]byte("{"+strings.NewReplacer("GUESS", guess, "fast", setting).Replace(written)+"}"),
				&spec); err != nil {
				t.Fatal(err)
			}
			masked = MaskedFingerprint(&spec)
			return Fingerprint(&spec), masked
		}
		whole, masked := fingerprints("0123abcd", "fast")
		otherWhole, otherGuess := fingerprints("4567ef89", "fast")
		_, otherSetting := fingerprints("0123abcd", "slow")
		if masked == "" || masked != otherGuess || masked == otherSetting || whole == otherWhole {
			t.Errorf("%s gives %q, with another secret %q, and with another setting %q", written, masked, otherGuess, otherSetting)
		}
	}
}
