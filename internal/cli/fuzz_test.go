package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/input/document"
)

const threeNodes = "{apiVersion: berth/v1, kind: NodePool, metadata: {name: p}, spec: {count: 3, zones: [a, b], allocatable: {cpu: 4, memory: 8Gi}}}\n"

// planOnThreeNodes plans a text from standard input.
func planOnThreeNodes(t testing.TB) func(text string) (status int, stdout, stderr string) {
	nodes := filepath.Join(t.TempDir(), "nodes.yaml")
	if err := os.WriteFile(nodes, []byte(threeNodes), 0o600); err != nil {
		t.Fatal(err)
	}
	return func(text string) (int, string, string) {
		var out, errs bytes.Buffer
		status := Main([]string{"berth", "plan", "-c", nodes, "-f", "-", "--trials", "2", "-o", "json"}, Streams{In: strings.NewReader(text), Out: &out, Err: &errs})
		return status, out.String(), errs.String()
	}
}

func exampleTexts(t testing.TB) (texts []string) {
	for _, example := range []string{"tenants/apps.yaml", "tenants/policy.yaml", "tenants/cluster.yaml", "shop/data.yaml", "shop/namespace.yaml", "shop/operations.yaml", "swarm-lab/stack.yaml"} {
		text, err := os.ReadFile(filepath.Join("../../examples", example))
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, string(text))
	}
	return texts
}

func answeredOrRefused(status int, stdout, stderr string) bool {
	return status < 2 && json.Valid([]byte(stdout)) || status == 2 && stdout == "" && strings.Contains(stderr, "berth: ")
}

// FuzzPlan holds that any small input gives a plan, or a refusal and nothing else.
func FuzzPlan(f *testing.F) {
	for _, text := range exampleTexts(f) {
		f.Add(text)
	}
	plan := planOnThreeNodes(f)
	bigCount := regexp.MustCompile(`(?i)(count|replicas|parallelism): *\d{4}`)
	f.Fuzz(func(t *testing.T, text string) {
		if bigCount.MatchString(text) {
			t.Skip("slow, and no different")
		}
		if status, out, errs := plan(text); !answeredOrRefused(status, out, errs) {
			t.Fatalf("exit %d\n%s\n%s", status, out, errs)
		}
	})
}

// Changed bytes seldom get past the parser, so this changes whole values.
func TestAnyOneValueMayBeWrong(t *testing.T) {
	plan := planOnThreeNodes(t)
	reader := document.Reader{Visit: func(doc *document.Document) error {
		decoder := jsontext.NewDecoder(bytes.NewReader(doc.JSON))
		for _, err := decoder.ReadToken(); err == nil; _, err = decoder.ReadToken() {
			if within, read := decoder.StackIndex(decoder.StackDepth()); within != '{' || read%2 == 0 {
				continue
			}
			from, value := int(decoder.InputOffset()), doc.Value(string(decoder.StackPointer()))
			to := from + bytes.Index(doc.JSON[from:], value) + len(value)
			for _, wrong := range []string{"null", "-1", "0", `""`, "[null]", "[{}]", "{}"} {
				text := string(doc.JSON[:from]) + ":" + wrong + string(doc.JSON[to:])
				if status, out, errs := plan(text); !answeredOrRefused(status, out, errs) || strings.Contains(errs, "invalid JSON") {
					t.Errorf("%s: with %s as %s, exit %d\n%s", doc.Start, decoder.StackPointer(), wrong, status, errs)
				}
			}
		}
		return nil
	}}
	for _, text := range exampleTexts(t) {
		if err := reader.Read("example", strings.NewReader(text)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAFewLinesCannotAskForTooMuch(t *testing.T) {
	each := func(count int, format string) string {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, format, i)
		}
		return text.String()
	}
	const (
		pool  = "---\n{apiVersion: berth/v1, kind: NodePool, metadata: {name: q%d}, spec: {allocatable: {cpu: 1, memory: 1Gi}, "
		stack = "version: '3.8'\nservices:\n"
		class = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: c}, provisioner: a.b}\n"
		set   = "---\n{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: s%d}, spec: {replicas: 1000000, selector: {matchLabels: {a: b}}, " +
			"template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}, volumeClaimTemplates: [{metadata: {name: d}}]}}\n"
	)
	plan := planOnThreeNodes(t)
	for want, text := range map[string]string{
		"more than 10000000 labels in all":          each(1, pool+"count: 200000, labels: {"+each(51, "l%d: v,")+"}}}\n"),
		"can make more than 500000 nodes":           each(101, pool+"count: 0, maxCount: 5000}}\n"),
		"more than 100000 replicas have a volume":   class + each(1, set),
		"ask for more than 5000000 replicas":        each(1000, set),
		"more than 10000 services":                  stack + each(10001, "  s%d: {image: i}\n"),
		"ranges hold more than 200000 ports":        stack + each(4, "  s%d: {image: i, ports: ['1-65535:1-65535']}\n"),
		"has more than 500000 keys and values":      "x-a: &a [" + strings.Repeat("a,", 1000) + "]\n" + stack + each(600, "  s%d: {image: i, command: *a}\n"),
		"replicas must be from 0 to 1000000, which": stack + "  s: {image: i, deploy: {replicas: 1000000000}}\n",
	} {
		if status, _, errs := plan(text); status != 2 || !strings.Contains(errs, want) {
			t.Errorf("exit %d with %q, want %q", status, errs, want)
		}
	}
}
