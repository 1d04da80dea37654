package document

import "strings"

// AppendYAML adds a file's text to a stream of YAML documents. JSON is converted,
// since kubectl takes a stream for one or the other by how it starts.
func AppendYAML(stream *strings.Builder, text string) error {
	add := func(text string) {
		end := lineEnd(text, 0)
		if stream.Len() > 0 && !documentMarker.MatchString(text) {
			stream.WriteString("---" + end)
		}
		stream.WriteString(text)
		if !strings.HasSuffix(text, end) {
			stream.WriteString(end)
		}
	}
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		add(text)
		return nil
	}
	reader := Reader{Visit: func(doc *Document) error {
		doc.text, doc.isItem = nil, false // YAML in braces starts as JSON does
		converted, err := Edit(doc).Text()
		add(converted)
		return err
	}}
	return reader.Read("", strings.NewReader(text))
}
