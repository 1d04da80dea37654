package stackfile

import (
	"maps"
	"regexp"
	"strings"

	"github.com/docker/cli/cli/compose/template"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

var (
	blankOrComment = regexp.MustCompile(`^[ \t]*(#.*)?(\n|$)`)
	// assignmentLine captures a name, and a value in single quotes, in double quotes or in none.
	assignmentLine = regexp.MustCompile(`^[ \t]*(?:export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*` +
		`(?:=(?:[ \t]*'([^']*)'|[ \t]*"((?s:[^"\\]|\\.)*)"|([ \t]*[^\s'"].*?)??))?(?:[ \t]+#.*)?[ \t]*(?:\n|$)`)
	escapes = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\r`, "\r", `\"`, `"`, `\\`, `\`, `\$`, "$$")
)

// Environment gathers variables as Docker Compose does: a file's replace an earlier file's, and the process's own replace both.
type Environment struct {
	own, fromFiles map[string]string
}

// NewEnvironment takes the variables that no file may replace.
func NewEnvironment(own map[string]string) *Environment {
	return &Environment{own: own, fromFiles: map[string]string{}}
}

// Variables returns all of them.
func (e *Environment) Variables() map[string]string {
	variables := maps.Clone(e.fromFiles)
	maps.Copy(variables, e.own)
	return variables
}

func (e *Environment) lookUp(name string) (string, bool) {
	if value, set := e.own[name]; set {
		return value, true
	}
	value, set := e.fromFiles[name]
	return value, set
}

// AddFile reads the text of a .env file. Its errors quote no value, since many are passwords.
func (e *Environment) AddFile(name, text string) error {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	for at := (model.Source{File: name, Line: 1}); text != ""; {
		read := blankOrComment.FindString(text)
		if read == "" {
			parts := assignmentLine.FindStringSubmatch(text)
			if parts == nil {
				return document.Errorf(at, "expected NAME=VALUE, with any quote closed")
			}
			read = parts[0]
			value, err := template.Substitute(escapes.Replace(parts[3])+strings.TrimSpace(parts[4]), e.lookUp)
			if err != nil {
				return document.Errorf(at,
					"the value of %s has a $ that cannot be filled in; put the value in single quotes to keep it as it is", parts[1])
			}
			if assignment, _, _ := strings.Cut(read, "#"); strings.Contains(assignment, "=") {
				e.fromFiles[parts[1]] = parts[2] + value
			}
		}
		at.Line += strings.Count(read, "\n")
		text = text[len(read):]
	}
	return nil
}
