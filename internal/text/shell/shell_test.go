package shell

import "testing"

func TestCommandLineKeepsTextAsText(t *testing.T) {
	if got, want := CommandLine("echo", "a=b", "$(x) 'y'", ""), `echo a=b '$(x) '\''y'\''' ''`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
