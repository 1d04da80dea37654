package document_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/berth-scheduler/berth/internal/input/document"
)

// step sets a value in a document, or with nil removes it. With no pointer it removes the document.
type step struct {
	doc     int
	pointer string
	value   any
}

func editFile(t *testing.T, content string, steps ...step) string {
	t.Helper()
	file, err := document.OpenFile("in", []byte(content))
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range steps {
		editor, err := file.Edit(file.Documents[s.doc].Clone())
		switch {
		case err != nil:
		case s.pointer == "":
			err = file.Remove(file.Documents[s.doc])
		case s.value == nil:
			editor.Remove(s.pointer)
		default:
			editor.Set(s.pointer, s.value)
		}
		if err != nil {
			t.Fatalf("%v in\n%s", err, content)
		}
	}
	edited, err := file.Bytes()
	if err != nil {
		t.Fatalf("%v after %v in\n%s", err, steps, content)
	}
	return string(edited)
}

func TestFilesKeepEveryOtherByte(t *testing.T) {
	savings := map[string]func(string) string{
		"plain":       func(s string) string { return s },
		"CRLF":        func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"BOM":         func(s string) string { return "\ufeff" + s },
		"no last end": func(s string) string { return strings.TrimSuffix(s, "\n") },
		"UTF-16": func(s string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return encoded
		},
	}
	for _, c := range []struct {
		name, text string
		steps      []step
		want       string
	}{
		{"several documents", "# é\n---\na: 1\n...\n--- # two\n\n---\nb:   '${X}'  # why\nc: \"1\"\n\n\n",
			[]step{{1, "/c", "2m"}, {1, "/d/e", 1}},
			"# é\n---\na: 1\n...\n--- # two\n\n---\nb:   '${X}'  # why\nc: \"2m\"\nd:\n  e: 1\n\n\n"},
		{"a directive", "%YAML 1.1\n---\na: 1\n", []step{{0, "/a", 2}}, "%YAML 1.1\n---\na: 2\n"},
		{"a whole document", "a: 1\n---\n# b\nb: 1\n---\nc: 1\n", []step{{1, "", nil}}, "a: 1\n---\nc: 1\n"},
		{"items", "kind: List\nitems:\n- kind: A\n- kind: B  # b\n  n1: 1\n- kind: C\n", []step{{0, "", nil}, {1, "/n1", 2}},
			"kind: List\nitems:\n- kind: B  # b\n  n1: 2\n- kind: C\n"},
		{"flow", "r: { a: {x: 1,  y1: 2}, b: [1 , 2] }  # c\n", []step{{0, "/r/a/x", nil}, {0, "/r/a/z", "p, q"}, {0, "/r/b/1", nil}},
			"r: { a: {y1: 2, z: 'p, q'}, b: [1] }  # c\n"},
		{"empty values", "a: {}  # c\nb:\nz: 1\n", []step{{0, "/a/x", 1}, {0, "/b/x", 1}}, "a:  # c\n  x: 1\nb:\n  x: 1\nz: 1\n"},
		{
			"after a block of text", "a:\n  s: |\n    x\n    # y\n# z\nb: 1\n", []step{{0, "/a/t", 1}},
			"a:\n  s: |\n    x\n    # y\n  t: 1\n# z\nb: 1\n",
		},
		{"JSON", "{\n\t\"a\": \"\\ud83d\\ude00\",\n\t\"r\": {\n\t\t\"x\": 1,\n\t\t\"y\": 2\n\t}\n}\n{\"b\": {}}\n",
			[]step{{0, "/r/y", nil}, {0, "/r/z/cpu", "1m"}, {1, "/b/c", "d"}},
			"{\n\t\"a\": \"\\ud83d\\ude00\",\n\t\"r\": {\n\t\t\"x\": 1,\n\t\t\"z\": {\n\t\t\t\"cpu\": " +
				"\"1m\"\n\t\t}\n\t}\n}\n{\"b\": {\"c\": \"d\"}}\n"},
		{"JSON on one line", "[{\"a\":1},{\"a\":2}]\n", []step{{1, "/a", "x"}}, "[{\"a\":1},{\"a\":\"x\"}]\n"},
		{"an anchor", "a: &x\n  m: 1  # c\nb: *x\n", []step{{0, "/a/m", 2}}, "a: &x\n  m: 2  # c\nb:\n  m: 1\n"},
		{"an anchor and its alias alike", "a: &x\n  m: 1\nb: *x\n", []step{{0, "/a/m", 2}, {0, "/b/m", 2}}, "a: &x\n  m: 2\nb: *x\n"},
		{
			"an anchor that is merged", "a: &x\n  m: 1\n  o: 1\nb:\n  <<: *x\n", []step{{0, "/a/m", 2}},
			"a: &x\n  m: 2\n  o: 1\nb:\n  <<: *x\n  m: 1\n",
		},
		{"an anchor that goes", "a: &x 1\nb: *x\n", []step{{0, "/a", nil}}, "b: 1\n"},
		{
			"a merged key", "a: &x {m: 1, o: 1}\nb:\n  <<: *x\n  p: 1\n", []step{{0, "/b/m", nil}},
			"a: &x {m: 1, o: 1}\nb:\n  p: 1\n  o: 1\n",
		},
		{"an anchor in another item", "items:\n- {kind: A, r: &x {m: 1}}\n- {kind: B, r: *x}\n", []step{{0, "/r/m", 2}},
			"items:\n- {kind: A, r: &x {m: 2}}\n- {kind: B, r: {m: 1}}\n"},
	} {
		for saved, save := range savings {
			if got, want := editFile(t, save(c.text), c.steps...), save(c.want); got != want {
				t.Errorf("%s, %s:\n got %q\nwant %q", c.name, saved, got, want)
			}
		}
	}
}

