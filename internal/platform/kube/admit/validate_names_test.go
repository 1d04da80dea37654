package admit

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

func TestNamesAreJudgedAsKubernetesJudgesThem(t *testing.T) {
	longPrefix := strings.Repeat("a.", 125)
	pieces := []string{"a", "z", "0", "9", "a", "A", "-", "_", ".", "/", "/", " ", "é", "`", "{", ":", strings.Repeat("b", 61), longPrefix}
	random, usual := rand.New(rand.NewPCG(1, 0)), 0
	texts := []string{longPrefix + "abc/a", longPrefix + "abcd/a"}
	for range 10_000 {
		var text strings.Builder
		for range random.IntN(6) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		texts = append(texts, text.String())
	}
	for _, text := range texts {
		if isUsualQualifiedName(text) {
			usual++
		}
		for _, twins := range [][2]func(string) []string{
			{checkQualifiedName, validation.IsQualifiedName},
			{checkLabelValue, validation.IsValidLabelValue},
			{checkDNSLabel, validation.IsDNS1123Label},
		} {
			if got, want := twins[0](text), twins[1](text); !slices.Equal(got, want) {
				t.Fatalf("%q gets the complaints %q, want %q", text, got, want)
			}
		}
	}
	if usual < 500 {
		t.Errorf("only %d names took the shortcut", usual)
	}
}
