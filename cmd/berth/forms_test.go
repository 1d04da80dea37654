//go:build linux

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"reflect"
	"strconv"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/testkit/estate"
)

// BenchmarkForms plans one change to the estate, which is read in each form that it can come in.
func BenchmarkForms(b *testing.B) {
	binary := build(b)
	for _, nodes := range []int{500, 5000} {
		b.Run(strconv.Itoa(nodes), func(b *testing.B) {
			dir := b.TempDir()
			writeEstate(b, dir, estate.Options{Nodes: nodes})
			dump := filepath.Join(dir, estate.ClusterFile)
			plan := func(name string, cluster func(*testing.B) []string) {
				b.Run(name, func(b *testing.B) {
					measure(b, binary, append([]string{"plan", "-f", filepath.Join(dir, estate.ChangeFile)}, cluster(b)...), true)
				})
			}
			plan("compact", func(*testing.B) []string { return []string{"-c", dump} })
			plan("indented", func(b *testing.B) []string { return []string{"-c", indentedJSON.write(b, dump)} })
			plan("yaml", func(b *testing.B) []string { return []string{"-c", kubectlYAML.write(b, dump)} })
			plan("snapshot", func(b *testing.B) []string { return []string{"-c", writeSnapshot(b, binary, dump)} })
			plan("live", func(b *testing.B) []string { return []string{"--kubeconfig", serve(b, dump)} })
			b.Run("taking-a-snapshot", func(b *testing.B) { measure(b, binary, []string{"snapshot", "-c", dump}, false) })
		})
	}
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// itemsOf streams the estate's dump, which has an item on each line. Linux starts a child's peak of memory at its parent's.
func itemsOf(b *testing.B, dump string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		file, err := os.Open(dump)
		check(b, err)
		defer file.Close()
		lines := bufio.NewScanner(file)
		for lines.Scan() {
			if item := bytes.TrimSuffix(lines.Bytes(), []byte(",")); jsontext.Value(item).IsValid() && !yield(item) {
				return
			}
		}
		check(b, lines.Err())
	}
}

// listForm is a way in which kubectl prints a list.
type listForm struct {
	head, separator, tail string
	item                  func([]byte) ([]byte, error)
}

var indentedJSON = listForm{
	head: "{\n    \"apiVersion\": \"v1\",\n    \"items\": [\n        ", separator: ",\n        ", tail: "\n    ],\n    \"kind\": \"List\"\n}\n",
	item: func(compact []byte) ([]byte, error) {
		value := jsontext.Value(bytes.Clone(compact))
		err := value.Indent(jsontext.WithIndentPrefix("        "), jsontext.WithIndent("    "))
		return value, err
	},
}

var kubectlYAML = listForm{
	head: "apiVersion: v1\nitems:\n", tail: "kind: List\n",
	item: func(compact []byte) ([]byte, error) { return yaml.JSONToYAML(fmt.Appendf(nil, "[%s]", compact)) },
}

func (f listForm) write(b *testing.B, dump string) (name string) {
	file, err := os.Create(filepath.Join(b.TempDir(), "cluster"))
	check(b, err)
	defer file.Close()
	w := bufio.NewWriter(file)
	before := f.head
	for compact := range itemsOf(b, dump) {
		item, err := f.item(compact)
		check(b, err)
		fmt.Fprintf(w, "%s%s", before, item)
		before = f.separator
	}
	fmt.Fprint(w, f.tail)
	check(b, w.Flush())
	return file.Name()
}

func writeSnapshot(b *testing.B, binary, dump string) (name string) {
	file, err := os.Create(filepath.Join(b.TempDir(), "snapshot.json"))
	check(b, err)
	defer file.Close()
	command := exec.Command(binary, "snapshot", "-c", dump)
	command.Stdout = file
	check(b, command.Run())
	return file.Name()
}

// serve starts a server that gives the dump's objects as an API server would, in pages of protobuf. It returns a kubeconfig.
func serve(b *testing.B, dump string) (kubeconfig string) {
	dir := b.TempDir()
	writePages(b, dump, dir)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, err := os.ReadFile(filepath.Join(dir, path.Base(r.URL.Path)+"-"+cmp.Or(r.FormValue("continue"), "0")))
		if err != nil {
			w.Header().Set("Content-Type", runtime.ContentTypeJSON)
			fmt.Fprint(w, "{}")
			return
		}
		w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
		_, _ = w.Write(page) // berth reports a short answer
	}))
	b.Cleanup(server.Close)
	kubeconfig = filepath.Join(dir, "kubeconfig")
	config := "{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}"
	check(b, os.WriteFile(kubeconfig, fmt.Appendf(nil, config, server.URL), 0o600))
	return kubeconfig
}

// writePages writes files named like pods-0, pods-1 and so on. The dump lists each kind together.
func writePages(b *testing.B, dump, dir string) {
	const pageSize = 500
	var kind *object.Kind
	var items []runtime.Object
	pages := 0
	flush := func(next string) {
		list := kind.EmptyList.DeepCopyObject()
		list.GetObjectKind().SetGroupVersionKind(schema.FromAPIVersionAndKind(kind.APIVersion, kind.Name+"List"))
		list.(metav1.ListInterface).SetContinue(next)
		check(b, meta.SetList(list, items))
		page, err := runtime.Encode(protobuf.NewSerializer(nil, nil), list)
		check(b, err)
		check(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(kind.Plural, "-", pages)), page, 0o600))
		items = nil
	}
	for text := range itemsOf(b, dump) {
		var head metav1.TypeMeta
		check(b, json.Unmarshal(text, &head))
		switch next := object.Find(head.APIVersion, head.Kind); {
		case kind != nil && next != kind:
			flush("")
			fallthrough
		case kind == nil:
			kind, pages = next, 0
		case len(items) == pageSize:
			flush(strconv.Itoa(pages + 1))
			pages++
		}
		item := reflect.New(kind.Type()).Interface().(runtime.Object)
		check(b, json.Unmarshal(text, item))
		items = append(items, item)
	}
	flush("")
}
