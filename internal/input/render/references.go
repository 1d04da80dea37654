package render

import (
	"bytes"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// kustomize fetches any address that it meets, and has no switch against that. So all that a kustomization refers to is
// checked before it runs. The check decodes each file with kustomize's own types, so that the two cannot read it differently.

// use is a real folder, and whether its objects configure plugins in place of being deployed.
type use struct {
	folder     string
	forPlugins bool
}

// sourceFile is a file whose references are being checked.
type sourceFile struct {
	path    string
	content []byte
}

// lineOf returns the place of the first line that holds a text.
func (f sourceFile) lineOf(text string) model.Source {
	before, _, found := bytes.Cut(f.content, []byte(text))
	if !found || text == "" {
		return model.Source{File: f.path}
	}
	return model.Source{File: f.path, Line: 1 + bytes.Count(before, []byte("\n"))}
}

// readSource reads a file as kustomize will be given it.
func (k *Kustomization) readSource(path string) (sourceFile, error) {
	file := sourceFile{path: k.shown(path)}
	real, err := realPath(path)
	if err == nil {
		file.content, err = k.readFile(real, &k.left)
	}
	if err != nil {
		return file, errorIn(file.path, "%v", causeOf(err))
	}
	return file, nil
}

// checkFolder checks the kustomization in a folder, and all that it leads to.
func (k *Kustomization) checkFolder(at use) error {
	if k.checked[at] {
		return nil
	}
	k.checked[at] = true
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		path := filepath.Join(at.folder, name)
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		file, err := k.readSource(path)
		if err != nil {
			return err
		}
		if _, err := readDocuments(file.path, file.content); err != nil {
			return err
		}
		var spec types.Kustomization
		if err := spec.Unmarshal(file.content); err != nil {
			return document.Errorf(file.lineOf(quotedField(err)), "%s", shorten(err.Error()))
		}
		spec.FixKustomization()
		if at == (use{folder: k.real}) {
			k.file, k.isComponent = path, spec.Kind == types.ComponentKind
			k.wantsOrigins = slices.Contains(spec.BuildMetadata, types.OriginAnnotations)
		}
		k.setsSchema = k.setsSchema || len(spec.OpenAPI) > 0
		if err := k.checkSpec(at, file, &spec); err != nil {
			return err
		}
	}
	return nil
}

// quotedField returns the key that a decoding error names, with its colon, or "".
func quotedField(err error) string {
	if _, rest, found := strings.Cut(err.Error(), `unknown field "`); found {
		return strings.TrimSuffix(rest, `"`) + ":"
	}
	return ""
}

