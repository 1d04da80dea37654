package document

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/input/rawjson"
)

// search is the way to a value. The fields that are asked for in a row lie near each other, so a search starts from the last one.
type search struct{ steps []searchStep }

type searchStep struct {
	token        string
	label, value int
}

// find returns the offset of the value at a pointer, or rawjson.Invalid. label is that of its name or its nearest ancestor's.
func (d *Document) find(pointer string) (label, value int) {
	value = rawjson.SkipSpace(d.JSON, 0)
	depth := 0
	for token := range jsontext.Pointer(pointer).Tokens() {
		step := d.lastSearch.stepTo(token, depth, d.JSON, value)
		if step.value == rawjson.Invalid {
			return label, step.value
		}
		label, value, depth = step.label, step.value, depth+1
	}
	return label, value
}

// stepTo finds a child of the value at an offset. The receiver may be nil.
func (s *search) stepTo(token string, depth int, json []byte, parent int) searchStep {
	if s != nil && depth < len(s.steps) && s.steps[depth].token == token {
		return s.steps[depth]
	}
	step := searchStep{token: token}
	step.label, step.value = rawjson.Child(json, parent, token)
	if s != nil {
		s.steps = append(s.steps[:depth], step)
	}
	return step
}
