package manual

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// standIns are the examples that play the files which the manual calls the reader's own.
var standIns = map[string]string{
	"deploy/namespace.yaml": "shop/namespace.yaml", "deploy/storefront.yaml": "shop/storefront.yaml", "deploy/policy.yaml": "tenants/policy.yaml",
	"deploy/cluster.yaml": "shop/cluster.yaml", "dump.yaml": "shop/cluster.yaml",
	"new.yaml": "shop/storefront.yaml", "previous.yaml": "shop/storefront.yaml", "policy.yaml": "tenants/policy.yaml",
	"cluster.yaml": "shop/cluster.yaml", "cluster.json": "shop/cluster.yaml", "prod.json": "shop/cluster.yaml",
	"stack.yaml": "swarm-lab/stack.yaml", "nodes.json": "swarm-lab/nodes.json",
}

// Furnish gives a folder the examples, and the reader's own files.
func Furnish(t testing.TB, root, dir string) {
	examples := filepath.Join(root, "examples")
	if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(examples)); err != nil {
		t.Fatal(err)
	}
	for name, example := range standIns {
		path := filepath.Join(dir, name)
		content, err := os.ReadFile(filepath.Join(examples, example))
		if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

// AsksOfReadersTrouble excuses the complaint to a question about a trouble that the stand-ins do not have.
func AsksOfReadersTrouble(args []string, complaint string) bool {
	ofExample := slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "examples/") })
	return args[0] == "why" && !ofExample && (strings.Contains(complaint, "no fix") || strings.Contains(complaint, "no workload"))
}
