package document

import (
	"bytes"
	"testing"
)

func TestTheShortcutToJSONAgreesWithDecoding(t *testing.T) {
	for _, text := range []string{
		`{b: 1, a: [x, "1", 01, 0x1f, -3, 1.50, 1e3, 123456789012345678901], B: {}, é: [], "": ~}`,
		`{on: yes, t: true, f: False, n: null, empty: , date: 2026-01-02, s: !!str 5, bytes: !!binary aGk=}`,
		`{quote: "a\"b\\c\n\u2028<&>\0", block: 'x y'}`,
		`{a: &anchor {k: v}, b: *anchor, c: {<<: *anchor, own: 1}}`,
		`{a: {1: number}, b: 2}`,
		`{a: {k: 1, k: 2}}`,
		`{a: .nan, b: 1}`,
	} {
		root, err := parse(text)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := jsonOf(root), decodedJSON(root); !bytes.Equal(got, want) {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}
