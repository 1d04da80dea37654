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
