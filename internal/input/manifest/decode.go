// Package manifest decodes documents that are written like Kubernetes objects, and says in plain words what is wrong with one.
// It serves Kubernetes' own kinds, and berth's NodePool and Policy.
package manifest

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/input/document"
)

// Lenient decodes an API type and passes over the fields that it lacks. It refuses quantities that ParseQuantity does.
var Lenient = json.WithUnmarshalers(json.UnmarshalFromFunc(decodeQuantity))

var strict = json.JoinOptions(Lenient, json.RejectUnknownMembers(true))

// Variable matches $NAME and ${NAME}, which a later step such as envsubst may fill in.
var Variable = regexp.MustCompile(`\$(\{[^{}]+\}|[A-Za-z_]\w*)`)

// Decode fills target, a pointer, from a document. It returns the document's fields that the target lacks,
// since only the caller can say whether they are mistakes or come from a newer Kubernetes.
func Decode(doc *document.Document, target any) ([]UnknownField, error) {
	err := json.Unmarshal(doc.JSON, target, strict)
	if errors.Is(err, json.ErrUnknownName) {
		reflect.ValueOf(target).Elem().SetZero()
		if err = json.Unmarshal(doc.JSON, target, Lenient); err == nil {
			return unknownFields(doc.JSON, reflect.TypeOf(target)), nil
		}
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, document.Errorf(doc.AtOffset(int(syntax.ByteOffset)), "%s: %v", document.FieldPath(syntax.JSONPointer), syntax.Err)
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return nil, BadValue(doc, string(wrong.JSONPointer), describe(wrong))
	}
	return nil, err
}

// Part returns one value of a document as a document of its own.
func Part(doc *document.Document, pointer string, value []byte) *document.Document {
	return &document.Document{Start: doc.At(pointer), JSON: value, Kind: doc.Kind}
}

// ErrorAt reports a bad field by its place and its path.
func ErrorAt(doc *document.Document, pointer, format string, args ...any) error {
	cause := fmt.Sprintf(format, args...)
	if pointer != "" {
		cause = document.FieldPath(jsontext.Pointer(pointer)) + ": " + cause
	}
	return document.Errorf(doc.At(pointer), "%s", cause)
}

// BadValue reports a value that cannot be used, and blames a variable if it holds one.
func BadValue(doc *document.Document, pointer, cause string) error {
	if value := doc.Value(pointer); value.Kind() == '"' && Variable.Match(value) {
		cause = "berth needs this value, and does not fill in a manifest's variables; " +
			"write it out, or pipe the file through envsubst first"
	}
	return ErrorAt(doc, pointer, "%s", cause)
}

// describe says what is wrong with a value without repeating it, as it may be secret.
func describe(wrong *json.SemanticError) string {
	if bad, ok := errors.AsType[quantityError](wrong.Err); ok {
		return bad.Error()
	}
	given := map[jsontext.Kind]string{
		'"': "text", '0': "a number", 't': "true or false", 'f': "true or false", '[': "a list", '{': "a map",
	}[wrong.JSONKind]
	if wrong.GoType == nil || given == "" {
		return "this value cannot be read"
	}
	if wrong.GoType == reflect.TypeFor[metav1.Time]() {
		return "expected a time like 2006-01-02T15:04:05Z"
	}
	if reflect.PointerTo(wrong.GoType).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return "this is not a valid " + wrong.GoType.Name()
	}
	switch wrong.GoType.Kind() {
	case reflect.String:
		if wrong.JSONKind == '[' || wrong.JSONKind == '{' {
			return "expected text, found " + given
		}
		return "expected text, found " + given + "; put the value in quotes"
	case reflect.Int32, reflect.Int64, reflect.Int:
		if wrong.JSONKind == '0' {
			return fmt.Sprintf("expected a whole number that fits in %d bits", wrong.GoType.Bits())
		}
		return "expected a whole number, found " + given
	case reflect.Bool:
		return "expected true or false, found " + given
	case reflect.Slice:
		if wrong.GoType == reflect.TypeFor[[]byte]() {
			return "expected text in base64"
		}
		return "expected a list, found " + given
	}
	return "expected a map, found " + given
}

type quantityError struct{ text string }

var byteSuffix = regexp.MustCompile(`(?i)^([0-9.]+) ?([kmgt])(i|b|ib)?$`)

func (e quantityError) Error() string {
	message := fmt.Sprintf("%.40q is not a valid quantity", e.text)
	if parts := byteSuffix.FindStringSubmatch(e.text); parts != nil && (parts[2] != "m" || parts[3] != "") {
		return fmt.Sprintf("%s; did you mean %s%si?", message, parts[1], strings.ToUpper(parts[2]))
	}
	return message + "; write it like 500m, 2, 256Mi or 1G"
}

func decodeQuantity(decoder *jsontext.Decoder, quantity *resource.Quantity) error {
	raw, err := decoder.ReadValue()
	if err != nil || raw.Kind() == 'n' {
		return err
	}
	text := strings.TrimSpace(strings.Trim(string(raw), `"`))
	*quantity, err = ParseQuantity(text)
	if err != nil {
		return quantityError{text}
	}
	return nil
}
