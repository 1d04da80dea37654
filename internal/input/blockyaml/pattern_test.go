package blockyaml

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
)

// itemForm has a value in each place where one can stand.
const itemForm = "- first: %s\n  list:\n  - %s\n  - key: %s\n    other: %s\n  - %s\n  map:\n    empty:\n    inner: %s\n  last: %s\n"

// writtenValues are as YAML has them. Some are not valid, and some change what the lines after them mean.
var writtenValues = []string{
	"a", "ab", "b", "1", "12", "true", "null", "{}", "[]", `"1"`, `"a\"b"`, "'it''s'", "é", "a b", "",
	"a\n      b", "c\n      d", "a\n   b", "a\n  b", "a\n\n      b", "\"a\n      b\"", "'a\n      b'", `"open`,
	"|\n      a", "|-\n      a", "|\n      a\n      b", "|\n      a\n", "|\n   a", "|",
	"a: b", "a:", "- a", " a", "a ", "a #b", "*a", "&a b", "a\tb", "a\n  more: b", "a\n- next: item", ".inf",
}

func randomItem(random *rand.Rand, usual []any) []byte {
	values := append([]any{}, usual...)
	for range random.IntN(3) {
		values[random.IntN(len(values))] = writtenValues[random.IntN(len(writtenValues))]
	}
	text := fmt.Appendf(nil, itemForm, values...)
	if random.IntN(8) == 0 {
		text[random.IntN(len(text))] = " \n-:a"[random.IntN(5)]
	}
	return append(text, []string{"", "- next: item\n", "kind: List\n", "  after: a\n", "\n"}[random.IntN(5)]...)
}

func TestAPatternGivesWhatConvertingEveryLineGives(t *testing.T) {
	matches := 0
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		usual := []any{"a", "a", "a", "a", "a", "a", "a"}
		usual[random.IntN(len(usual))] = writtenValues[random.IntN(len(writtenValues))]
		quick, slow := &Converter{MaxDepth: 10}, &Converter{MaxDepth: 10}
		for range 200 {
			text := randomItem(random, usual)
			if quick.matchAnyPattern(nil, text) > 0 {
				matches++
			}
			got, length := quick.AppendItem([]byte("before"), text)
			wantLength := slow.convertWhole([]byte("before"), text)
			if length != wantLength || length > 0 && !bytes.Equal(got, slow.json) {
				t.Fatalf("seed %d: %q gives %q for %d bytes, want %q for %d", seed, text, got, length, slow.json, wantLength)
			}
		}
	}
	if matches < 5000 {
		t.Errorf("only %d items matched a pattern", matches)
	}
}
