package document_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// randomItems have the text that is most like the end of a list: kinds, nested items and blocks of YAML.
func randomItems(random *rand.Rand, typed bool) (items []map[string]any) {
	notes := []string{"plain", "kind: List\nmetadata:\n  resourceVersion: \"\"\n", "items:\n- a\n---\nkind: List", "é: ]}", "#"}
	for i := range 1 + random.IntN(3) {
		item := map[string]any{
			"metadata": map[string]any{
				"name": fmt.Sprint("n", i), "annotations": map[string]string{"note": notes[random.IntN(len(notes))]},
			},
			"spec": map[string]any{"items": []map[string]string{{"kind": "List"}}},
		}
		if typed {
			item["apiVersion"], item["kind"] = "v1", []string{"Node", "Pod"}[random.IntN(2)]
		}
		items = append(items, item)
	}
	return items
}

// randomDump returns a dump as kubectl or docker writes it, by kubectl's own YAML library.
func randomDump(t *testing.T, random *rand.Rand, format int) []byte {
	t.Helper()
	list := map[string]any{
		"apiVersion": "v1", "items": randomItems(random, true), "kind": "List", "metadata": map[string]string{"resourceVersion": ""},
	}
	if format%2 == 1 {
		list["items"], list["kind"] = randomItems(random, false), "PodList"
	}
	var text []byte
	var err error
	switch format / 2 {
	case 0:
		text, err = yaml.Marshal(list)
	case 1:
		text, err = json.MarshalIndent(list, "", "    ")
	default:
		text, err = json.MarshalIndent([]map[string]any{
			{"ID": "a", "Spec": list["items"]}, {"ID": "b", "Spec": map[string]any{}},
		}, "", "    ")
	}
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// An object with no kind is left out, since berth refuses it or names it as skipped.
func objectsIn(read func(*document.Reader) error) (objects string, complained bool) {
	reader := &document.Reader{
		Visit: func(doc *document.Document) error {
			if doc.Kind == "" && !doc.Has("/ID") {
				complained = true
			}
			objects += doc.Kind + canonical(doc)
			return nil
		},
		Note:  func(note.Note) { complained = true },
		Empty: func(document.Empty) { complained = true },
	}
	err := read(reader)
	return objects, complained || err != nil
}

func TestADumpCutAtAnyByteIsNeverASmallerCluster(t *testing.T) {
	const formats = 5
	savings := []func(string) string{
		func(text string) string { return text },
		func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		},
	}
	for seed := range formats * len(savings) {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		dump := savings[seed%len(savings)](string(randomDump(t, random, seed%formats)))
		read := func(text string) (string, bool) {
			return objectsIn(func(r *document.Reader) error { return r.Read("dump", strings.NewReader(text)) })
		}
		whole, complained := read(dump)
		if complained || whole == "" {
			t.Fatalf("seed %d: the whole dump was not read:\n%s", seed, dump)
		}
		for size := range len(dump) {
			if got, complained := read(dump[:size]); !complained && got != whole {
				t.Fatalf("seed %d: this passed for a whole dump:\n%s", seed, dump[:size])
			}
		}
	}
}

