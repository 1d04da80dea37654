package document

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

func TestPrintedDocumentsReadAsTheParserReadsThem(t *testing.T) {
	quick := 0
	for seed := range uint64(1500) {
		r := rand.New(rand.NewPCG(seed, 0))
		var texts []string
		for range 1 + r.IntN(3) {
			object := map[string]any{"apiVersion": "v1", "kind": "Pod", "spec": awkwardValue(r, 0)}
			if r.IntN(20) == 0 {
				object["kind"], object["items"] = "List", []any{map[string]any{"apiVersion": "v1", "kind": "Pod"}}
			}
			encoded, _ := json.Marshal(object, json.Deterministic(true))
			text, err := ToYAML(encoded)
			if err != nil {
				t.Fatal(err)
			}
			texts = append(texts, []string{text, "# Caution\n" + text, "\n" + text, text + "\n", ""}[max(0, r.IntN(30)-25)])
		}
		text := strings.Join(texts, "---\n")
		var seen strings.Builder
		reader := Reader{Visit: func(doc *Document) error {
			fmt.Fprintf(&seen, "%s %s %s %s %q\n", doc.Start, doc.APIVersion, doc.Kind, doc.JSON, doc.Text())
			return nil
		}}
		err := reader.ReadPrinted("fix", text)
		got := fmt.Sprint(seen.String(), err)
		seen.Reset()
		err = reader.Read("fix", strings.NewReader(text))
		if want := fmt.Sprint(seen.String(), err); got != want {
			t.Fatalf("seed %d: the documents are\n%s\nwant\n%s", seed, got, want)
		}
		if convertPrinted(text) != nil {
			quick++
		}
	}
	if quick < 300 {
		t.Errorf("only %d texts were read without the parser", quick)
	}
}