func (k *Kustomization) checkSpec(at use, file sourceFile, spec *types.Kustomization) error {
	if len(spec.HelmCharts) > 0 {
		return needsFlag(file.lineOf("helmChart"), "a chart in a kustomization would be fetched and run by helm", "--enable-helm")
	}
	if at.forPlugins && !k.allowRemote && !onlyListsResources(*spec) {
		return errorIn(file.path, "it edits the settings of a transformer or a generator, and so could point one at any address; "+
			"if you trust it, add --allow-remote-bases")
	}
	k.rememberSecrets(at.folder, spec)
	if err := k.checkFiles(file, filesIn(spec)); err != nil {
		return err
	}
	for _, entry := range slices.Concat(spec.Resources, spec.Components) {
		if err := k.checkEntry(at, file, entry); err != nil {
			return err
		}
	}
	for _, entry := range slices.Concat(spec.Generators, spec.Transformers, spec.Validators) {
		var err error
		if inline, notInline := resourcesIn([]byte(entry)); notInline == nil {
			err = k.checkPlugins(file, inline)
		}
		// It is checked as a path too, since kustomize takes for one whatever it fails to use inline.
		if err == nil {
			err = k.checkEntry(use{at.folder, true}, file, entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func onlyListsResources(spec types.Kustomization) bool {
	spec.Resources, spec.MetaData = nil, nil
	return spec.CheckEmpty() != nil
}

// filesIn returns the entries that can only be files.
func filesIn(spec *types.Kustomization) []string {
	files := slices.Concat(spec.Crds, spec.Configurations, []string{spec.OpenAPI["path"]})
	for _, patch := range slices.Concat(spec.Patches, spec.PatchesJson6902) { //nolint:staticcheck // kustomize still reads the deprecated fields
		files = append(files, patch.Path)
	}
	for _, patch := range spec.PatchesStrategicMerge { //nolint:staticcheck // as above
		files = append(files, string(patch))
	}
	for _, replacement := range spec.Replacements {
		files = append(files, replacement.Path)
	}
	for _, generator := range spec.ConfigMapGenerator {
		files = append(files, filesOfGenerator(generator.KvPairSources)...)
	}
	for _, generator := range spec.SecretGenerator {
		files = append(files, filesOfGenerator(generator.KvPairSources)...)
	}
	return files
}

func filesOfGenerator(sources types.KvPairSources) []string {
	files := slices.Concat(sources.EnvSources, sources.FileSources, []string{sources.EnvSource})
	for _, source := range sources.FileSources {
		_, path, _ := strings.Cut(source, "=")
		files = append(files, path)
	}
	return files
}

// The forms that kustomize takes for a file to download, and for a repository to clone. They are matched in lower case.
var (
	download   = regexp.MustCompile(`^https?:`)
	repository = regexp.MustCompile(`^(git::|[a-z][a-z0-9+.-]*://|github\.com[/:]|[a-z][a-z0-9-]*@[^/:]*[/:])`)
)

func (k *Kustomization) checkFiles(in sourceFile, entries []string) error {
	for _, entry := range entries {
		if download.MatchString(strings.ToLower(entry)) && !k.allowRemote {
			return refuseRemote(in, entry)
		}
	}
	return nil
}

func refuseRemote(in sourceFile, entry string) error {
	return document.Errorf(in.lineOf(entry), "%s is remote, and berth fetches nothing that a file names; "+
		"copy it into the repository, or if you trust it add --allow-remote-bases", withoutLogin(entry))
}

// withoutLogin leaves out the parts of an address that can hold a token.
func withoutLogin(address string) string {
	address, _, _ = strings.Cut(address, "?")
	if parsed, err := url.Parse(address); err == nil && parsed.User == nil {
		return address
	}
	return address[strings.LastIndex(address, "@")+1:]
}

// checkEntry checks one that may be a file, a folder or a repository.
func (k *Kustomization) checkEntry(at use, in sourceFile, entry string) error {
	if lower := strings.ToLower(entry); download.MatchString(lower) || repository.MatchString(lower) {
		k.isRemote = true
		if !k.allowRemote {
			return refuseRemote(in, entry)
		}
		k.secrets.add("", entry[:len(entry)-len(withoutLogin(entry))])
		return nil
	}
	path := entry
	if !filepath.IsAbs(entry) {
		path = filepath.Join(at.folder, entry)
	}
	real, err := realPath(path)
	if err != nil && at.forPlugins && strings.ContainsAny(entry, "\n{") {
		return nil // it is inline
	}
	if err == nil {
		err = k.mayRead(real)
	}
	if err != nil {
		return document.Errorf(in.lineOf(entry), "%s: %v", entry, causeOf(err))
	}
	if info, err := os.Stat(real); err == nil && info.IsDir() {
		return k.checkFolder(use{real, at.forPlugins})
	}
	file, err := k.readSource(real)
	if err == nil {
		// This gives a mistake its line, and holds the file to berth's limits, where kustomize has none.
		_, err = readDocuments(file.path, file.content)
	}
	if err != nil || !at.forPlugins {
		return err
	}
	plugins, err := resourcesIn(file.content)
	if err != nil {
		return errorIn(file.path, "it is not the settings of a transformer or a generator")
	}
	return k.checkPlugins(file, plugins)
}

func resourcesIn(text []byte) ([]*resource.Resource, error) {
	return provider.NewDepProvider().GetResourceFactory().SliceFromBytes(text)
}

// pluginFiles has every field in which one of kustomize's own plugins names a file.
type pluginFiles struct {
	types.KvPairSources `json:",inline"`
	Path                string   `json:"path"`
	Paths               []string `json:"paths"`
	TargetFilePath      string   `json:"targetFilePath"`
	Replacements        []struct {
		Path string `json:"path"`
	} `json:"replacements"`
}

func (k *Kustomization) checkPlugins(in sourceFile, plugins []*resource.Resource) error {
	for _, plugin := range plugins {
		kind := plugin.GetKind()
		switch {
		case plugin.GetApiVersion() != konfig.BuiltinPluginApiVersion:
			return needsFlag(in.lineOf(kind), "the plugin "+kind+" would run a program", "--enable-alpha-plugins")
		case kind == "HelmChartInflationGenerator":
			return needsFlag(in.lineOf(kind), "a chart in a kustomization would be fetched and run by helm", "--enable-helm")
		}
		var named pluginFiles
		settings, err := plugin.AsYAML()
		if err != nil || yaml.Unmarshal(settings, &named) != nil {
			return document.Errorf(in.lineOf(kind), "these are not the settings of a %s", kind)
		}
		files := slices.Concat(filesOfGenerator(named.KvPairSources), named.Paths, []string{named.Path, named.TargetFilePath})
		for _, replacement := range named.Replacements {
			files = append(files, replacement.Path)
		}
		k.rememberLiterals(named.LiteralSources)
		if err := k.checkFiles(in, files); err != nil {
			return err
		}
	}
	return nil
}

// needsFlag refuses what kubectl too does only with a flag.
func needsFlag(at model.Source, cause, flag string) error {
	return document.Errorf(at, "%s, which berth does not allow; if you trust it, pipe kubectl kustomize %s to -f -", cause, flag)
}

// rememberSecrets keeps what an error about a generator may quote.
func (k *Kustomization) rememberSecrets(folder string, spec *types.Kustomization) {
	for _, generator := range spec.SecretGenerator {
		k.rememberLiterals(generator.LiteralSources)
		for _, name := range generator.EnvSources {
			file, _ := k.readSource(filepath.Join(folder, name)) // kustomize says what is wrong with it
			k.rememberLiterals(strings.Split(string(file.content), "\n"))
		}
	}
}

func (k *Kustomization) rememberLiterals(literals []string) {
	for _, literal := range literals {
		// With no = in it, all of it may be the secret.
		k.secrets.add("secret", strings.TrimSpace(literal[strings.Index(literal, "=")+1:]))
	}
}
