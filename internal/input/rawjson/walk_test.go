package rawjson

import (
	"fmt"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func TestDigestsAreEqualWhereCanonicalFormsAre(t *testing.T) {
	texts := []string{
		`{"a":1,"b":[1,2]}`, ` { "b" : [ 1.0, 2e0 ] , "\u0061" : 1 } `, `{"a":1,"b":[2,1]}`, `{"b":1,"a":[1,2]}`, `{"a":"1","b":[1,2]}`,
		`{}`, `[]`, `[[]]`, `[[],[]]`, `[[[]]]`, `[{}]`, `""`, `0`, `-0`, `null`, `"null"`, `true`, `false`, `[0]`, `[0,0]`,
		`{"a":"b"}`, `{"b":"a"}`, `{"a":{"b":1},"c":{"d":2}}`, `{"a":{"d":2},"c":{"b":1}}`, `{"a":null}`, `"é"`, `"\u00e9"`,
	}
	canonical := func(text string) string {
		value := jsontext.Value(text)
		if err := value.Canonicalize(); err != nil {
			t.Fatal(err)
		}
		return string(value)
	}
	for _, a := range texts {
		for _, b := range texts {
			if same := Digest([]byte(a)) == Digest([]byte(b)); same != (canonical(a) == canonical(b)) {
				t.Errorf("%s and %s have the same digest: %v", a, b, same)
			}
		}
	}
}

func TestMembersAndItems(t *testing.T) {
	text, got := []byte(` {"a" : [1, {"x":"y"} ], "\u0062":"c\n", "d":{}}`), ""
	for name, value := range Members(text) {
		got += fmt.Sprintf("%s=%s;", name, value)
		for index, item := range Items(value) {
			got += fmt.Sprintf("%d=%s;", index, item)
		}
	}
	got += String(Member(text, "b")) + String(Member(text, "d")) + String(Member(text, "absent"))
	if want := `a=[1, {"x":"y"} ];0=1;1={"x":"y"};b="c\n";d={};c` + "\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
