package document

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/blockyaml"
)

// indentation is what a batch may drop of JSON.
var indentation = regexp.MustCompile(`(?m)^ +`)

// transcript writes out all that a reader tells of a text, in batches of some size.
func transcript(input io.Reader, batchBytes int) string {
	var out strings.Builder
	reader := Reader{batchBytes: batchBytes, Visit: func(doc *Document) error {
		unindented := indentation.ReplaceAll(doc.JSON, nil)
		fmt.Fprintf(&out, "%s %s %s %v\n%s\n%s\n", doc.Start, doc.APIVersion, doc.Kind, doc.IgnoredKeys, unindented, doc.Text())
		return nil
	}}
	err := reader.Read("list", input)
	// The JSON parser names only the first byte of a character at which its buffer happens to end.
	return out.String() + strings.ReplaceAll(fmt.Sprint(err), `'\xef'`, `'\ufeff'`)
}

func expectBatchesToChangeNothing(t *testing.T, text string, batchBytes int) {
	t.Helper()
	const unbatched = 1 << 30
	got, want := transcript(strings.NewReader(text), batchBytes), transcript(strings.NewReader(text), unbatched)
	if got != want {
		t.Fatalf("in batches of %d bytes,\n%s\ngives\n%s\nwant\n%s", batchBytes, text, got, want)
	}
}

var awkwardValues = []any{
	nil, true, 0, -12, 1.5, 1e30, "", "yes", "No", "null", "~", "007", "0x1f", "0b12ab", "1e3", "1_000", "12e4f",
	"10.0.0.1", "100m", "25%",
	"2026-01-05T09:00:00Z", "-", "- a", "--flag=x", "a: b", "a:", "a #b", "#", "it's", `say "hi"`, `back\slash`, " lead", "trail ", "é ✓ 😀",
	"tab\there", "\u2028", "{a}", "[a]", "*a", "&a", "!a", "|", "<<", ".", ".5", ".inf", "one\ntwo", "one\n\n  two\n", "end\n\n", " a\nb",
	strings.Repeat("a long sentence ", 12) + "ends", strings.Repeat("long: and quoted ", 12), strings.Repeat("tab\t and  spaces ", 12),
	map[string]any{}, []any{},
}

func randomValue(random *rand.Rand, depth int) any {
	switch size := 1 + random.IntN(3); random.IntN(2 + depth) {
	case 0:
		members := map[string]any{}
		for range size {
			key := []string{"a", "name", "apiVersion", "f:spec", `k:{"ip":"1"}`, ".", "a/b.c", "80", "two words"}[random.IntN(9)]
			members[key] = randomValue(random, depth+2)
		}
		return members
	case 1:
		var items []any
		for range size {
			items = append(items, randomValue(random, depth+2))
		}
		return items
	}
	return awkwardValues[random.IntN(len(awkwardValues))]
}

// withOtherValues returns a copy in which about a third of the scalars, and of the empty maps and lists, are chosen anew.
func withOtherValues(random *rand.Rand, value any) any {
	if members, isMap := value.(map[string]any); isMap && len(members) > 0 {
		copied := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(members)) {
			copied[key] = withOtherValues(random, members[key])
		}
		return copied
	}
	if items, isList := value.([]any); isList && len(items) > 0 {
		var copied []any
		for _, item := range items {
			copied = append(copied, withOtherValues(random, item))
		}
		return copied
	}
	if random.IntN(3) == 0 {
		return awkwardValues[random.IntN(len(awkwardValues))]
	}
	return value
}

// randomList returns a list as kubectl prints it in YAML, and as JSON in one of its layouts.
func randomList(t testing.TB, random *rand.Rand) (inYAML, inJSON string) {
	var items []any
	for range 1 + random.IntN(8) {
		kind := []string{"Pod", "Pod", "Pod", "Node", "Node", "Node", "Node", "", "List"}[random.IntN(9)]
		spec := randomValue(random, 0)
		items = append(items, map[string]any{"apiVersion": "v1", "kind": kind, "spec": spec})
		for random.IntN(3) == 0 {
			items = append(items, map[string]any{"apiVersion": "v1", "kind": kind, "spec": withOtherValues(random, spec)})
		}
	}
	list := map[string]any{"apiVersion": "v1", "items": items, "kind": "List"}
	block, err := kubeyaml.Marshal(list)
	if err != nil {
		t.Fatal(err)
	}
	whole := []any{list, list, items}[random.IntN(3)]
	layout := []json.Options{jsontext.Multiline(false), jsontext.WithIndent("\t"), jsontext.WithIndent("    ")}[random.IntN(3)]
	text, err := json.Marshal(whole, json.Deterministic(true), layout)
	if err != nil {
		t.Fatal(err)
	}
	return string(block), string(text)
}

