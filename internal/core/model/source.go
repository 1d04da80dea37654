package model

import "strconv"

// Source is where something was written. The zero value means nowhere.
type Source struct {
	File string
	Line int
	// Field is a JSON pointer to a rule from the root of its pod or service, for edits.
	Field string
}

func (s Source) String() string {
	if s.Line == 0 {
		return s.File
	}
	return s.File + ":" + strconv.Itoa(s.Line)
}
