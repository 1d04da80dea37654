package stackfile

import (
	"errors"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/cli/cli/compose/loader"
	"github.com/docker/cli/cli/compose/schema"
	compose "github.com/docker/cli/cli/compose/types"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// Stack is the files of one stack, the base first.
type Stack struct {
	// Name may be empty.
	Name        string
	environment map[string]string
	files       []stackFile
}

// Documents returns the stack's files as they were written.
func (s *Stack) Documents() (docs []*document.Document) {
	for _, file := range s.files {
		docs = append(docs, file.doc)
	}
	return docs
}

// FilesWith returns the files that have a value at a pointer.
func (s *Stack) FilesWith(pointer string) []*document.Document {
	return slices.DeleteFunc(s.Documents(), func(doc *document.Document) bool { return !doc.Has(pointer) })
}

// Scoped returns the swarm's name for one of the stack's objects.
func (s *Stack) Scoped(name string) string {
	if s.Name == "" {
		return name
	}
	return s.Name + "_" + name
}

// PointerOf leads to a service in the stack's files, given its name in the swarm.
func (s *Stack) PointerOf(service string) string {
	return ServicePointer(strings.TrimPrefix(service, s.Scoped("")))
}

// load runs Docker's loader over some of the files.
func (s *Stack) load(files []stackFile) (config *compose.Config, err error) {
	defer func() {
		// The loader asserts the types of values before it has validated them.
		if recover() != nil {
			config = nil
			err = errors.New("a section has the wrong form, and Docker's stack loader cannot read it")
		}
	}()
	details := compose.ConfigDetails{Environment: s.environment}
	details.WorkingDir, err = filepath.Abs(filepath.Dir(s.files[0].doc.Start.File))
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		parsed, err := loader.ParseYAML(file.text)
		if err != nil {
			return nil, err
		}
		details.ConfigFiles = append(details.ConfigFiles, compose.ConfigFile{Filename: file.doc.Start.File, Config: parsed})
	}
	details.Version = schema.Version(details.ConfigFiles[0].Config)
	return loader.Load(details)
}

// loadAll merges the stack's files. An error is placed in the first file that has it.
func (s *Stack) loadAll() (*compose.Config, error) {
	config, err := s.load(s.files)
	if err == nil {
		return config, nil
	}
	for i, file := range s.files {
		if _, err := s.load(s.files[:i+1]); err != nil {
			return nil, file.explain(err)
		}
	}
	return nil, err
}

var (
	fieldInMessage   = regexp.MustCompile(`\b(services|networks|volumes|secrets|configs)(\.[\w-]+)+`)
	unknownProperty  = regexp.MustCompile(`(?i)additional propert(?:y|ies) '?([\w.-]+)`)
	interpolatedText = regexp.MustCompile(`(?s)(invalid interpolation format for [^:]+): .*; `)
	requiredVariable = regexp.MustCompile(`required variable (\w+) is missing a value`)
	placementKeys    = strings.Fields(`deploy mode replicas placement constraints preferences spread max_replicas_per_node
		resources reservations limits cpus memory generic_resources update_config parallelism order ports published`)
)

// explain adds the line that the loader's errors lack.
func (f stackFile) explain(err error) error {
	message := err.Error()
	if forbidden, ok := errors.AsType[*loader.ForbiddenPropertiesError](err); ok {
		name := slices.Min(slices.Collect(maps.Keys(forbidden.Properties)))
		at := f.doc.Start
		for _, service := range slices.Backward(f.doc.Members("/services")) {
			if pointer := ServicePointer(service); slices.Contains(f.doc.Members(pointer), name) {
				at = f.doc.At(pointer + "/" + name)
			}
		}
		return document.Errorf(at, "docker stack deploy does not support %s: %s", name, forbidden.Properties[name])
	}
	if unset := requiredVariable.FindStringSubmatch(message); unset != nil {
		message = fieldInMessage.FindString(message) + " needs the variable " + unset[1] + ", which is not set; " + readsNoEnvFile
	}
	// The text that could not be interpolated is left out: it is often a password.
	message = interpolatedText.ReplaceAllString(message, "$1; ")
	pointer := ""
	if path := fieldInMessage.FindString(message); path != "" {
		pointer = "/" + strings.ReplaceAll(path, ".", "/")
	}
	if unknown := unknownProperty.FindStringSubmatch(message); unknown != nil {
		pointer = pointer + "/" + unknown[1]
		message += spelling.Hint(unknown[1], placementKeys)
	} else if strings.Contains(message, "version") && pointer == "" {
		pointer = "/version"
	}
	return document.Errorf(f.doc.At(pointer), "%s", message)
}

// ServicePointer leads to a service in a stack file, given its key there.
func ServicePointer(name string) string {
	return string(jsontext.Pointer("/services").AppendToken(name))
}

// FileOfItem returns the file that holds one of a service's constraints or preferences, and the
// item's field there. Docker joins the files' lists end to end. For any other field it returns nil.
func (s *Stack) FileOfItem(service, field string) (*document.Document, string) {
	list, number := path.Split(field)
	index, err := strconv.Atoi(number)
	if err != nil || list != ConstraintsField && list != PreferencesField {
		return nil, field
	}
	for _, file := range s.files {
		var items []jsontext.Value
		_ = json.Unmarshal(file.doc.Value(service+path.Clean(list)), &items) // it may be absent
		if index < len(items) {
			return file.doc, list + strconv.Itoa(index)
		}
		index -= len(items)
	}
	return nil, field
}

// Locate returns the place of a service's field in the last file that sets it.
func (s *Stack) Locate(name, field string) model.Source {
	if doc, item := s.FileOfItem(ServicePointer(name), field); doc != nil {
		return doc.At(ServicePointer(name) + item)
	}
	for pointer := jsontext.Pointer(ServicePointer(name) + field); pointer != ""; pointer = pointer.Parent() {
		for _, file := range slices.Backward(s.files) {
			if file.doc.Has(string(pointer)) {
				return file.doc.At(ServicePointer(name) + field)
			}
		}
	}
	return s.files[0].doc.Start
}
