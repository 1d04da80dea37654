package document_test

import (
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/internal/input/document"
)

func read(text string) (docs []*document.Document, warnings []string, err error) {
	reader := document.Reader{
		Visit: func(doc *document.Document) error {
			docs = append(docs, doc.Clone())
			for _, ignored := range doc.IgnoredKeys {
				warnings = append(warnings, ignored.Note().Message)
			}
			return nil
		},
	}
	err = reader.Read("f", strings.NewReader(text))
	return docs, warnings, err
}

// outline gives each document's kind, first line, and the line of its name.
func outline(t *testing.T, text string) string {
	t.Helper()
	docs, _, err := read(text)
	if err != nil {
		t.Fatal(err)
	}
	var parts []string
	for _, doc := range docs {
		parts = append(parts, fmt.Sprintf("%s/%s@%d,%d", doc.APIVersion, doc.Kind, doc.Start.Line, doc.At("/metadata/name").Line))
	}
	return strings.Join(parts, " ")
}

var layouts = []struct{ name, text, want string }{
	{"documents", "# top\n---\n\n---\napiVersion: v1\nkind: Pod\nmetadata:\n  # note\n  name: " +
		"a\n---\n# only a comment\n---\nkind: Node\napiVersion: v1\nmetadata: {name: b}\n...\n",
		"v1/Pod@5,9 v1/Node@13,15"},
	{"kubectl list", "apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: Pod\n  metadata:\n    name: a\n\n# between\n- apiVersion: " +
		"v1\n  kind: Node\n  metadata:\n    name: b\nkind: List\n---\napiVersion: v1\nkind: Pod\nmetadata: {name: c}\n",
		"v1/Pod@3,6 v1/Node@9,12 v1/Pod@15,17"},
	{
		"typed list, kind last", "items:\n  - metadata:\n      name: a\n  -\n    metadata: {name: b}\napiVersion: v1\nkind: NodeList\n",
		"v1/Node@2,3 v1/Node@5,5",
	},
	{
		"anchor across items", "apiVersion: v1\nkind: PodList\nitems:\n- metadata: &m\n    name: a\n- spec: {}\n  metadata: *m\n",
		"v1/Pod@4,5 v1/Pod@6,7",
	},
	{
		"dashes in a block scalar",
		"apiVersion: v1\nkind: PodList\nitems:\n- note: |\n    - not an item\n    items:\n  metadata: {name: a}\n", "v1/Pod@4,7",
	},
	{"flow list", "apiVersion: v1\nkind: PodList\nitems: [\n {metadata: {name: a}},\n {metadata: {name: b}}]\n", "v1/Pod@4,4 v1/Pod@5,5"},
	{"empty list", "apiVersion: v1\nitems: []\nkind: List\n", ""},
	{
		"list in a list", "apiVersion: v1\nkind: List\nitems:\n- apiVersion: v1\n  kind: NodeList\n  items:\n  - metadata: {name: a}\n",
		"v1/Node@7,7",
	},
	{
		"JSON stream", "{\"apiVersion\":\"v1\",\"kind\":\"Pod\",\n\"metadata\":{\"name\":\"a\"}}\n\n" +
			"{\"kind\":\"Node\",\"apiVersion\":\"v1\"}",
		"v1/Pod@1,2 v1/Node@4,4",
	},
	{
		"JSON typed list", "{\n\"items\": [\n {\"metadata\":\n  {\"name\":\"a\"}},\n {}\n],\n\"apiVersion\":\"v1\",\"kind\":\"NodeList\"}",
		"v1/Node@3,4 v1/Node@5,5",
	},
	{"JSON array", "[\n{\"apiVersion\":\"v1\",\"kind\":\"Pod\"}]", "v1/Pod@2,2"},
	{
		"JSON between separators", "{\"apiVersion\":\"v1\",\"kind\":\"Pod\"}\n---\n{\"apiVersion\":\"v1\",\"kind\":\"Node\"}\n",
		"v1/Pod@1,1 v1/Node@3,3",
	},
	{"flow document", "{apiVersion: v1, kind: Pod,\n metadata: {name: a}}\n", "v1/Pod@1,2"},
}

func TestDocumentsAndTheirLinesInEveryEncoding(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		}
	}
	for name, save := range map[string]func(string) string{
		"plain":    func(text string) string { return text },
		"CRLF":     func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"BOM":      func(text string) string { return "\ufeff" + text },
		"UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
	} {
		for _, layout := range layouts {
			t.Run(name+"/"+layout.name, func(t *testing.T) {
				if got := outline(t, save(layout.text)); got != layout.want {
					t.Errorf("got %q, want %q", got, layout.want)
				}
			})
		}
	}
}

