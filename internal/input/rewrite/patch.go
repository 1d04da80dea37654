package rewrite

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
)

// Patch returns the change as a patch for git apply or patch -p1.
func (f *File) Patch() (string, error) {
	before, after := string(f.before), string(f.after)
	if bytes.IndexByte(f.before, 0) >= 0 {
		// No patch applies to UTF-16, so this one is for reading. Changed has met any error already.
		before = f.Original()
		after, _ = f.Text()
	}
	name := patchName(f.Name)
	return difflib.GetUnifiedDiffString(difflib.UnifiedDiff{
		A: patchLines(before), B: patchLines(after), FromFile: "a/" + name, ToFile: "b/" + name, Context: 3,
	})
}

func patchName(name string) string {
	if here, err := os.Getwd(); err == nil && filepath.IsAbs(name) {
		if relative, err := filepath.Rel(here, name); err == nil && filepath.IsLocal(relative) {
			name = relative
		}
	}
	name = strings.TrimPrefix(filepath.ToSlash(filepath.Clean(name)), "/")
	if strings.Contains(name, " ") {
		name += "\t" // which tells patch where the name ends
	}
	return name
}

func patchLines(text string) []string {
	lines := slices.Collect(strings.Lines(text))
	if !strings.HasSuffix(text, "\n") {
		lines[len(lines)-1] += "\n\\ No newline at end of file\n"
	}
	return lines
}
