package swarm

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
	"go.yaml.in/yaml/v3"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

type stackFile struct {
	doc *document.Document
	// text is parsed anew for each load, since the loader changes what it is given.
	text  []byte
	stack string
	// The rest is set for a file that was found in a folder. services says whether each has an image, and partner is its base or override.
	services map[string]bool
	partner  *stackFile
}

var stackSections = []string{"services", "networks", "volumes", "secrets", "configs"}

// isStack judges by a document's top-level keys. In a folder, where Helm values can
// have a key called services too, all the keys must fit.
func isStack(keys []string, inFolder bool) bool {
	foreign := slices.ContainsFunc(keys, func(key string) bool {
		return !slices.Contains(stackSections, key) && key != "version" && key != "name" && !strings.HasPrefix(key, "x-")
	})
	if slices.Contains(keys, "services") {
		return !foreign || !inFolder
	}
	return !foreign && slices.Contains(keys, "version") && len(keys) > 1 && !slices.Contains(keys, "name")
}

func (in *Inputs) addStackFile(doc *document.Document) error {
	if !in.Revising && slices.ContainsFunc(in.stackFiles, func(file stackFile) bool {
		return file.path() == doc.Start.File && file.doc.Start.Line < doc.Start.Line
	}) {
		in.notes.Add(note.FileNotRead.New("skipped, since docker stack deploy reads only a file's first document").At(doc.Start))
		return nil
	}
	file := stackFile{doc: doc.Clone(), stack: in.stack}
	file.doc.Index("/services")
	if err := checkSize(file.doc); err != nil {
		return err
	}
	file.text = file.doc.JSON
	if doc.YAML != nil {
		// Decoding the nodes finds repeated keys while they still have their own lines.
		err := doc.YAML.Decode(new(any))
		if wrong, ok := errors.AsType[*yaml.TypeError](err); ok {
			return document.Errorf(model.Source{File: doc.Start.File}, "%s", wrong.Errors[0])
		}
		file.text, err = yaml.Marshal(doc.YAML)
		if err != nil {
			return document.Errorf(doc.Start, "%v", err)
		}
	}
	switch {
	case in.Revising && in.replaceStackFile(file):
	case doc.Folder != "":
		return in.insertFound(file)
	default:
		in.stackFiles = append(in.stackFiles, file)
	}
	return nil
}

// replaceStackFile puts a file in the place of the one of its name, in every stack that has that one.
func (in *Inputs) replaceStackFile(file stackFile) (found bool) {
	for i := range in.stackFiles {
		if old := &in.stackFiles[i]; old.path() == file.path() {
			old.doc, old.text, found = file.doc, file.text, true
		}
	}
	return found
}

// load runs Docker's loader over some of the files.
func (in *Inputs) load(files []stackFile) (config *compose.Config, err error) {
	defer func() {
		// The loader asserts the types of values before it has validated them.
		if recover() != nil {
			config = nil
			err = errors.New("a section has the wrong form, and Docker's stack loader cannot read it")
		}
	}()
	details := compose.ConfigDetails{Environment: in.environment}
	details.WorkingDir, err = filepath.Abs(filepath.Dir(in.stackFiles[0].doc.Start.File))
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

// loadStack merges the stack's files. An error is placed in the first file that has it.
func (b *builder) loadStack() (*compose.Config, error) {
	config, err := b.load(b.stackFiles)
	if err == nil {
		b.warnOfUnsetVariables()
		return config, nil
	}
	for i, file := range b.stackFiles {
		if _, err := b.load(b.stackFiles[:i+1]); err != nil {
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
	variableUse      = regexp.MustCompile(`\$\$|\$\{?([A-Za-z_]\w*)(:?-)?`)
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
			if pointer := servicePointer(service); slices.Contains(f.doc.Members(pointer), name) {
				at = f.doc.At(pointer + "/" + name)
			}
		}
		return document.Errorf(at, "docker stack deploy does not support %s: %s", name, forbidden.Properties[name])
	}
	if unset := requiredVariable.FindStringSubmatch(message); unset != nil {
		message = fieldInMessage.FindString(message) + " needs the variable " + unset[1] + ", which is not set; like docker stack deploy, berth reads no .env file unless --env-file names it"
	}
	// The text that could not be interpolated is left out: it is often a password.
	message = interpolatedText.ReplaceAllString(message, "$1; ")
	pointer := ""
	if path := fieldInMessage.FindString(message); path != "" {
		pointer = "/" + strings.ReplaceAll(path, ".", "/")
	}
	if unknown := unknownProperty.FindStringSubmatch(message); unknown != nil {
		pointer = pointer + "/" + unknown[1]
		message = message + spelling.Hint(unknown[1], placementKeys)
	} else if strings.Contains(message, "version") && pointer == "" {
		pointer = "/version"
	}
	return document.Errorf(f.doc.At(pointer), "%s", message)
}

func servicePointer(name string) string {
	return string(jsontext.Pointer("/services").AppendToken(name))
}

// fileOfItem returns the file that holds one of a service's constraints or preferences, and the
// item's field there. Docker joins the files' lists end to end. For any other field it returns nil.
func (in *Inputs) fileOfItem(service, field string) (*document.Document, string) {
	list, number := path.Split(field)
	index, err := strconv.Atoi(number)
	if err != nil || list != constraintsField && list != preferencesField {
		return nil, field
	}
	for _, file := range in.stackFiles {
		var items []jsontext.Value
		_ = json.Unmarshal(file.doc.Value(service+path.Clean(list)), &items) // it may be absent
		if index < len(items) {
			return file.doc, list + strconv.Itoa(index)
		}
		index -= len(items)
	}
	return nil, field
}

// locate returns the place of a service's field in the last file that sets it.
func (b *builder) locate(name, field string) model.Source {
	if doc, item := b.fileOfItem(servicePointer(name), field); doc != nil {
		return doc.At(servicePointer(name) + item)
	}
	for pointer := jsontext.Pointer(servicePointer(name) + field); pointer != ""; pointer = pointer.Parent() {
		for _, file := range slices.Backward(b.stackFiles) {
			if file.doc.Has(string(pointer)) {
				return file.doc.At(servicePointer(name) + field)
			}
		}
	}
	return b.stackFiles[0].doc.Start
}

// warnOfUnsetVariables names those under deploy, where an empty value moves tasks.
func (b *builder) warnOfUnsetVariables() {
	for _, file := range b.stackFiles {
		for _, name := range file.doc.Members("/services") {
			deploy := servicePointer(name) + "/deploy"
			for _, variable := range b.unsetVariables(file.doc, deploy) {
				b.notes.AddOnce(variable, note.UnsetVariable.New("%s is not set, so it is empty; like docker stack deploy, berth reads no .env file unless --env-file names it",
					variable).At(file.doc.At(deploy)))
			}
		}
	}
}

func (in *Inputs) unsetVariables(doc *document.Document, deploy string) (names []string) {
	for _, key := range doc.Members(deploy) {
		for _, use := range variableUse.FindAllStringSubmatch(string(doc.Value(deploy+"/"+key)), -1) {
			variable, hasDefault := use[1], use[2] != ""
			if _, set := in.environment[variable]; !set && !hasDefault && variable != "" && key != "labels" {
				names = append(names, variable)
			}
		}
	}
	return names
}
