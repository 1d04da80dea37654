package stackfile

import (
	"maps"
	"strings"
	"testing"
)

func TestEnvFile(t *testing.T) {
	e := NewEnvironment(map[string]string{"OWN": "shell"})
	text := "# a comment\r\n\r\nPLAIN=6\r\nexport SPACED = a b  # why\nHASH=a#b\nEMPTY=\nNOTHING= # unset\nBARE\nOWN=file\n" +
		"SINGLE='$PLAIN # \\n'\nDOUBLE=\"${PLAIN}G \\\"\\$\\n\" # why\nLINES=\"a\nb\"\nUSES=${OWN}-${ABSENT:-2}\nLATER=1"
	for _, text := range []string{text, "LATER=2\n"} {
		if err := e.AddFile(".env", text); err != nil {
			t.Fatal(err)
		}
	}
	want := map[string]string{
		"PLAIN": "6", "SPACED": "a b", "HASH": "a#b", "EMPTY": "", "NOTHING": "", "OWN": "shell", "SINGLE": `$PLAIN # \n`,
		"DOUBLE": "6G \"$\n", "LINES": "a\nb", "USES": "shell-2", "LATER": "2",
	}
	if got := e.Variables(); !maps.Equal(got, want) {
		t.Errorf("the variables are %q, want %q", got, want)
	}
}

func TestEnvFileErrorsHaveALineAndNoValue(t *testing.T) {
	for _, line := range []string{"PASSWORD: hunter2", `PASSWORD="hunter2`, "PASSWORD=hunter2${", "PASSWORD='a'hunter2"} {
		err := NewEnvironment(nil).AddFile(".env", "A='1\n2'\n"+line+"\n")
		if err == nil || !strings.HasPrefix(err.Error(), ".env:3: ") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives the error %v", line, err)
		}
	}
}
