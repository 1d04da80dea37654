package document

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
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

// expectSameLines asks for fields whose searches have steps in common.
func expectSameLines(t *testing.T, opened, doc *Document) {
	pointers := []string{"/spec/a/name", "/spec/a/0", "/spec/name", "/spec/0/a", "/spec/1/a", "/kind", "/spec/1", "/spec/1/0", "/spec"}
	for _, pointer := range pointers {
		if opened != nil && opened.At(pointer) != doc.At(pointer) {
			t.Fatalf("%s is at %s, want %s, in %s", pointer, opened.At(pointer), doc.At(pointer), doc.JSON)
		}
	}
}

func TestADocumentFromOneMemberOnKeepsItsLines(t *testing.T) {
	const text = "{\"metadata\":{\n\"spec\":1},\n\"spec\"\n:{\n\"a\":2},\n\"status\":3}"
	doc := &Document{Start: model.Source{File: "a", Line: 10}, JSON: []byte(text)}
	rest := doc.FromMember("spec", []byte("spare"))
	if got := rest.Members(""); !slices.Equal(got, []string{"spec", "status"}) {
		t.Errorf("%s has the members %q", rest.JSON, got)
	}
	for _, pointer := range []string{"/spec", "/spec/a", "/status"} {
		if rest.At(pointer) != doc.At(pointer) || !bytes.Equal(rest.Value(pointer), doc.Value(pointer)) {
			t.Errorf("%s is %s at %s, want %s at %s", pointer, rest.Value(pointer), rest.At(pointer), doc.Value(pointer), doc.At(pointer))
		}
	}
	if without := doc.FromMember("absent", nil); string(without.JSON) != "{}" {
		t.Errorf("from a member that it lacks, it is %s", without.JSON)
	}
}
