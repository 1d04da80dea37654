package policy

import (
	"errors"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// FuzzParseBlock holds that a block is refused with a place, or is within its bounds and can be written out.
func FuzzParseBlock(f *testing.F) {
	f.Add("prefer: {disk: ssd}\navoid: &a {spot: \"true\"}\nrequire: *a\nzone: a\nspread: [zone, rack]\nnode: n\ngang: 4\n")
	f.Add(`{"residency": {"countries": ["FR", "NO"], "regions": ["eu"]}}`)
	f.Add("&a {residency: *a}")
	f.Fuzz(func(t *testing.T, text string) {
		block, err := ParseBlock(text, func(_ jsontext.Pointer, line int) model.Source { return model.Source{File: "f", Line: line + 1} })
		if err != nil {
			if placed, ok := errors.AsType[*document.Error](err); !ok || placed.Source.File != "f" {
				t.Fatalf("an error with no place: %v", err)
			}
			return
		}
		if _, err := json.Marshal(block); err != nil || block.Gang < 0 || block.Gang > model.MaxReplicas {
			t.Fatalf("accepted %+v: %v", block, err)
		}
	})
}
