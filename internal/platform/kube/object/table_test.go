package object_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/internal/platform/kube/custom"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

func TestKindsOfOneNameAreToldApartByGroup(t *testing.T) {
	for _, c := range []struct{ apiVersion, kind, want string }{
		{"berth/v1", "NodePool", object.NodePool},
		{"karpenter.sh/v1beta1", "NodePool", object.KarpenterNodePool},
		{"apps/v1", "StatefulSet", object.StatefulSet},
		{"apps.kruise.io/v1beta1", "StatefulSet", "StatefulSet.apps.kruise.io"},
		{"serving.knative.dev/v1", "Service", "Service.serving.knative.dev"},
		{"extensions/v1beta1", "Deployment", object.Deployment},
		{"", "Deployment", object.Deployment},
		{"argoproj.io/v1alpha1", "Rollout", "Rollout"},
	} {
		if got := object.KindName(c.apiVersion, c.kind); got != c.want {
			t.Errorf("%s %s is named %s, want %s", c.apiVersion, c.kind, got, c.want)
		}
	}
}

func TestEveryRowIsWhole(t *testing.T) {
	for _, k := range object.Kinds {
		kind := k.GroupKind().Kind
		if object.Named(k.Name) != k || object.Find(k.APIVersion, kind) != k {
			t.Errorf("%s is in the table twice", k.Name)
		}
		if k.Type() != nil && k.Type().Name() != kind {
			t.Errorf("%s is decoded as %v", k.Name, k.Type())
		}
		if optional := k.Listing != object.NotListed && k.NeededFor != object.AnyAnswer; optional != (k.IfUnread != "") {
			t.Errorf("%s has %q for when it cannot be listed", k.Name, k.IfUnread)
		}
		// Live plans and snapshots would otherwise differ from dumps.
		if k.Plural != "" && !k.Partial && k.Listing == object.NotListed {
			t.Errorf("%s is read from dumps, and not live", k.Name)
		}
	}
}

// granted returns the resources on which the ClusterRoles in a file allow a verb.
func granted(t *testing.T, path, verb string) (resources []string) {
	t.Helper()
	content, err := os.ReadFile("../../../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	text := string(content)
	if _, block, isPage := strings.Cut(text, "```yaml\n"); isPage {
		text, _, _ = strings.Cut(block, "```")
	}
	for document := range strings.SplitSeq(text, "\n---\n") {
		var role rbacv1.ClusterRole
		if err := yaml.Unmarshal([]byte(document), &role); err != nil {
			t.Fatal(err)
		}
		for _, rule := range role.Rules {
			if !slices.Contains(rule.Verbs, verb) {
				continue
			}
			for _, group := range rule.APIGroups {
				for _, plural := range rule.Resources {
					resources = append(resources, schema.GroupResource{Group: group, Resource: plural}.String())
				}
			}
		}
	}
	slices.Sort(resources)
	return resources
}

func TestTheShippedRolesGrantJustWhatTheTableReads(t *testing.T) {
	var listed, watched []string
	for _, k := range object.Kinds {
		if k.Listing != object.NotListed {
			listed = append(listed, k.Resource().String())
		}
		if k.Watching != object.NotWatched {
			watched = append(watched, k.Resource().String())
		}
	}
	for _, k := range custom.Kinds {
		listed = append(listed, k.Plural+"."+k.Group)
	}
	slices.Sort(listed)
	slices.Sort(watched)
	for _, c := range []struct {
		path, verb string
		want       []string
	}{
		{"docs/clusters.md", "list", listed},
		{"deploy/scheduler/rbac.yaml", "list", watched},
		{"deploy/scheduler/rbac.yaml", "watch", watched},
		{"deploy/dry-run/rbac.yaml", "list", watched},
		{"deploy/dry-run/rbac.yaml", "watch", watched},
	} {
		if got := granted(t, c.path, c.verb); !slices.Equal(got, c.want) {
			t.Errorf("%s lets berth %s\n%q, want\n%q", c.path, c.verb, got, c.want)
		}
	}
}
