package document_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/input/document"
)

func TestEditsKeepTheRestOfTheText(t *testing.T) {
	const original = `# head
kind: Thing   # why
base: &base
    size: 1
spec:
    flow: {a: 1, b: "x}"}  # stays

    # about the list
    list:
    - name: é   # first
      value: 'old'
    - name: two
    only:
        child: 1
    shared: *base
    merged:
        <<: *base
last: 1
`
	for _, c := range []struct {
		name     string
		edit     func(*document.Editor)
		old, new string
	}{
		{"scalar", func(e *document.Editor) { e.Set("/kind", "Other") }, "Thing", "Other"},
		{"quoted scalar", func(e *document.Editor) { e.Set("/spec/list/0/value", "yes") }, "'old'", `"yes"`},
		{"after a wide character", func(e *document.Editor) { e.Set("/spec/list/0/name", "e") }, "é", "e"},
		{"in a flow map", func(e *document.Editor) { e.Set("/spec/flow/a", 2) }, "a: 1", "a: 2"},
		{
			"new path", func(e *document.Editor) { e.Set("/spec/only/more/-", 5) }, "child: 1\n",
			"child: 1\n        more:\n            - 5\n",
		},
		{"key that reads as true", func(e *document.Editor) { e.Set("/spec/flow/on", 1) }, `"x}"}`, `"x}", "on": 1}`},
		{"append", func(e *document.Editor) { e.Set("/spec/list/-", 3) }, "two\n", "two\n    - 3\n"},
		{"list item", func(e *document.Editor) { e.Remove("/spec/list/1") }, "    - name: two\n", ""},
		{"first key of an item", func(e *document.Editor) { e.Remove("/spec/list/0/name") }, "name: é   # first\n      value", "value"},
		{"emptied parent", func(e *document.Editor) { e.Remove("/spec/only/child") }, "    only:\n        child: 1\n", ""},
		{"through an alias", func(e *document.Editor) { e.Set("/spec/shared/size", 2) }, "shared: *base\n", "shared:\n        size: 2\n"},
		{"over a merge", func(e *document.Editor) { e.Set("/spec/merged/size", 2) }, "<<: *base\n", "<<: *base\n        size: 2\n"},
		{"nothing there", func(e *document.Editor) { e.Remove("/spec/absent/x") }, "", ""},
	} {
		for _, end := range []string{"\n", "\r\n"} {
			docs, _, err := read(strings.ReplaceAll("a: 1\n---\n"+original+"---\nb: 2\n", "\n", end))
			if err != nil {
				t.Fatal(err)
			}
			editor := document.Edit(docs[1])
			c.edit(editor)
			want := strings.ReplaceAll(strings.Replace(original, c.old, c.new, 1), "\n", end)
			if got, err := editor.Text(); err != nil || got != want {
				t.Errorf("%s: error %v, text:\n%s", c.name, err, got)
			}
		}
	}
}

func TestEveryLineBreakThatTheParserCountsKeepsDocumentsAndEditsInPlace(t *testing.T) {
	for _, stray := range []string{"\r", "\u0085", "\u2028", "\u2029"} {
		pasted := "# pasted" + strings.Repeat(stray+"#", 4) + "\n"
		docs, _, err := read("kind: PodList\napiVersion: v1\n" + pasted + "items:\n- size: 1\n- size: 2\n---\nkind: Last\n" +
			pasted + "size: 3  # kept\n")
		if err != nil || len(docs) != 3 || docs[1].Kind != "Pod" {
			t.Fatalf("%q: %d documents, error %v", stray, len(docs), err)
		}
		editor := document.Edit(docs[2])
		editor.Set("/size", 4)
		got, err := editor.Text()
		if err != nil || !strings.HasPrefix(got, "kind: Last") || !strings.HasSuffix(got, "\nsize: 4  # kept\n") {
			t.Errorf("%q: error %v, text %q", stray, err, got)
		}
	}
}

func TestEditingAnAnchorLeavesItsAliasesAsTheyWere(t *testing.T) {
	docs, _, _ := read("a: &x {size: 1}\nb: *x\n")
	editor := document.Edit(docs[0])
	editor.Set("/a/size", 2)
	if a, b := string(editor.Get("/a/size")), string(editor.Get("/b/size")); a != "2" || b != "1" {
		t.Errorf("a has %s and b has %s, want 2 and 1", a, b)
	}
}

func TestAnyTextSurvivesTheWayFromJSONToYAML(t *testing.T) {
	for _, text := range []string{"a\u0085b", "a\u007fb", "a\u0090b", "\U0001F680", "yes", "1e3", "null",
		"", " a\n b\n", "<<", strings.Repeat("k", 2000)} {
		given, _ := json.Marshal(map[string]any{"<" + text: text, "numbers": []float64{1, 1.5, 1e20}})
		written, err := document.ToYAML(given)
		if err != nil {
			t.Errorf("%.20q: %v", text, err)
			continue
		}
		if docs, _, err := read(written); err != nil || !reflect.DeepEqual(decode(t, docs[0].JSON), decode(t, given)) {
			t.Errorf("%.20q: error %v, text:\n%.100s", text, err, written)
		}
	}
}
