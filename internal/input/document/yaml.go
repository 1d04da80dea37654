package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// yamlStream reads a series of YAML documents, some of them parts of a list that listSplitter has split.
type yamlStream struct {
	*stream
	splitter *listSplitter
	// pending is the last whole document. It is not visited until the next one
	// shows whether it was the head of a list.
	pending     []byte
	pendingLine int
	list        *list
	converter   converter
}

func (s *stream) readYAML(input io.Reader, line int) error {
	_, err := s.readYAMLFrom(input, line)
	return err
}

// readYAMLFrom returns the number of the line after the input's last.
func (s *stream) readYAMLFrom(input io.Reader, line int) (nextLine int, err error) {
	y := &yamlStream{stream: s, splitter: &listSplitter{input: lineScanner(input), limits: &s.limits, firstLine: line}}
	y.converter.place = func(line int) model.Source { return s.at(y.splitter.originalLine(line)) }
	y.converter.expandedBefore = s.expanded
	y.converter.warn = func(ignored IgnoredKey) { s.ignoredKeys = append(s.ignoredKeys, ignored) }
	err = y.readDocuments()
	s.expanded = y.converter.expandedBefore + y.converter.expansion
	// The last item of a truncated file is often broken too, and the truncation is the cause to name.
	if err != nil && y.splitter.ended && y.splitter.state != outsideList && y.openList().lacksKind() {
		return 0, y.truncationError(y.splitter.originalLine(y.splitter.lines), listTruncated)
	}
	return y.splitter.originalLine(y.splitter.lines + 1), err
}

// openList returns the list whose items are being read. Its head is the document before them.
func (y *yamlStream) openList() *list {
	if y.list == nil {
		y.list = &list{}
		y.list.scan(&y.scanner, y.pending)
		y.list.isObject = y.list.kind != ""
		y.root, y.sawList = nil, true
	}
	return y.list
}

func (y *yamlStream) readDocuments() error {
	decoder := yaml.NewDecoder(y.splitter)
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return y.flush(y.splitter.lines)
		}
		if err != nil {
			return y.syntaxError(err)
		}
		if err := y.take(&document); err != nil {
			return err
		}
	}
}

func (y *yamlStream) take(document *yaml.Node) error {
	root := document.Content[0]
	kind := y.splitter.kindAt(document.Line)
	if kind == wholeDocument {
		if err := y.flush(document.Line - 1); err != nil {
			return err
		}
		y.converter.firstLine = document.Line
		y.converter.forDocker = childIndex(root, "services") >= 0 && childIndex(root, "kind") < 0
	} else {
		y.openList()
	}
	if kind == listItem && root.Kind == yaml.SequenceNode && len(root.Content) > 0 {
		root = root.Content[0]
	}
	if root.Kind == yaml.ScalarNode && root.Tag == "!!null" {
		return nil
	}
	json, err := y.converter.convert(root)
	if err != nil {
		return err
	}
	line := y.splitter.originalLine(root.Line)
	y.text = y.splitter.textAround(root.Line, kind == listItem)
	if kind == wholeDocument {
		y.pending = bytes.Clone(json)
		y.pendingLine = line
		y.root = root
		return nil
	}
	if kind == listItem {
		return y.emit(json, line, y.list)
	}
	return y.takeTail(root, json)
}

// takeTail reads the keys that follow a list's items.
func (y *yamlStream) takeTail(root *yaml.Node, json []byte) error {
	var tail typeMeta
	tail.scan(&y.scanner, json)
	if tail.kind != "" && y.list.kind != "" || tail.apiVersion != "" && y.list.apiVersion != "" || childIndex(root, "items") >= 0 {
		return Errorf(y.converter.place(root.Line), "a second object begins here; %s", missingSeparator)
	}
	y.list.scan(&y.scanner, json)
	if tail.kind != "" && childIndex(root, "metadata") >= 0 {
		y.list.isObject = true
	}
	return nil
}

// flush finishes the document that ends on one of the parser's lines.
func (y *yamlStream) flush(lastLine int) error {
	pending, finished := y.pending, y.list
	y.pending, y.list = nil, nil
	switch {
	case finished != nil && finished.lacksKind(), finished == nil && pending != nil && isHeadOfList(y.root):
		return y.truncationError(y.splitter.originalLine(lastLine), listTruncated)
	case finished != nil:
		y.text = nil
		return y.finish(finished)
	case pending == nil:
		return nil
	case pending[0] == '{' || pending[0] == '[':
		return y.readJSON(bytes.NewReader(pending), y.pendingLine)
	}
	return y.emit(pending, y.pendingLine, nil)
}

var yamlMessage = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

func (y *yamlStream) syntaxError(err error) error {
	parts := yamlMessage.FindStringSubmatch(err.Error())
	if parts == nil {
		return fileError(y.file, err)
	}
	line, _ := strconv.Atoi(parts[1])
	cause := parts[2]
	switch {
	case strings.HasPrefix(cause, "unknown anchor"):
		// The name is left out: it may be an unquoted password.
		name := strings.TrimSuffix(strings.TrimPrefix(cause, "unknown anchor '"), "' referenced")
		line = y.splitter.recentLineWith("*" + name)
		cause = "a value starts with * but names no anchor in its document; quote it if it is text"
	case strings.HasPrefix(cause, "did not find expected") && !strings.Contains(cause, "alphabetic"):
		// These come from the parser, which counts lines from 0 and gives the start
		// of the block that it could not finish.
		line, cause = line+1, cause+" in the block that starts here; check the indentation"
	case y.splitter.lineHolds(1, "// ") && (y.splitter.lineHolds(2, "{") || y.splitter.lineHolds(2, "[")):
		line, cause = 1, "neither YAML nor JSON has // comments"
	case y.splitter.lineHolds(max(line, 1), "```"):
		cause = "this line is a Markdown code fence; remove it, and the one at the end"
	case strings.HasPrefix(cause, "found character that cannot start any token"):
		cause += "; indent with spaces, not tabs, and quote values that start with @, ` or %"
	case strings.HasPrefix(cause, "control characters"):
		line, cause = y.splitter.lines, cause+"; save the file as UTF-8"
	}
	if pasted := y.splitter.recentLineWith(noBreakSpace); pasted > 0 {
		cause += fmt.Sprintf("; line %d holds a no-break space (U+00A0), which YAML does not take for a space",
			y.splitter.originalLine(pasted))
	}
	if y.splitter.recentLineWith("{{") > 0 {
		cause += "; " + unrendered
	}
	return Errorf(y.converter.place(max(line, 1)), "invalid YAML: %s", cause)
}

const (
	noBreakSpace     = "\u00a0"
	pastedSpace      = "this line is indented with no-break spaces (U+00A0), as text copied from a web page can be; use plain spaces"
	missingSeparator = "is a --- line missing?"
	unrendered       = "if this is a template, give -f the folder of its chart"
)
