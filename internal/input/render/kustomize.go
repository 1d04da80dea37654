package render

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/internal/input/document"
)

// Kustomization is a folder whose references have been checked.
type Kustomization struct {
	folder
	allowRemote bool
	// file is the real path of its kustomization file.
	file string
	// checked holds it and each folder that it leads to.
	checked map[use]bool
	left    int64
	secrets secrets

	isComponent, wantsOrigins bool
	// isRemote is set if it has a remote base, and setsSchema if it brings an OpenAPI schema.
	isRemote, setsSchema bool
}

func openKustomization(f folder, allowRemote bool) (*Kustomization, error) {
	k := &Kustomization{folder: f, allowRemote: allowRemote, checked: map[use]bool{}, left: maxSourceBytes}
	return k, k.checkFolder(use{folder: f.real})
}

// Render gives what kubectl kustomize would.
func (k *Kustomization) Render(ctx context.Context) (Output, error) {
	files := &guardedFiles{FileSystem: filesys.MakeFsOnDisk(), ctx: ctx, of: k, left: maxSourceBytes, outlines: map[string][]*field{}}
	resources, err := k.run(files)
	switch {
	case ctx.Err() != nil:
		return Output{}, ctx.Err()
	case files.refusal != nil:
		return Output{}, files.refusal
	case err != nil:
		return Output{}, k.failure(err)
	}
	out := Output{Folder: k.path, Read: files.read}
	origins := make([]string, resources.Size())
	for i, r := range resources.Resources() {
		origins[i] = k.takeOrigin(r)
	}
	patches := slices.DeleteFunc(slices.Clone(files.read), func(file string) bool {
		return slices.Contains(origins, file) && file != k.file
	})
	for i, r := range resources.Resources() {
		text, err := r.AsYAML()
		if err != nil {
			return Output{}, k.failure(err)
		}
		docs, err := readDocuments(k.shown(origins[i]), text)
		if err != nil {
			return Output{}, err
		}
		for _, doc := range docs {
			k.originOf(doc, origins[i], patches, files.outlines).attach(doc, k.path, "")
		}
		out.Documents = append(out.Documents, docs...)
	}
	return out, nil
}

// kustomizing is held while kustomize runs, since it keeps its schema in a global variable.
var kustomizing sync.Mutex

