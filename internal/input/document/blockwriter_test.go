package document

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

var awkwardWords = []string{
	"name", "app.kubernetes.io/name", "a-b", "500m", "1Gi", "/bin/sh", "repo:1.0", "k=v", "a@b", "1:30", "1_0", "x:",
	"1", "1.5", "0x1f", "1e3", "true", "yes", "null", "2026-01-02", "2026-01-02T03:04:05Z",
	"", "-", "--flag", "a b", "a  b", "a ", "a - b", "a :b", strings.Repeat("long ", 40) + "line", "2026-01-02 03:04:05",
	"a: b", "#c", "'", "é", "~", "<<", "two\nlines", "a\u2028b", strings.Repeat("k", 129),
}

// awkwardValue is a map at depth 0.
func awkwardValue(r *rand.Rand, depth int) any {
	switch kind := r.IntN(6); {
	case depth == 0 || depth < 4 && kind == 0:
		members := map[string]any{}
		for range r.IntN(4) {
			// Most keys are among the plain words that come first.
			members[awkwardWords[r.IntN(len(awkwardWords))>>r.IntN(2)>>r.IntN(3)]] = awkwardValue(r, depth+1)
		}
		return members
	case depth < 4 && kind == 1:
		items := []any{}
		for range r.IntN(3) {
			items = append(items, awkwardValue(r, depth+1))
		}
		return items
	case kind == 2:
		return []any{nil, true, 7, -1, 2.5, 1e30}[r.IntN(6)]
	}
	return awkwardWords[r.IntN(len(awkwardWords))]
}

func TestTheBlockWriterAgreesWithTheEncoder(t *testing.T) {
	written := 0
	for seed := range uint64(3000) {
		text, err := json.Marshal(awkwardValue(rand.New(rand.NewPCG(seed, 0)), 0), json.Deterministic(true))
		if err != nil {
			t.Fatal(err)
		}
		root, err := nodeOf(text)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := renderFromJSON(root), render(root, defaultIndent); got != want {
			t.Fatalf("%s is written as\n%s\nwant\n%s", text, got, want)
		}
		if len(root.Content) > 0 && new(blockWriter).collection(root, 0) {
			written++
		}
	}
	if written < 500 {
		t.Errorf("the writer gave up on all but %d documents", written)
	}
}
