package policy

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// EditBlock corrects or softens the hard rule at a pointer into a block, and says whether it could.
func EditBlock(e *document.Editor, at jsontext.Pointer, edit model.Edit) bool {
	wanted, value := edit.Requirement, e.Get(string(at))
	isLabel := at.Parent().LastToken() == "require"
	switch {
	case value == nil || at.Parent().LastToken() == "apart":
		return false
	case edit.Kind == model.EditSoften && isLabel:
		e.Set(string(at.Parent().Parent().AppendToken("prefer").AppendToken(at.LastToken())), value)
		e.Remove(string(at))
	case edit.Kind == model.EditSoften:
		e.Remove(string(at))
	case edit.Kind != model.EditCorrect || isLabel && wanted.Scope != model.InLabels:
		return false
	case isLabel && string(value) == `"`+wanted.Values[0]+`"`:
		e.Set(string(at.Parent().AppendToken(wanted.Key)), value)
		e.Remove(string(at))
	default:
		e.Set(string(at), wanted.Values[0])
	}
	return true
}
