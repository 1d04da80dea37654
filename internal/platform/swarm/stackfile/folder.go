package stackfile

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

const howToNameStackFiles = "give the files with -f one by one, the base first, and follow each stack's with --stack NAME"

// insertFound adds a stack file that was found in a folder, whose order of names means nothing to Docker.
// A base goes before its one override. Where berth would have to guess, the folder is refused.
func (s *Set) insertFound(file stackFile) error {
	file.services = map[string]bool{}
	for _, name := range file.doc.Members("/services") {
		file.services[name] = file.doc.Has(ServicePointer(name) + "/image")
	}
	refuse := func(other stackFile, problem string) error {
		return document.Errorf(model.Source{File: file.doc.Folder}, "%s and %s %s; %s",
			other.path(), file.path(), problem, howToNameStackFiles)
	}
	position := len(s.files)
	for i, other := range s.files {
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
			file.partner, s.files[i].partner = &other, &file
			if isBase {
				position = i
			}
		}
	}
	s.files = slices.Insert(s.files, position, file)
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

// isBaseOf reports whether another file is named after this one or, if the names do not tell, needs an image from it.
// The names come first because a base may build what its override has an image for.
func (f stackFile) isBaseOf(other stackFile) bool {
	if f.givesNameTo(other) || other.givesNameTo(f) {
		return f.givesNameTo(other)
	}
	return f.givesImageTo(other)
}

// givesNameTo holds of docker-compose.yml and docker-compose.prod.yml, but docker-compose.base.yml is no override.
func (f stackFile) givesNameTo(other stackFile) bool {
	rest, extends := strings.CutPrefix(other.path(), strings.TrimSuffix(f.path(), filepath.Ext(f.path())))
	rest = strings.TrimSuffix(rest, filepath.Ext(other.path()))
	if !extends || rest == "" || rest[1:] == "base" || rest[1:] == "common" || filepath.Dir(f.path()) != filepath.Dir(other.path()) {
		return false
	}
	return rest[0] == '.' || strings.ContainsRune("-_", rune(rest[0])) && f.serviceSharedWith(other) != ""
}

func (f stackFile) givesImageTo(other stackFile) bool {
	for name, hasImage := range other.services {
		if !hasImage && f.services[name] {
			return true
		}
	}
	return false
}
