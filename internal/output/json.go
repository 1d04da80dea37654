// Package output writes answers as JSON. The packages beneath it write the other formats.
// All of them format the values of package api, and decide nothing.
package output

import (
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// WriteJSON writes one of package api's documents, indented.
func WriteJSON[Document any](w io.Writer, document *Document) error {
	// Every name comes from a list of distinct ones, so the encoder need not check.
	encoder := jsontext.NewEncoder(w, jsontext.WithIndent("  "), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return json.MarshalEncode(encoder, document)
}