// A file in a folder may be skipped as another tool's, and a later document could hide the missing end.
func TestACutIsRefusedAmongOtherFilesAndDocuments(t *testing.T) {
	const other = "apiVersion: v1\nkind: Pod\nmetadata: {name: other}\n"
	folder := t.TempDir()
	readFolder := func(text string) (objects int, err error) {
		for name, content := range map[string]string{"a.yaml": other, "b.yaml": text, "c.yaml": other} {
			if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		reader := document.Reader{Visit: func(*document.Document) error {
			objects++
			return nil
		}, Note: func(note.Note) {}}
		err = reader.ReadPath(folder)
		return objects, err
	}
	for format := range 5 {
		random := rand.New(rand.NewPCG(uint64(format), 1))
		dump := string(randomDump(t, random, format))
		first, end, endings := 1, len(dump), []string{""}
		if format < 2 {
			first = len("apiVersion:")
			end = strings.LastIndex(dump, "List") + len("List")
			endings = []string{"", "\n---\n" + other, "\n" + other}
		}
		if objects, err := readFolder(dump); err != nil || objects < 3 {
			t.Fatalf("the whole dump gave %d objects and the error %v", objects, err)
		}
		for size := first; size < end; size += 1 + random.IntN(min(size, end-size, 60)/10+1) {
			text := dump[:size] + endings[random.IntN(len(endings))]
			if _, err := readFolder(text); err == nil || !strings.Contains(err.Error(), "b.yaml:") {
				t.Fatalf("got the error %v for:\n%s", err, text)
			}
		}
	}
}

func TestInputThatIsNotWholeGetsLineAndCause(t *testing.T) {
	const head, cut = "apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: Pod\n", "the list ends here without its `kind: List` line"
	for text, want := range map[string]string{
		head:                      "f:4: " + cut,
		head + "  metad":          "f:5: " + cut,
		head + "  note: \"a":      "f:5: " + cut,
		head + "kind: Li":         "f:5: " + cut,
		head + "---\nkind: Pod\n": "f:4: " + cut,
		"apiVersion: v1\nitems:":  "f:2: " + cut,
		"apiVersion: v1\nitems: # all\n- kind: Pod\n":                                     "f:3: " + cut,
		head + "items:\n- kind: Pod\nkind: List\n":                                        "f:5: a second object begins here",
		head + "kind: List\n" + head + "kind: List\n":                                     "f:5: a second object begins here",
		head + "  apiVersion: v1\n  kind: Pod\nkind: List\n":                              `f:5: "apiVersion" is already set on line 3`,
		"kind: List\nitems: # all\n- kind: Pod\n  metadata: {}\n  kind: Pod\n":            `f:5: "kind" is already set on line 3`,
		"[\n{\"ID\": \"a\"},\n":                                                           "f:3: invalid JSON: the file ends in the middle of a value",
		"{\"kind\": \"Pod\",\n\"kind\": \"Pod\"}":                                         `f:2: "kind" is set twice in one object`,
		"{\"items\": [],\n\"items\": [], \"kind\": \"List\"}":                             `f:2: "items" is set twice in one object`,
		"[{},\n{\"apiVersion\": \"v1\", \"kind\": \"Secret\",\n\"\\u006bind\": \"Pod\"}]": `f:3: "kind" is set twice in one object`,
	} {
		if _, _, err := read(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestItemsOfOtherThingsAreNoCutList(t *testing.T) {
	for _, text := range []string{
		"items:\n- name: a menu\n",
		"apiVersion: example.com/v1\nitems:\n- a: 1\nkind: Basket\nmetadata: {name: a}\n",
		"apiVersion: example.com/v1\nkind: Basket\nitems:\n- a: 1\n",
		`{"items": [{"apiVersion": "v1", "kind": "Pod"}]}`,
	} {
		if _, _, err := read(text); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestWhatAnEmptyFileHolds(t *testing.T) {
	for text, want := range map[string]document.EmptyContent{
		"": document.Blank, " \r\n\n": document.Blank, "\ufeff": document.Blank, "\xff\xfe": document.Blank,
		"---\n---\n": document.Blank, "null\n": document.Blank, "~": document.Blank,
		"# none": document.OnlyComments, "---\n# Source: a.yaml\n": document.OnlyComments, "\xff\xfe#\x00": document.OnlyComments,
		"[]": document.EmptyList, "# none\napiVersion: v1\nitems: []\nkind: List\n": document.EmptyList,
	} {
		var got []document.Empty
		reader := document.Reader{Empty: func(empty document.Empty) { got = append(got, empty) }}
		if err := reader.Read("f", strings.NewReader(text)); err != nil || len(got) != 1 || got[0].Content != want {
			t.Errorf("%q: got %v and the error %v, want %v", text, got, err, want)
		}
	}
}
