package rawjson

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

const sample = `{"a": [1, -0.5e+3, true, false, null, {}, []],
        "escapes": "a \"b\" \\ \n \u00e9 \ud83d\ude00", "text": "plain and longer than a word, é", "a": {"b": {"c": ""}}}`

func agreesWithJSONText(t *testing.T, text []byte) {
	end := ValueEnd(text, SkipSpace(text, 0))
	got := end != Invalid && SkipSpace(text, end) == len(text)
	if want := jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)); got != want {
		t.Fatalf("%q: valid is %v, want %v", text, got, want)
	}
}

func TestValueEndTakesWhatJSONTextTakes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	const odd = "\"\\{}[],:0-.eu \n\t\x00\x1f\x7f\x80\xff"
	for range 20_000 {
		text := []byte(sample)
		at := random.IntN(len(text))
		switch random.IntN(3) {
		case 0:
			text[at] = odd[random.IntN(len(odd))]
		case 1:
			text = slices.Delete(text, at, min(len(text), at+1+random.IntN(3)))
		default:
			text = text[:at]
		}
		agreesWithJSONText(t, text)
	}
}

func FuzzValueEnd(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(agreesWithJSONText)
}

func TestAPatternMatchesOnlyWhatDiffersInItsHoles(t *testing.T) {
	var paths Paths[string]
	paths.Add("/name", "name")
	paths.Add("/list/*/id", "id")
	var pattern Pattern[string]
	always := func(string, []byte, []byte) bool { return true }
	pattern.Reset([]byte(`{"name":"a","list":[{"id":"1"},{"id":2}],"other":"x"}`))
	pattern.MakeHoles(&paths, always)
	for text, want := range map[string]string{
		`{"name":"b\"c","list":[{"id":"77"},{"id":2}],"other":"x"},{}`: `name=b"c id=77 `,
		`{"name":"a","list":[{"id":"1"},{"id":3}],"other":"x"}`:        "",
		`{"name":"a","list":[{"id":"1"},{"id":2}],"other":"y"}`:        "",
		`{"name":7,"list":[{"id":"1"},{"id":2}],"other":"x"}`:          "",
		`{"name":"\q","list":[{"id":"1"},{"id":2}],"other":"x"}`:       "",
		`{"name":"a","list":[{"id":"1"`:                                "",
	} {
		got := ""
		length := pattern.Match([]byte(text), func(role string, content []byte) bool {
			got += role + "=" + string(content) + " "
			return true
		})
		if (length == Invalid) != (want == "") || want != "" && (got != want || text[length:] != ",{}") {
			t.Errorf("%s: got %d bytes with %q, want %q", text, length, got, want)
		}
	}
}

func TestSkipSpaceStopsAtTheFirstOtherByte(t *testing.T) {
	for indent := range 96 {
		for _, before := range []string{"", "\n", "\r\n\t", " \n"} {
			for _, after := range []string{"", "!", `"` + strings.Repeat(" ", 48)} {
				space := before + strings.Repeat(" ", indent)
				if got := SkipSpace([]byte(space+after), 0); got != len(space) {
					t.Errorf("it skips %d bytes of %q, want %d", got, space+after, len(space))
				}
			}
		}
	}
}
