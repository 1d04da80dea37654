package document

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAPackedDocumentOpensAsItWasRead(t *testing.T) {
	var opener Opener
	items := 0
	for seed := range uint64(50) {
		inYAML, inJSON := randomList(t, rand.New(rand.NewPCG(seed, 2)))
		for _, text := range []string{inYAML, inJSON, "kind: Pod\nspec: {}\n---\nkind: Node\n"} {
			var packer Packer
			reader := Reader{batchBytes: 1, Visit: func(doc *Document) error {
				if doc.isItem {
					items++
				}
				kept := packer.Pack(doc)
				for _, opened := range []*Document{kept.Open(), opener.OpenForLines(kept)} {
					if opened == nil && doc.Text() == nil && doc.At("/spec") == doc.Start {
						continue
					}
					if opened == nil || opened.Start != doc.Start || !bytes.Equal(opened.JSON, doc.JSON) || !bytes.Equal(opened.Text(), doc.Text()) {
						t.Fatalf("seed %d: %s opens as %+v", seed, doc.JSON, opened)
					}
				}
				expectSameLines(t, opener.OpenForLines(kept), doc)
				return nil
			}}
			// A few of the random lists are refused part way, which other tests judge.
			_ = reader.Read("list", strings.NewReader(text))
		}
	}
	if items < 20 {
		t.Errorf("only %d documents kept the dash of a list's item", items)
	}
}

// expectSameLines asks for fields in an order in which each search can start from a part of the last one.
func expectSameLines(t *testing.T, opened, doc *Document) {
	pointers := []string{"/spec/a/name", "/spec/a/0", "/spec/name", "/spec/0/a", "/spec/1/a", "/kind", "/spec/1", "/spec/1/0", "/spec"}
	for _, pointer := range pointers {
		if opened != nil && opened.At(pointer) != doc.At(pointer) {
			t.Fatalf("%s is at %s, want %s, in %s", pointer, opened.At(pointer), doc.At(pointer), doc.JSON)
		}
	}
}
