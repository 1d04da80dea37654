package document

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/input/rawjson"
)

// searches remembers the steps to the fields of one document that have been asked for, since those lie near each other.
type searches struct{ steps []searchStep }

// searchStep leads from the value at an offset to a child.
type searchStep struct {
	parent       int
	token        string
	label, value int
}

// maxSteps keeps looking for a step quicker than taking it.
const maxSteps = 32

// find returns the offset of the value at a pointer, or rawjson.Invalid. label is that of its name or its nearest ancestor's.
func (d *Document) find(pointer string) (label, value int) {
	value = rawjson.SkipSpace(d.JSON, 0)
	for token := range jsontext.Pointer(pointer).Tokens() {
		step := d.searches.step(d.JSON, value, token)
		if step.value == rawjson.Invalid {
			return label, step.value
		}
		label, value = step.label, step.value
	}
	return label, value
}

// step remembers nothing if the receiver is nil.
func (s *searches) step(json []byte, parent int, token string) searchStep {
	for i := 0; s != nil && i < len(s.steps); i++ {
		if known := &s.steps[i]; known.parent == parent && known.token == token {
			return *known
		}
	}
	step := searchStep{parent: parent, token: token}
	step.label, step.value = rawjson.Child(json, parent, token)
	if s != nil && len(s.steps) < maxSteps {
		s.steps = append(s.steps, step)
	}
	return step
}