func damage(random *rand.Rand, text string) string {
	insertions := []string{
		"", " ", "  ", "\n", "\n\n", "\t", "\r", "#", " # c", ":", ": ", "- ", "\n- ", "\n---\n", "'", `"`, `\`, ",", "{", "}", "]",
		"&x ", "*x", "|", "\xff", "\ufeff", "\n  kind: Pod\n", `"kind":"Pod",`,
	}
	at := random.IntN(len(text))
	if random.IntN(8) == 0 {
		return text[:at]
	}
	return text[:at] + insertions[random.IntN(len(insertions))] + text[min(len(text), at+random.IntN(3)):]
}

func TestBatchesGiveWhatTheOrdinaryParsersGive(t *testing.T) {
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 1))
		inYAML, inJSON := randomList(t, random)
		mixed := inJSON + "\n---\n" + inYAML + "---\n" + inJSON
		joined := "# Saved on Monday.\n---\n" + inYAML + "---\nkind: Pod\n---\n\n" + inYAML + "%YAML 1.1\n---\n" + inYAML
		withCRLF := strings.ReplaceAll(inYAML+"---\n"+inYAML, "\n", "\r\n")
		for _, text := range []string{inYAML, inJSON, inJSON + "\n" + inJSON, inYAML + "---\n" + inYAML, mixed, joined, withCRLF} {
			expectBatchesToChangeNothing(t, text, 1+random.IntN(200))
			expectBatchesToChangeNothing(t, text, 1+random.IntN(len(text)))
			expectBatchesToChangeNothing(t, damage(random, text), 1+random.IntN(200))
		}
	}
}

func TestEveryLongListThatKubectlPrintsIsReadInBatches(t *testing.T) {
	const items = 4000
	list := listHead + strings.Repeat("- apiVersion: v1\n  kind: Pod\n", items) + "kind: List\n"
	for name, text := range map[string]string{
		"after a comment":      "# Saved on Monday.\n\n---\n" + list,
		"after another list":   list + "---\n" + list,
		"after another object": "apiVersion: v1\nkind: Node\n---\n" + list,
		"with CRLF":            strings.ReplaceAll(list+"---\n"+list, "\n", "\r\n"),
	} {
		prepared := 0
		reader := Reader{
			NewPreparer: func() Preparer {
				return func(_, _ string, text []byte) (int, any) { return len(text), true }
			},
			Visit: func(doc *Document) error {
				if doc.Prepared != nil {
					prepared++
				}
				return nil
			},
		}
		// The last item of each list is left to the parser.
		want := strings.Count(text, "items:") * (items - 1)
		if err := reader.Read("list", strings.NewReader(text)); err != nil || prepared != want {
			t.Errorf("%s, %d items are read in batches, want %d (%v)", name, prepared, want, err)
		}
	}
}

func TestAFailedReadIsReportedAfterTheItemsBeforeIt(t *testing.T) {
	text := `{"apiVersion":"v1","items":[` + strings.Repeat(`{"apiVersion":"v1","kind":"Pod"},`+"\n", 5000)
	failing := func() io.Reader {
		return io.MultiReader(strings.NewReader(text), iotest.ErrReader(errors.New("disk fault")))
	}
	got, want := transcript(failing(), 1000), transcript(failing(), 1<<30)
	if got != want || !strings.HasSuffix(got, "disk fault") {
		t.Errorf("it ends in %q, want %q", got[len(got)-100:], want[len(want)-100:])
	}
}

// expectSameAsParser reports whether the block converter takes the item that a text starts with.
func expectSameAsParser(t *testing.T, text string) (taken bool) {
	got, length := (&blockyaml.Converter{MaxDepth: maxDepth}).AppendItem(nil, []byte(text))
	if length == 0 {
		return false
	}
	var parsed yaml.Node
	if err := yaml.Unmarshal([]byte(text[:length]), &parsed); err != nil {
		t.Fatalf("%q gives %s, and the parser says: %v", text[:length], got, err)
	}
	c := converter{place: func(int) model.Source { return model.Source{} }}
	c.warn = func(key IgnoredKey) { t.Errorf("%s is ignored", key.Key) }
	if want, err := c.convert(parsed.Content[0].Content[0]); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%q gives\n%q, want\n%q (%v)", text[:length], got, want, err)
	}
	return true
}

func TestTheBlockConverterAgreesWithTheParser(t *testing.T) {
	const lists = 1000
	taken := 0
	for seed := range uint64(lists) {
		random := rand.New(rand.NewPCG(seed, 2))
		text, _ := randomList(t, random)
		text = strings.TrimSuffix(strings.TrimPrefix(text, listHead), "kind: List\n")
		if expectSameAsParser(t, text) {
			taken++
		}
		first := text[:cmp.Or(strings.Index(text, "\n- ")+1, len(text))]
		for range 10 {
			expectSameAsParser(t, damage(random, first))
		}
	}
	if taken < lists/3 {
		t.Errorf("it took only %d items of %d", taken, lists)
	}
}

func FuzzBlockConverter(f *testing.F) {
	for seed := range uint64(20) {
		text, _ := randomList(f, rand.New(rand.NewPCG(seed, 3)))
		f.Add(strings.TrimPrefix(text, listHead))
	}
	f.Fuzz(func(t *testing.T, text string) { expectSameAsParser(t, text) })
}

func TestTextIsRepairedAsTheUTF8DecoderRepairsIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 4))
	for range 2000 {
		text := "a"
		for range random.IntN(12) {
			text += []string{"b", "é", "✓", "😀", "\x80", "\xe2\x9c", "\xf0\x9f", "\xff"}[random.IntN(8)]
		}
		want, _ := unicode.UTF8.NewDecoder().String(text)
		got, err := io.ReadAll(iotest.HalfReader(asUTF8(iotest.OneByteReader(strings.NewReader(text)))))
		if err != nil || string(got) != want {
			t.Fatalf("%q gives %q and %v, want %q", text, got, err, want)
		}
	}
}
