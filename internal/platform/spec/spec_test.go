package spec_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/platform/spec"
)

func TestOOMScores(t *testing.T) {
	const node = 1000 << 20
	for _, c := range []struct {
		resources spec.Resources
		want      int
	}{
		{spec.Resources{}, 1000},
		{spec.Resources{Requests: spec.Amounts{CPU: 1}}, 999},
		{spec.Resources{Requests: spec.Amounts{Memory: 250 << 20}, Limits: spec.Amounts{Memory: 250 << 20}}, 750},
		{spec.Resources{Requests: spec.Amounts{Memory: 1 << 55}}, 3},
		{spec.Resources{Requests: spec.Amounts{CPU: 1, Memory: 1}, Limits: spec.Amounts{CPU: 1, Memory: 1}}, -997},
	} {
		if got := spec.OOMScoreAdj(c.resources.QoS(), c.resources.Requests.Memory, node); got != c.want {
			t.Errorf("%+v: got %d, want %d", c.resources, got, c.want)
		}
	}
}

func TestSafeNamesAreSafeAndDistinct(t *testing.T) {
	safe, seen := regexp.MustCompile(`^[a-z0-9-]{1,80}$`), map[string]bool{}
	for _, name := range []string{"", ".", "..", "../x", "a-b", "a_b", "a.b", "A-b", "é", strings.Repeat("x", 300), strings.Repeat("x", 301)} {
		got := spec.SafeName(name)
		if !safe.MatchString(got) || seen[got] || spec.SafeName(got) != got {
			t.Errorf("%q became %q", name, got)
		}
		seen[got] = true
	}
}
