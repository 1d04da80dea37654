package reference_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/internal/testkit/reference"
)

const root = "../../.."

func TestTheCommittedFilesAreCurrent(t *testing.T) {
	files, err := reference.Files()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		path := filepath.Join(root, name)
		if os.Getenv("UPDATE_SCRIPTS") != "" {
			if err := os.WriteFile(path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(path); !bytes.Equal(bytes.ReplaceAll(got, []byte("\r"), nil), want) {
			t.Errorf("%s is stale; run UPDATE_SCRIPTS=1 go test ./internal/testkit/reference", name)
		}
	}
}

func TestTheSchemasTellRightFromWrong(t *testing.T) {
	const policy, pool = "apiVersion: berth/v1\nkind: Policy\nmetadata: {name: p}\nspec: ", "apiVersion: berth/v1\nkind: NodePool\nmetadata: {name: p}\nspec: "
	for _, c := range []struct {
		schema, text string
		valid        bool
	}{
		{"placement", "{prefer: {spot: true}, spread: [zone], residency: {countries: [FR]}, gang: 2, node: a}", true},
		{"placement", "{requier: {a: b}}", false},
		{"placement", "{gang: 0}", false},
		{"berth", policy + "{capacity: advisory, tenants: [{name: a, stacks: [a], residency: {regions: [eu]}}], labels: {zone: z}}", true},
		{"berth", policy + "{capacity: lax}", false},
		{"berth", policy + "{tenants: [{namespaces: [a]}]}", false},
		{"berth", pool + "{count: 2, allocatable: {cpu: 4, memory: 16Gi}, taints: [{key: a, effect: NoSchedule}]}", true},
		{"berth", pool + "{count: 2}", false},
	} {
		text, err := os.ReadFile(filepath.Join(root, "schema", c.schema+".schema.json"))
		var schema jsonschema.Schema
		var instance map[string]any
		if err != nil || json.Unmarshal(text, &schema) != nil || yaml.Unmarshal([]byte(c.text), &instance) != nil {
			t.Fatalf("cannot read the schema or %s: %v", c.text, err)
		}
		resolved, err := schema.Resolve(nil)
		if err != nil {
			t.Fatal(err)
		}
		if err := resolved.Validate(instance); (err == nil) != c.valid {
			t.Errorf("%s: %v; want valid to be %v", c.text, err, c.valid)
		}
	}
}
