package document_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/input/document"
)

func addSeedFiles(f *testing.F) {
	for _, seed := range []string{
		"apiVersion: v1\nkind: Pod # a comment\nspec:\n  replicas: 2\n  list:\n  - a: |\n      text\n",
		"a: &x {b: [1, yes, 0x10]}\r\nspec:\r\n  <<: *x\r\n  c: *x\r\n---\r\nkind: B\r\n",
		"apiVersion: v1\nitems:\n- kind: Pod\n  spec: &s {a: 1}\n- spec: *s\nkind: PodList\n",
		`{"items": [{"kind": "Pod", "spec": {"a": "\u00e9"}}], "kind": "List"} [{"ID": "1"}]`,
		`{"apiVersion": "berth/v1", "kind": "Snapshot", "items": [{}]}`,
		"\xff\xfea\x00:\x00 \x001\x00",
		"a: &a [*a]\n<<: {a: 1}\n",
		"%YAML 1.1\n---\n{kind: A, spec: {}}\n...\n",
	} {
		f.Add(seed)
	}
	for _, layout := range layouts {
		f.Add(layout.text)
	}
}

// FuzzReader holds that any text gives valid JSON or an error with a place.
func FuzzReader(f *testing.F) {
	addSeedFiles(f)
	f.Fuzz(func(t *testing.T, text string) {
		reader := document.Reader{Visit: func(doc *document.Document) error {
			if !jsontext.Value(doc.JSON).IsValid(jsontext.AllowDuplicateNames(true)) || doc.Start.Line < 1 {
				t.Fatalf("%s: yielded %q", doc.Start, doc.JSON)
			}
			indexed := doc.Clone()
			indexed.Index("/spec")
			for _, name := range doc.Members("/spec") {
				pointer := string(jsontext.Pointer("/spec").AppendToken(name))
				if got, want := string(indexed.Value(pointer)), string(doc.Value(pointer)); got != want {
					t.Fatalf("%s is %s by the index, and %s without", pointer, got, want)
				}
			}
			return nil
		}}
		err := reader.Read("f", strings.NewReader(text))
		if _, placed := errors.AsType[*document.Error](err); err != nil && !placed {
			t.Fatalf("an error with no place: %v", err)
		}
	})
}

// FuzzEditor holds that an edit is refused, or changes its own value and no other document.
func FuzzEditor(f *testing.F) {
	addSeedFiles(f)
	f.Fuzz(func(t *testing.T, text string) {
		before, err := document.OpenFile("f", []byte(text))
		if err != nil || len(before.Documents) == 0 {
			return
		}
		if untouched, err := before.Bytes(); err != nil || string(untouched) != text && !hasStrayMark(text) {
			t.Fatalf("with no edit the file became %q: %v", untouched, err)
		}
		first := before.Documents[0]
		editor, err := before.Edit(first)
		if err != nil || first.JSON[0] != '{' || document.IsSnapshot(first.APIVersion, first.Kind) {
			return
		}
		editor.Set("/spec/replicas", 7)
		edited, err := before.Bytes()
		if err != nil {
			return
		}
		after, err := document.OpenFile("f", edited)
		if err != nil || len(after.Documents) != len(before.Documents) {
			t.Fatalf("the file became %q: %v", edited, err)
		}
		if got := string(after.Documents[0].Value("/spec/replicas")); got != "7" {
			t.Fatalf("replicas is %s in %q", got, edited)
		}
		for i, doc := range before.Documents[1:] {
			if canonical(doc) != canonical(after.Documents[i+1]) {
				t.Fatalf("document %d changed too, in %q", i+2, edited)
			}
		}
	})
}

func hasStrayMark(text string) bool {
	return strings.Contains(text, "\n\ufeff") || strings.Contains(text, "\n\x00\xff\xfe") || strings.Contains(text, "\n\xfe\xff")
}

func canonical(doc *document.Document) string {
	value := jsontext.Value(doc.Clone().JSON)
	if err := value.Canonicalize(jsontext.AllowDuplicateNames(true)); err != nil {
		return err.Error()
	}
	return string(value)
}
