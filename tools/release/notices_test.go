package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestNoticesCoverGoAndModules(t *testing.T) {
	t.Chdir("../..")
	root, _ := goCommand(nil, "env", "GOROOT")
	if _, err := os.Stat(filepath.Join(string(bytes.TrimSpace(root)), "LICENSE")); err != nil {
		t.Skip("this Go keeps its licence elsewhere:", err)
	}
	all, err := notices(nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, heading := range []string{"==== Go: LICENSE\n", "==== k8s.io/client-go: LICENSE\n", "==== github.com/docker/cli: NOTICE\n"} {
		if bytes.Count(all, []byte(heading)) != 1 {
			t.Errorf("want one %q", heading)
		}
	}
}