func TestMixedLineEndsAndStrayBytesStay(t *testing.T) {
	if got, want := editFile(t, "# caf\xe9\na: 1\r\nb: 1\n", step{0, "/a", 2}), "# caf\xe9\na: 2\r\nb: 1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

const tangled = `# top
x-base: &base
    size: &size 1   # one
    tags: [a, 'b''s', {k: v}]
    deep: &deep
        list:
        -   name: first
            text: >
                folded
                # text

        -
            name: second
            also: *size
one: &one
    <<: *base
    own: plain text
        that goes on
    none:
two:
    <<: [*one, *deep]
    flow: {
        a: *deep,  # within
        b: !!str 2,
    }
three: [*base, *size]
four:
  - - 1
    - 2
  - *deep
# end
`

// The same edits are made to plain JSON, which shares nothing, and must give the same values.
func TestRandomEditsChangeOnlyWhatTheyName(t *testing.T) {
	valueOf := func(text string) (value any) {
		docs, _, err := read(text)
		if err != nil || json.Unmarshal(docs[0].JSON, &value) != nil {
			t.Fatalf("%v in\n%s", err, text)
		}
		return value
	}
	values := []any{nil, nil, 7, "yes", "a: b, c", "two\nlines\n", map[string]any{"p": []int{1}}, []string{}}
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		plain, _ := json.MarshalIndent(valueOf(tangled), "", " ")
		var steps []step
		for range 1 + random.IntN(4) {
			s := step{pointer: randomPointer(random, valueOf(string(plain))), value: values[random.IntN(len(values))]}
			plain, steps = []byte(editFile(t, string(plain), s)), append(steps, s)
		}
		got := editFile(t, tangled, steps...)
		if !json.Valid(plain) || !reflect.DeepEqual(valueOf(got), valueOf(string(plain))) || !strings.HasSuffix(got, "# end\n") {
			t.Fatalf("seed %d: %v gave\n%s\nwant the values of\n%s", seed, steps, got, plain)
		}
	}
}

func randomPointer(random *rand.Rand, value any) (pointer string) {
	for pointer == "" || random.IntN(4) > 0 {
		switch v := value.(type) {
		case map[string]any:
			keys := append(slices.Sorted(maps.Keys(v)), "new")
			key := keys[random.IntN(len(keys))]
			pointer, value = pointer+"/"+key, v[key]
		case []any:
			i := random.IntN(len(v) + 1)
			if i == len(v) {
				return pointer + "/-"
			}
			pointer, value = fmt.Sprintf("%s/%d", pointer, i), v[i]
		default:
			return pointer
		}
	}
	return pointer
}

func TestAFileAndItsReaderAgreeOnWhatIsAList(t *testing.T) {
	for given, want := range map[string]string{
		`{"items":[{"a":1}],"kind":"Thing"}[{"a":1}]`: `{"items":[{"a":2}],"kind":"Thing"}[{"a":1}]`,
		`[{"a":1,"items":[{"a":1}]}]`:                 `[{"a":2,"items":[{"a":1}]}]`,
	} {
		file, err := document.OpenFile("f", []byte(given))
		if err != nil {
			t.Fatal(err)
		}
		editor, err := file.Edit(file.Documents[0])
		if err != nil {
			t.Fatal(err)
		}
		editor.Set("/a", 2)
		if got, err := file.Text(); err != nil || got != want {
			t.Errorf("got %s and error %v, want %s", got, err, want)
		}
	}
}

func TestAnEditThatWouldCopyAStrayByteIsRefused(t *testing.T) {
	file, err := document.OpenFile("f", []byte("a: &shared {name: caf\xe9, size: 1}\nb: *shared\n"))
	if err != nil {
		t.Fatal(err)
	}
	editor, err := file.Edit(file.Documents[0])
	if err != nil {
		t.Fatal(err)
	}
	editor.Set("/b/size", 2)
	if got, err := file.Text(); err == nil {
		t.Errorf("the file became %q", got)
	}
}
