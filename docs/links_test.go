package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/testkit/manual"
)

var (
	link        = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

func anchors(text string) (all []string) {
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return all
}

func TestLinksLeadSomewhereAndTheREADMEListsEveryPage(t *testing.T) {
	all := manual.Pages(t, "..")
	for path, text := range all {
		if page := strings.TrimPrefix(filepath.ToSlash(path), "../"); strings.HasPrefix(page, "docs/") && !strings.Contains(all[filepath.Join("..", "README.md")], "("+page+")") {
			t.Errorf("the README does not link to %s", page)
		}
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if content, _ := os.ReadFile(target); match[2] != "" && !slices.Contains(anchors(string(content)), match[2]) {
				t.Errorf("%s: %s has no heading %s", path, target, match[2])
			}
		}
	}
}
