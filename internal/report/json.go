package report

import (
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// header opens every JSON document.
type header struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

func headerOf(kind string) header { return header{model.APIVersion, kind} }

func writeJSON[Document any](w io.Writer, document *Document) error {
	// Every name comes from a list of distinct ones, so the encoder need not check.
	encoder := jsontext.NewEncoder(w, jsontext.WithIndent("  "), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return json.MarshalEncode(encoder, document)
}

// writeObject writes members in their own order, which a map would lose.
func writeObject(encoder *jsontext.Encoder, members int, name func(int) string, value func(int) error) error {
	err := encoder.WriteToken(jsontext.BeginObject)
	for i := 0; i < members && err == nil; i++ {
		if err = encoder.WriteToken(jsontext.String(name(i))); err == nil {
			err = value(i)
		}
	}
	if err != nil {
		return err
	}
	return encoder.WriteToken(jsontext.EndObject)
}

func convertEach[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
