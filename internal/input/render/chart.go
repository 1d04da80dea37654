package render

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Chart is a Helm chart, read into memory. Helm follows any link, and lets a template read any file in the
// chart's folder, so it is given a copy of only the files that it may have.
type Chart struct {
	folder
	options *Options
	// files holds each file by its path in the chart, with slashes. packed holds the files in its archives, as if they were unpacked.
	files, packed map[string][]byte
	// archives says which archive each folder of packed is from.
	archives map[string]string
	read     []string
	left     int64
	ignored  []string
}

const chartFile = "Chart.yaml"

// openChart reads a chart that was found beneath a path.
func openChart(f folder, found string, o *Options) (*Chart, error) {
	if f.boundary == "" {
		f.boundary = f.real
		if around, err := realPath(found); err == nil && isWithin(around, f.real) {
			f.boundary = around
		}
	}
	c := &Chart{
		folder: f, options: o, left: maxSourceBytes,
		files: map[string][]byte{}, packed: map[string][]byte{}, archives: map[string]string{},
	}
	c.readIgnoreFile()
	if err := c.readFolder(f.real, "", nil); err != nil {
		return nil, err
	}
	_, err := readDocuments(c.pathOf(chartFile), c.files[chartFile])
	return c, err
}

func (c *Chart) pathOf(name string) string { return filepath.Join(c.path, filepath.FromSlash(name)) }

// readIgnoreFile takes the plain names in .helmignore, so that what is big or out of bounds can be left out. Helm applies the rest.
func (c *Chart) readIgnoreFile() {
	real, _ := realPath(filepath.Join(c.real, ".helmignore"))
	content, _ := c.readFile(real, &c.left) // any error comes again when the folder is read
	for line := range strings.Lines(string(content)) {
		c.ignored = append(c.ignored, strings.TrimSpace(line))
	}
	if slices.ContainsFunc(c.ignored, func(rule string) bool { return strings.HasPrefix(rule, "!") }) {
		c.ignored = nil
	}
}

func (c *Chart) ignores(name string, isFolder bool) bool {
	return name == ".git" || slices.Contains(c.ignored, name) || isFolder && slices.Contains(c.ignored, name+"/")
}

