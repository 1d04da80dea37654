package berth

import (
	"bytes"
	"io"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/load"
)

// Source supplies documents: manifests, stack files, dumps or snapshots, as YAML or JSON. The zero value supplies none.
type Source load.Source

// Files reads files, and the YAML and JSON files beneath folders.
func Files(paths ...string) Source { return Source(load.Files(paths...)) }

// Reader reads a stream, once. Answers and errors call it name.
func Reader(name string, stream io.Reader) Source {
	return Source(load.Stream(name, func() (io.Reader, error) { return stream, nil }))
}

// Objects supplies Kubernetes objects, as they are when it is called. One of a built-in kind needs no apiVersion and kind.
func Objects(objects ...runtime.Object) Source {
	text, err := object.EncodeAll(objects)
	return Source(load.Stream("<objects>", func() (io.Reader, error) { return bytes.NewReader(text), err }))
}

// Path reads a path as a command line gives it: "-" is stdin, and any other is as for [Files].
func Path(path string, stdin io.Reader) Source { return Source(load.Path(path, stdin)) }

// InStack returns the source with its stack files in the named stack, for planning several stacks together.
func (s Source) InStack(name string) Source { return Source(load.Source(s).InStack(name)) }

func loadSources(sources []Source) []load.Source {
	converted := make([]load.Source, len(sources))
	for i, source := range sources {
		converted[i] = load.Source(source)
	}
	return converted
}
