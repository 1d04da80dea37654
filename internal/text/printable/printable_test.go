package printable

import "testing"

func TestLinesKeepsLayoutAndEscapesTheRest(t *testing.T) {
	const given, want = "{\r\n\t\"a\": 1 # \x1b[2J\n}", "{\n    \"a\": 1 # \\x1b[2J\n}\n"
	if got := Lines(given); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
