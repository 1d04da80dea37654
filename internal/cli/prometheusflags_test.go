package cli

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTokenFileAsEditorsAndShellsWriteIt(t *testing.T) {
	for encoding, content := range map[string]string{
		"UTF-8": "abc\n", "UTF-8 with a mark": "\ufeffabc\r\n", "UTF-16": "\xff\xfea\x00b\x00c\x00\r\x00\n\x00",
	} {
		flags := prometheusFlags{tokenFile: filepath.Join(t.TempDir(), "token")}
		if err := os.WriteFile(flags.tokenFile, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if header, err := flags.header(); err != nil || header.Get("Authorization") != "Bearer abc" {
			t.Errorf("%s: got %q, %v", encoding, header, err)
		}
	}
}
