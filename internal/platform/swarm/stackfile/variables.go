package stackfile

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/berth-scheduler/berth/internal/core/note"
)

// variableUse matches $$, or a variable with the start of its default, if it has one.
var variableUse = regexp.MustCompile(`\$\$|\$\{?([A-Za-z_]\w*)(:?-)?`)

// Variable is one use of a variable in a stack file.
type Variable struct {
	Name       string
	HasDefault bool
}

// VariablesIn returns the variables that a text uses, in order.
func VariablesIn(text []byte) (all []Variable) {
	for _, use := range variableUse.FindAllSubmatch(text, -1) {
		if len(use[1]) > 0 {
			all = append(all, Variable{Name: string(use[1]), HasDefault: len(use[2]) > 0})
		}
	}
	return all
}

// ValueOf returns a variable's value, which is empty if it is not set.
func (s *Stack) ValueOf(variable string) string { return s.environment[variable] }

// unsetIn returns the variables in a text that have neither a value nor a default.
func (s *Stack) unsetIn(text []byte) (names []string) {
	for _, variable := range VariablesIn(text) {
		if _, set := s.environment[variable.Name]; !set && !variable.HasDefault {
			names = append(names, variable.Name)
		}
	}
	return names
}

const readsNoEnvFile = "like docker stack deploy, berth reads no .env file unless --env-file names it"

// UnsetVariables returns a note for each unset variable under deploy, where an empty value moves tasks.
func (s *Stack) UnsetVariables() []note.Note {
	var notes note.List
	for _, doc := range s.Documents() {
		for _, name := range doc.Members("/services") {
			deploy := ServicePointer(name) + "/deploy"
			for _, key := range slices.DeleteFunc(doc.Members(deploy), func(key string) bool { return key == "labels" }) {
				for _, variable := range s.unsetIn(doc.Value(deploy + "/" + key)) {
					notes.AddOnce(variable,
						note.UnsetVariable.New("%s is not set, so it is empty; %s", variable, readsNoEnvFile).At(doc.At(deploy)))
				}
			}
		}
	}
	return notes.All
}

// withPlaceholders gives each variable that has neither a value nor a default a number of its own,
// since the files are compiled before they are filled in, and most fields take a number.
func (s *Stack) withPlaceholders() *Stack {
	filled := &Stack{s.Name, map[string]string{}, s.files}
	maps.Copy(filled.environment, s.environment)
	for _, file := range s.files {
		for _, name := range filled.unsetIn(file.doc.JSON) {
			filled.environment[name] = cmp.Or(filled.environment[name], strconv.Itoa(50000+len(filled.environment)))
		}
	}
	return filled
}
