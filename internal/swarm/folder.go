package swarm

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/source"
)

const howToNameStackFiles = "give the files with -f one by one, the base first, and follow each stack's with --stack NAME"

// insertFound adds a stack file that was found in a folder, whose order of names means nothing to Docker.
// A base goes before its one override. Where berth would have to guess, the folder is refused.
func (in *Inputs) insertFound(file stackFile) error {
	file.services = map[string]bool{}
	for _, name := range file.doc.Members("/services") {
		file.services[name] = file.doc.Has(servicePointer(name) + "/image")
	}
	refuse := func(other stackFile, problem string) error {
		return source.Errorf(model.Source{File: file.doc.Folder}, "%s and %s %s; %s", other.path(), file.path(), problem, howToNameStackFiles)
	}
	position := len(in.stackFiles)
	for i, other := range in.stackFiles {
		if other.stack != file.stack || other.doc.Folder != file.doc.Folder || other.path() == file.path() {
			continue
		}
		shared := file.serviceSharedWith(other)
		switch isBase, isOverride := file.isBaseOf(other), other.isBaseOf(file); {
		case isBase == isOverride && shared != "":
			return refuse(other, "both have a service "+shared+", and may be two stacks, or two overrides of one")
		case isBase == isOverride && file.stack != "" && filepath.Dir(file.path()) != filepath.Dir(other.path()):
			return refuse(other, "are in different folders, and may not both be of the stack "+file.stack)
		case isBase == isOverride:
		case file.partner != nil:
			return refuse(*file.partner, "go together, and so does "+other.path()+", in an order that berth cannot tell")
		case other.partner != nil:
			return refuse(other, "go together, and so does "+other.partner.path()+", in an order that berth cannot tell")
		default:
			file.partner, in.stackFiles[i].partner = &other, &file
			if isBase {
				position = i
			}
		}
	}
	in.stackFiles = slices.Insert(in.stackFiles, position, file)
	return nil
}

func (f stackFile) path() string { return f.doc.Start.File }

// serviceSharedWith returns the first of the services that two files both have, or "".
func (f stackFile) serviceSharedWith(other stackFile) (first string) {
	for name := range f.services {
		if _, shared := other.services[name]; shared && (first == "" || name < first) {
			first = name
		}
	}
	return first
}

// isBaseOf reports whether another file needs an image from this one or, if neither needs
// the other, is named after it, as docker-compose.prod.yml is after docker-compose.yml.
func (f stackFile) isBaseOf(other stackFile) bool {
	if f.givesImageTo(other) || other.givesImageTo(f) {
		return f.givesImageTo(other)
	}
	rest, extends := strings.CutPrefix(other.path(), strings.TrimSuffix(f.path(), filepath.Ext(f.path())))
	rest = strings.TrimSuffix(rest, filepath.Ext(other.path()))
	return extends && rest != "" && filepath.Dir(f.path()) == filepath.Dir(other.path()) &&
		(rest[0] == '.' || strings.ContainsRune("-_", rune(rest[0])) && f.serviceSharedWith(other) != "")
}

func (f stackFile) givesImageTo(other stackFile) bool {
	for name, hasImage := range other.services {
		if !hasImage && f.services[name] {
			return true
		}
	}
	return false
}