func (k *Kustomization) run(files filesys.FileSystem) (resources resmap.ResMap, err error) {
	kustomizing.Lock()
	defer kustomizing.Unlock()
	defer func() {
		if k.setsSchema || k.isRemote {
			openapi.ResetOpenAPI()
		}
		// It panics at some malformed patches and schemas.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	// The defaults run no plugin but kustomize's own, and keep each kustomization to the files beneath it.
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	return krusty.MakeKustomizer(options).Run(files, k.real)
}

var (
	// quotedInput is a whole patch, generator or object in an error. Any of them may hold a secret.
	quotedInput = regexp.MustCompile("(?s) with config: `.*`|\\[patch: \".*\"\\]|: \\[[0-9 ]+\\]|map\\[.*\\]|\\{\".*\\}|`[^`]*`")
	// firstAsFile is how reading a folder as a file failed, which kustomize tries first.
	firstAsFile = regexp.MustCompile(`accumulating resources: accumulation err='[^\n]*?must resolve to a file': `)
)

func (k *Kustomization) failure(err error) error {
	message := firstAsFile.ReplaceAllString(err.Error(), "")
	message = k.secrets.hide(quotedInput.ReplaceAllString(message, " "+hidden))
	message = strings.ReplaceAll(message, k.real, k.path)
	return errorIn(k.shown(k.file), "kustomize cannot render it: %s", shorten(message))
}

// takeOrigin returns the real path of the file that a resource came from, and removes kustomize's record of it.
func (k *Kustomization) takeOrigin(r *resource.Resource) string {
	origin, _ := r.GetOrigin() // one that cannot be read is as good as none
	if !k.wantsOrigins {
		_ = r.SetOrigin(nil) // removing an annotation cannot fail
	}
	if origin == nil || origin.Repo != "" {
		return k.file
	}
	real, err := realPath(filepath.Join(k.real, origin.Path+origin.ConfiguredIn))
	if err != nil {
		return k.file
	}
	return real
}

func (k *Kustomization) originOf(doc *document.Document, file string, patches []string, outlines map[string][]*field) *origin {
	o := &origin{rendered: decode(doc.JSON), file: k.shown(file)}
	o.advise = func(wanted change) string { return k.advise(o, wanted) }
	written := writtenAs(objectsIn(outlines[file], doc.Kind), o.rendered)
	if written == nil || file == k.file {
		return o
	}
	o.objects = []*field{written}
	name, _ := written.literalAt("metadata", "name")
	for _, patch := range patches {
		for _, candidate := range objectsIn(outlines[patch], doc.Kind) {
			if other, _ := candidate.literalAt("metadata", "name"); other == name || other == textAt(doc, "/metadata/name") {
				o.objects = append(o.objects, candidate)
			}
		}
	}
	return o
}

// writtenAs picks among a file's objects the one with the longest name that a rendered name holds, since that may have gained a prefix.
func writtenAs(objects []*field, rendered value) *field {
	var best []*field
	longest := 0
	for _, f := range objects {
		name, _ := f.literalAt("metadata", "name")
		switch {
		case !strings.Contains(rendered.child("metadata").child("name").text, name) || len(name) < longest:
		case len(name) > longest:
			best, longest = []*field{f}, len(name)
		default:
			best = append(best, f)
		}
	}
	return mostLike(best, rendered)
}

// advise names the line if the kustomization's own folder sets the field. A base may serve other overlays too.
func (k *Kustomization) advise(o *origin, wanted change) string {
	what := wanted.wording(o.fieldName(wanted.path))
	_, used := o.follow(wanted.path)
	if f := o.fieldAt(wanted.path); used == len(wanted.path) && f.holds(o.rendered.at(wanted.path)) && isWithin(k.path, f.at.File) {
		return "in " + f.at.String() + ", " + what
	}
	return "with a patch in " + k.shown(k.file) + ", " + what
}

// guardedFiles is the disk as kustomize sees it.
type guardedFiles struct {
	filesys.FileSystem
	ctx  context.Context
	of   *Kustomization
	left int64
	// read holds the real path of each file that was read, in order, and outlines its outline.
	read     []string
	outlines map[string][]*field
	// refusal outranks what kustomize makes of the failed read.
	refusal error
}

// ReadFile is given real paths.
func (g *guardedFiles) ReadFile(path string) ([]byte, error) {
	if err := errors.Join(g.ctx.Err(), g.refusal); err != nil {
		return nil, err
	}
	k := g.of
	within := k.folder
	if k.isRemote {
		// Its clones are in temporary folders.
		within.boundary = ""
	}
	// Bases that each use the next twice are read a great many times, however small they are.
	const leastCharge = 4 << 10
	g.left -= leastCharge
	content, err := within.readFile(path, &g.left)
	if err != nil {
		g.refusal = errorIn(k.shown(path), "%v", err)
		return nil, err
	}
	if _, seen := g.outlines[path]; !seen {
		g.read = append(g.read, path)
		g.outlines[path] = outline(k.shown(path), content, true)
	}
	if filepath.Dir(path) == k.real && slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path)) {
		return withOrigins(content)
	}
	return content, nil
}

// withOrigins has a kustomization record the file that each object came from.
func withOrigins(content []byte) ([]byte, error) {
	var spec types.Kustomization
	if err := spec.Unmarshal(content); err != nil || spec.CheckEmpty() != nil {
		return content, err
	}
	spec.BuildMetadata = append(spec.BuildMetadata, types.OriginAnnotations)
	return yaml.Marshal(&spec)
}
