package load

import (
	"io"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/live"
)

// Source supplies documents: from paths, from a stream, or from a live cluster.
type Source struct {
	paths []string

	streamName string
	openStream func() (io.Reader, error)

	findLive func(forSwarm bool) (live.Cluster, error)

	// stack is the name of the stack that the documents belong to, if not the Input's.
	stack string
}

// Files reads files, and the YAML and JSON files beneath folders.
func Files(paths ...string) Source { return Source{paths: paths} }

// Stream reads what open returns. Messages call it name.
func Stream(name string, open func() (io.Reader, error)) Source {
	return Source{streamName: name, openStream: open}
}

// Path reads one of a command's paths, where "-" means stdin.
func Path(path string, stdin io.Reader) Source {
	if path == "-" {
		return Stream(document.StdinName, func() (io.Reader, error) { return stdin, nil })
	}
	return Files(path)
}

// Live reads the cluster that find returns. find is told whether the other inputs are for Swarm.
func Live(find func(forSwarm bool) (live.Cluster, error)) Source { return Source{findLive: find} }

// InStack returns the source with its stack files in the named stack.
func (s Source) InStack(name string) Source {
	s.stack = name
	return s
}

func (s Source) isLive() bool { return s.findLive != nil }