func TestYAMLMeansWhatItMeansToKubectl(t *testing.T) {
	for _, text := range []string{
		"a: [yes, No, on, OFF, y, 'yes', \"no\", true, ~, null, '', !!str yes]",
		"a: [1, -2, 0x1f, 0755, 1_000, 1.10, 1e3, .5, 5e8, 9007199254740993, 1.0, 08, 1:30]",
		"a: [2024-01-02, 2024-01-02T03:04:05Z, 1.2.3, 500m, <<, \"tab\\t\\u00e9\"]",
		"a: {1: x, true: y, no: z, 1.5: w}",
		"a: |\n  one\n  two\nb: >-\n  three\n  four\n",
		"base: &b {x: 1, y: 2}\na: {<<: *b, y: 3}\nc: {y: 3, <<: *b}",
		"p: &p {x: 1}\nq: &q {x: 2, z: 3}\na: {<<: [*p, *q]}",
		"a: {x: 1, x: 2}",
	} {
		docs, _, err := read(text)
		converted, wantErr := yaml.YAMLToJSON([]byte(text))
		if err != nil || wantErr != nil || len(docs) != 1 {
			t.Fatalf("%q: %d documents, errors %v and %v", text, len(docs), err, wantErr)
		}
		if got, want := decode(t, docs[0].JSON), decode(t, converted); !reflect.DeepEqual(got, want) {
			t.Errorf("%q:\n got %v\nwant %v", text, got, want)
		}
	}
}

func decode(t *testing.T, text []byte) (value any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return value
}

func TestBadInputGetsLineAndCause(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 8))
	}
	for text, want := range map[string]string{
		"a: 1\n---\nb:\n\t- c\n": "f:4: invalid YAML: found character that cannot start any token; " +
			"indent with spaces",
		"items:\n- a: 1\n- a: 2\n- a: b: c\n":     "f:4: invalid YAML: mapping values are not allowed",
		"a: 1\nb:\n  c: 1\n   d: 2\n":             "f:4: invalid YAML",
		"kind: Pod\nspec: {}\nkind: Node\n":       `f:3: "kind" is already set on line 1; is a --- line missing?`,
		"kind: List\nitems:\n- a: 1\nkind: Pod\n": "f:4: a second object begins here",
		"a: 1\nname: {{ .Values.name }}\n":        "f:2: a key here is not plain text; if this is a template",
		"a: 1\npassword: *hunter2\n": "f:2: invalid YAML: a value starts with * but names no anchor in its document; " +
			"quote it if it is text",
		"a: &x 1\n---\nb: *x\n": "f:3: this alias names an anchor in another document",
		"a: &x [*x]\n":          "f:1: nested more than 200 levels deep",
		"a: &x {<<: *x}\n":      "f:1: nested more than 200 levels deep",
		"a:\n  b: .inf\n":       "f:2: this is not a finite number",
		"{\"items\": [\n{\"a\": 1},\n{\"a\": 1 \"b\": 2}]}": "f:3: invalid JSON",
		"// saved\n[\n{\n\"ID\": \"a\"}]":                   "f:1: invalid YAML: neither YAML nor JSON has // comments",
		"{\"a\": 1,\n\"b\": [":                              "f:2: invalid JSON: the file ends in the middle of a value",
		bomb:                                                "f:7: aliases expand this document by more than 16 MiB",
	} {
		if _, _, err := read(text); err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestOverriddenKeysAreNamed(t *testing.T) {
	_, warnings, err := read("labels:\n  app: a\n  tier: x\n  tier: x\n  app: b\n")
	want := []string{`f:2: "app" is set again on line 5; the last value counts, as in kubectl`}
	if err != nil || !slices.Equal(warnings, want) {
		t.Errorf("got %q, %v; want %q", warnings, err, want)
	}
}

// metered counts the bytes that have been read from it.
type metered struct {
	io.Reader
	read int
}

func (m *metered) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.read += n
	return n, err
}

func TestListsAreStreamed(t *testing.T) {
	const items = 20_000
	// The list must be far longer than the batches that are read ahead.
	padding := strings.Repeat("x", 400)
	for name, text := range map[string]string{
		"YAML": "apiVersion: v1\nitems:\n" + strings.Repeat("- apiVersion: v1\n  kind: Pod\n  a: "+padding+"\n", items) + "kind: List\n",
		"JSON": `{"apiVersion":"v1","items":[` + strings.Repeat(`{"apiVersion":"v1","kind":"Pod","a":"`+padding+`"},`, items-1) +
			`{"kind":"Pod"}],"kind":"List"}`,
	} {
		input, visited, furthestAhead := &metered{Reader: strings.NewReader(text)}, 0, 0
		reader := document.Reader{Visit: func(*document.Document) error {
			visited++
			furthestAhead = max(furthestAhead, input.read-visited*(len(text)/items))
			return nil
		}}
		if err := reader.Read("f", input); err != nil || visited != items || furthestAhead > len(text)/3 {
			t.Errorf("%s: %d items, read %d of %d bytes ahead, error %v", name, visited, furthestAhead, len(text), err)
		}
	}
}
