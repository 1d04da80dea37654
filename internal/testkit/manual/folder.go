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
	if err := os.WriteFile(filepath.Join(dir, troubleFile), []byte(trouble), 0o600); err != nil {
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

const troubleFile = "trouble.yaml"

// trouble is a workload with a pod that waits for a misspelt label.
const trouble = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {kubernetes.io/os: linxu}
      containers: [{name: web, image: web}]
---
apiVersion: v1
kind: Pod
metadata:
  name: web-6f7d9c5b4-k2x8q
  resourceVersion: "1"
  namespace: shop
  labels: {app: web, pod-template-hash: 6f7d9c5b4}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-6f7d9c5b4, controller: true}]
spec:
  nodeSelector: {kubernetes.io/os: linxu}
  containers: [{name: web, image: web}]
`

// WithTrouble adds a waiting pod to a command that asks for a fix or about a pod in the reader's own files.
func WithTrouble(args []string) []string {
	has := func(prefix string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, prefix) })
	}
	switch {
	case args[0] != "why" || has("examples/") || !has("--fix") && !has("pod/"):
		return args
	case has("-f"):
		return append(slices.Clip(args), "-f", troubleFile)
	}
	return append(slices.Clip(args), "-c", troubleFile)
}
