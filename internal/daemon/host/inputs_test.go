package host

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/berth-scheduler/berth/internal/platform/spec"
)

func TestOnlyACommentOrRemovalEmptiesAFileThatUpFollows(t *testing.T) {
	const removed = "removed"
	for _, held := range []string{
		"{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, image: app}]}}",
		"services: {web: {image: app}}",
	} {
		for text, deliberate := range map[string]bool{
			removed: true, "# gone": true, "\uFEFF---\r\n# gone\r\n\r\n": true, "\xff\xfe#\x00 \x00x\x00\n\x00": true,
			"": false, "\n": false, "---\n": false, "Error: it failed\n": false, "# made by\ncommand not found\n": false, "a: b: [": false,
			"\xff\xfe\n\x00": false, "#\x00\x00\x00": false,
		} {
			dir := t.TempDir()
			file, inputs := filepath.Join(dir, "web.yaml"), &Inputs{Files: []string{dir}}
			load := func(path, content string) error {
				err := os.WriteFile(path, []byte(content), 0o600)
				if content == removed {
					err = os.Remove(path)
				}
				if err != nil {
					t.Fatal(err)
				}
				_, err = inputs.Load(spec.Machine{Name: "here", Replicas: 1, Amounts: spec.Amounts{CPU: 1000, Memory: 1 << 30}})
				return err
			}
			_ = load(filepath.Join(dir, "other.yaml"), "# so that the folder is never empty")
			if err := load(file, held); err != nil {
				t.Fatal(err)
			}
			if err := load(file, text); (err == nil) != deliberate {
				t.Errorf("%q after %q: got %v", text, held, err)
			}
		}
	}
}
