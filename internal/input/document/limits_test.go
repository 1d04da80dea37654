package document

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

// endless repeats a text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i], e.at = e.text[e.at], (e.at+1)%len(e.text)
	}
	return len(p), nil
}

// laughs is the entries of a map, the last of which holds 9 to the power of levels words.
func laughs(indent string, levels int) string {
	text, item := "", "lol"
	for level := range levels {
		text += fmt.Sprintf("%sx%d: &a%[2]d [%s]\n", indent, level, strings.Repeat(item+",", 9))
		item = fmt.Sprint("*a", level)
	}
	return text
}

func TestInputPastALimitIsRefused(t *testing.T) {
	for name, c := range map[string]struct{ start, repeated, want string }{
		"one endless line":  {"a: ", "aaaaaaa", "f:1: the document that reaches this line is over 16 MiB"},
		"endless comments":  {"", "# c\n", "is over 1000000 lines"},
		"an endless string": {`{"a": "`, "aaaaaaa", "is over 16 MiB"},
		"an endless item":   {`{"items": [{}, [`, `"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",`, "is over 16 MiB"},
		"lists in lists": {
			strings.Repeat(`{"kind": "List", "items": [`, 50) + strings.Repeat("]}", 50), "", "lists are nested more than 10 deep",
		},
		"deep YAML":           {"a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300), "", "nested more than 200 levels"},
		"aliases":             {laughs("", 9), "", "aliases expand this document by more than 16 MiB"},
		"overridden aliases":  {"a:\n" + laughs("  ", 9) + "<<: {a: 1}\n", "", "aliases expand this document"},
		"an overridden cycle": {"a: &a [*a]\n<<: {a: 1}\n", "", "nested more than 200 levels"},
		"aliases in every item": {
			"kind: List\na: &a " + strings.Repeat("a", 1<<20) + "\nitems:\n", "- {a: *a}\n",
			"aliases expand this file by more than 128 MiB",
		},
		"aliases between long lists": {
			"", "---\n" + listHead + strings.Repeat("- kind: A\n", 7000) + "kind: List\n---\n" +
				"a: &a " + strings.Repeat("a", 100_000) + "\nb: [" + strings.Repeat("*a,", 150) + "]\n",
			"aliases expand this file by more than 128 MiB",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var input io.Reader = strings.NewReader(c.start)
			if c.repeated != "" {
				input = io.MultiReader(input, &endless{text: c.repeated})
			}
			reader := Reader{Visit: func(*Document) error { return nil }}
			if err := reader.Read("f", input); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestAFileEndsAtItsLimits(t *testing.T) {
	for want, m := range map[string]*limitReader{"over 16 GiB": {total: maxFileBytes},
		"more than 5000000 objects": {objects: maxFileObjects}} {
		m.input = &endless{text: "a"}
		if _, err := m.Read(make([]byte, 1)); err != nil {
			t.Errorf("at the limit: %v", err)
		}
		m.endObject()
		if _, err := m.Read(make([]byte, 1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOnlyItemsAreHeldToTheDocumentLimit(t *testing.T) {
	item := `{"kind": "A", "a": "` + strings.Repeat("a", 1<<20) + `"}`
	for text, want := range map[string]int{
		`{"items": [` + strings.Repeat(item+",", 19) + item + "]}":                                                        20,
		"a: " + strings.Repeat("a", 9<<20) + strings.Repeat("\n---\n"+item, 19):                                           20,
		"items:\n" + strings.Repeat("- "+item+"\n", 20):                                                                   20,
		`{"apiVersion": "berth/v1", "kind": "Snapshot", "items": [{"a": [` + strings.Repeat(item+",", 19) + item + "]}]}": 2,
	} {
		got := 0
		reader := Reader{Visit: func(*Document) error {
			got++
			return nil
		}}
		if err := reader.Read("f", strings.NewReader(text)); err != nil || got != want {
			t.Errorf("%.20q gave %d documents, want %d: %v", text, got, want, err)
		}
	}
}

func TestPastedAndJoinedText(t *testing.T) {
	for text, want := range map[string]string{
		"```yaml\nkind: A\n```\n":                     "f:1: invalid YAML: this line is a Markdown code fence",
		"apiVersion:\u00a0v1\nkind: A\n":              "line 1 holds a no-break space",
		"spec:\n\u00a0\u00a0replicas: 3\n":            "f:2: this line is indented with no-break spaces",
		"{\n// why\n\"kind\": \"A\"}":                 "f:2: invalid JSON: JSON has no comments",
		"// saved today\n{\n\"kind\": \"A\"}":         "f:1: invalid YAML: neither YAML nor JSON has // comments",
		`[{"kind": "A"},]`:                            "no comma after the last item",
		"\ufeffkind: A\n---\n\ufeffkind: B\n":         "AB<nil>",
		strings.Repeat("\n", 600) + `[{"kind": "A"}]`: "A<nil>",
	} {
		kinds := ""
		reader := Reader{Visit: func(doc *Document) error {
			kinds += doc.Kind
			return nil
		}}
		err := reader.Read("f", strings.NewReader(text))
		if got := fmt.Sprintf("%s%v", kinds, err); !strings.Contains(got, want) {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func TestIndexKeepsEveryPlace(t *testing.T) {
	plain := &Document{JSON: []byte("{\"s\": {\"a\":\n{\"x\": [1,\n2]},\n\"b/c\": {\n\"y\": 1}}}")}
	indexed := plain.Clone()
	indexed.Index("/s")
	for pointer, line := range map[string]int{"/s": 0, "/s/a": 0, "/s/a/x/1": 2, "/s/a/z": 0, "/s/b~1c/y": 4, "/s/none": 0} {
		if got := indexed.At(pointer).Line; got != line || got != plain.At(pointer).Line {
			t.Errorf("%s is on line %d, want %d", pointer, got, line)
		}
	}
}

func TestJoinedFilesCanBeEdited(t *testing.T) {
	file, err := OpenFile("f", []byte("\ufeffkind: A\n\ufeff---\nkind: B\n---\n\ufeff# c\nkind: C\n"))
	if err != nil {
		t.Fatal(err)
	}
	for _, doc := range file.Documents {
		editor, err := file.Edit(doc)
		if err != nil {
			t.Fatal(err)
		}
		editor.Set("/a", 1)
	}
	const want = "\ufeffkind: A\na: 1\n---\nkind: B\na: 1\n---\n# c\nkind: C\na: 1\n"
	if got, err := file.Bytes(); string(got) != want {
		t.Errorf("got %q, want %q: %v", got, want, err)
	}
}