// readFolder reads a real folder as the one with this name in the chart. around holds the folders that lead to it.
func (c *Chart) readFolder(real, name string, around []string) error {
	const mostEntries = 100_000
	entries, err := os.ReadDir(real)
	switch {
	case err != nil:
		return errorIn(c.pathOf(name), "%v", causeOf(err))
	case slices.Contains(around, real):
		return errorIn(c.pathOf(name), "it is a link to a folder that holds it")
	case len(c.read) > mostEntries:
		return errorIn(c.path, "it has over %d files, which is berth's limit", mostEntries)
	}
	c.read = append(c.read, real)
	for _, entry := range entries {
		if c.ignores(entry.Name(), entry.IsDir()) {
			continue
		}
		if err := c.readEntry(filepath.Join(real, entry.Name()), path.Join(name, entry.Name()), append(around, real)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Chart) readEntry(link, name string, around []string) error {
	real, err := filepath.EvalSymlinks(link)
	if err == nil {
		err = c.mayRead(real)
	}
	if info, absent := os.Stat(real); err == nil && absent == nil && info.IsDir() {
		return c.readFolder(real, name, around)
	}
	if err == nil {
		c.read = append(c.read, real)
		c.files[name], err = c.readFile(real, &c.left)
	}
	if err == nil {
		err = c.unpack(name, c.files[name], name)
	}
	if err != nil {
		return errorIn(c.pathOf(name), "%v", causeOf(err))
	}
	return nil
}

// unpack looks into a file if it is a chart's packed dependency. outermost is the archive on disk that holds it.
func (c *Chart) unpack(name string, content []byte, outermost string) error {
	if path.Ext(name) != ".tgz" || !strings.Contains("/"+name, "/charts/") {
		return nil
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(content))
	if err != nil {
		return errNotArchive
	}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return errNotArchive
		}
		const headerBytes = 512
		c.left -= header.Size + headerBytes
		if c.left < 0 {
			return errTooBig
		}
		content, err := io.ReadAll(archive)
		if err != nil {
			return errNotArchive
		}
		inArchive := path.Clean("/" + strings.ReplaceAll(header.Name, `\`, "/"))
		top, _, _ := strings.Cut(inArchive[1:], "/")
		inner := path.Dir(name) + inArchive
		c.archives[path.Dir(name)+"/"+top+"/"] = outermost
		if earlier, repeated := c.packed[inner]; repeated {
			// Helm may use either, so both must be looked at.
			c.packed[strconv.Itoa(len(c.packed))+"/"+inner] = earlier
		}
		c.packed[inner] = content
		if err := c.unpack(inner, content, outermost); err != nil {
			return err
		}
	}
}

var errNotArchive = errors.New("it is not a packed chart; run helm dependency build again")

// content returns a file of the chart or of one of its archives.
func (c *Chart) content(name string) []byte {
	if content, found := c.files[name]; found {
		return content
	}
	return c.packed[name]
}

// anyFile reports whether a test holds for some file, packed or not.
func (c *Chart) anyFile(test func(name string, content []byte) bool) bool {
	for _, files := range []map[string][]byte{c.files, c.packed} {
		for name, content := range files {
			if test(name, content) {
				return true
			}
		}
	}
	return false
}

// about returns the Chart.yaml in a folder of the chart, which is "" or ends in a slash.
func (c *Chart) about(folder string) value {
	docs, _ := readDocuments("", c.content(folder+chartFile))
	if docs == nil {
		return value{}
	}
	return decode(docs[0].JSON)
}

func (c *Chart) name() string { return c.about("").child("name").text }

func (c *Chart) isLibrary() bool { return c.about("").child("type").text == "library" }

// localDependencies returns the real folders of the charts that this one is built from.
func (c *Chart) localDependencies() (folders []string) {
	for _, dependency := range c.about("").child("dependencies").children {
		if way, isLocal := strings.CutPrefix(dependency.child("repository").text, "file://"); isLocal {
			if real, err := realPath(filepath.Join(c.real, way)); err == nil && real != c.real {
				folders = append(folders, real)
			}
		}
	}
	return folders
}

// template is one of the files of a chart, or of a chart within it.
type template struct {
	// name is its path in the chart, and chartFolder that of the innermost chart.
	name, chartFolder string
	// valuesPrefix leads to that chart's values, as in ".redis".
	valuesPrefix string
	// shown is the file to point at. It is an archive, which has no lines, if packed is set.
	shown  string
	packed bool
}

// templateNamed takes Helm's name for a file, as in shop/charts/redis/templates/master.yaml.
func (c *Chart) templateNamed(source string) template {
	var t template
	_, rest, _ := strings.Cut(source, "/")
	for strings.HasPrefix(rest, "charts/") {
		var alias string
		alias, rest, _ = strings.Cut(rest[len("charts/"):], "/")
		t.chartFolder, t.valuesPrefix = c.dependencyFolder(t.chartFolder, alias), t.valuesPrefix+keyStep(alias)
	}
	t.name = t.chartFolder + rest
	t.shown = c.pathOf(t.name)
	if _, onDisk := c.files[t.name]; !onDisk {
		t.shown, t.packed = c.pathOf(cmp.Or(c.archives[t.chartFolder], chartFile)), true
	}
	return t
}

// dependencyFolder finds a chart within another by the name that it has there, which need not be its own or its folder's.
func (c *Chart) dependencyFolder(parent, alias string) string {
	name := alias
	for _, dependency := range c.about(parent).child("dependencies").children {
		if dependency.child("alias").text == alias {
			name = dependency.child("name").text
		}
	}
	for _, files := range []map[string][]byte{c.files, c.packed} {
		for _, file := range slices.Sorted(maps.Keys(files)) {
			folder, isChart := strings.CutSuffix(file, "/"+chartFile)
			if isChart && path.Dir(folder) == parent+"charts" && c.about(folder+"/").child("name").text == name {
				return folder + "/"
			}
		}
	}
	return parent + "charts/" + name + "/"
}

// schemaRefersElsewhere reports whether checking the values would have Helm fetch an address, or read another file.
func (c *Chart) schemaRefersElsewhere() bool {
	return c.anyFile(func(name string, content []byte) bool {
		if path.Base(name) != "values.schema.json" {
			return false
		}
		content = toUTF8(content)
		return !jsontext.Value(content).IsValid(jsontext.AllowDuplicateNames(true)) || refersElsewhere(decode(content))
	})
}

// schemaDrafts are those that Helm has built in.
var schemaDrafts = []string{
	"schema", "draft-04/schema", "draft-06/schema", "draft-07/schema", "draft/2019-09/schema", "draft/2020-12/schema",
}

func refersElsewhere(schema value) bool {
	for i, child := range schema.children {
		switch key := schema.keys[i]; {
		case child.isNested():
			if refersElsewhere(child) {
				return true
			}
		case key == "$ref" || key == "$dynamicRef" || key == "$recursiveRef":
			if !strings.HasPrefix(child.text, "#") {
				return true
			}
		case key == "$schema":
			address := strings.Replace(strings.TrimSuffix(child.text, "#"), "https:", "http:", 1)
			draft, isStandard := strings.CutPrefix(address, "http://json-schema.org/")
			if !isStandard || !slices.Contains(schemaDrafts, draft) {
				return true
			}
		}
	}
	return false
}
