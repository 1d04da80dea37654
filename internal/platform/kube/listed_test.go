package kube

import (
	"slices"
	"strings"
	"testing"
)

// A kind that plans read but that is not listed would make live plans and snapshots differ from dumps.
func TestEveryKindOfAClusterIsListed(t *testing.T) {
	for name, k := range kinds {
		if strings.HasPrefix(k.apiVersion, "berth/") || name == kindSchedulerConfig || name == kindSecurityConfig {
			continue
		}
		if !slices.ContainsFunc(ListedKinds, func(listed ListedKind) bool { return listed.Kind == name && listed.APIVersion == k.apiVersion }) {
			t.Errorf("ListedKinds lacks %s %s", k.apiVersion, name)
		}
	}
}
