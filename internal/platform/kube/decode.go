package kube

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
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
)

var (
	lenient = json.WithUnmarshalers(json.UnmarshalFromFunc(decodeQuantity))
	strict  = json.JoinOptions(lenient, json.RejectUnknownMembers(true))
)

// decode fills target, a pointer, from the document. Fields that the target lacks
// are judged once it is filled, when fromServer can be asked.
func (r reading) decode(target any, fromServer func() bool) error {
	err := json.Unmarshal(r.doc.JSON, target, strict)
	if errors.Is(err, json.ErrUnknownName) {
		reflect.ValueOf(target).Elem().SetZero()
		if err = json.Unmarshal(r.doc.JSON, target, lenient); err == nil {
			return r.judgeUnknownFields(reflect.TypeOf(target), fromServer())
		}
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return document.Errorf(r.doc.AtOffset(int(syntax.ByteOffset)), "%s: %v", document.FieldPath(syntax.JSONPointer), syntax.Err)
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return r.badValue(string(wrong.JSONPointer), describe(wrong))
	}
	return err
}

// within narrows a reading to one value of its document.
func (r reading) within(pointer string, value []byte) reading {
	r.doc = &document.Document{Start: r.doc.At(pointer), JSON: value, Kind: r.doc.Kind}
	return r
}

// errorAt reports a bad field by its place and its path.
func (r reading) errorAt(pointer, format string, args ...any) error {
	cause := fmt.Sprintf(format, args...)
	if pointer != "" {
		cause = document.FieldPath(jsontext.Pointer(pointer)) + ": " + cause
	}
	return document.Errorf(r.doc.At(pointer), "%s", cause)
}

// badValue reports a value that cannot be used, and blames a variable if it holds one.
func (r reading) badValue(pointer, cause string) error {
	if value := r.doc.Value(pointer); value.Kind() == '"' && variable.Match(value) {
		cause = "berth needs this value, and does not fill in a manifest's variables; " +
			"write it out, or pipe the file through envsubst first"
	}
	return r.errorAt(pointer, "%s", cause)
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
	*quantity, err = admit.ParseQuantity(text)
	if err != nil {
		return quantityError{text}
	}
	return nil
}
