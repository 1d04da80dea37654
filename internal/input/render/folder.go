package render

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxSourceBytes bounds the files of one chart or kustomization. It is Helm's own limit on an archive.
const maxSourceBytes = 100 << 20

// folder is that of a chart or a kustomization.
type folder struct {
	// path is as the user knows it. real is absolute, and leads through no link.
	path, real string
	// boundary is the real folder outside which nothing is read, or "" if there is none.
	boundary string
}

func newFolder(path string) (folder, error) {
	real, err := realPath(path)
	if err != nil {
		return folder{}, errorIn(path, "%v", causeOf(err))
	}
	return folder{path: filepath.Clean(path), real: real, boundary: repositoryOf(real)}, nil
}

func realPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// repositoryOf returns the top of the git checkout that holds a folder, or "".
func repositoryOf(real string) string {
	for ; ; real = filepath.Dir(real) {
		if _, err := os.Lstat(filepath.Join(real, ".git")); err == nil {
			return real
		}
		if filepath.Dir(real) == real {
			return ""
		}
	}
}

func isWithin(folder, path string) bool {
	way, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(way)
}

// shown returns a real path as the user would write it.
func (f folder) shown(real string) string {
	way, err := filepath.Rel(f.real, real)
	if err != nil {
		return real
	}
	return filepath.Join(f.path, way)
}

// mayRead says why a real path is out of bounds, if it is. git's own folder can hold the token that made the checkout.
func (f folder) mayRead(real string) error {
	way, _ := filepath.Rel(f.real, real)
	isGit := func(name string) bool { return strings.EqualFold(name, ".git") }
	switch {
	case f.boundary != "" && !isWithin(f.boundary, real):
		return fmt.Errorf("it leads outside %s, and berth renders nothing from there; copy it in", f.boundary)
	case slices.ContainsFunc(strings.Split(way, string(filepath.Separator)), isGit):
		return errors.New("it leads into .git, and berth renders nothing from there")
	}
	return nil
}

// readFile reads a real path, and takes its size from what is left of a limit.
func (f folder) readFile(real string, left *int64) ([]byte, error) {
	if err := f.mayRead(real); err != nil {
		return nil, err
	}
	info, err := os.Stat(real)
	switch {
	case err != nil:
		return nil, causeOf(err)
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > *left:
		return nil, errTooBig
	}
	*left -= info.Size()
	content, err := os.ReadFile(real)
	return content, causeOf(err)
}

var errTooBig = fmt.Errorf("with it there is over %d MiB to render, which is berth's limit", maxSourceBytes>>20)

// causeOf leaves out the path, which the caller gives as the user knows it.
func causeOf(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}
