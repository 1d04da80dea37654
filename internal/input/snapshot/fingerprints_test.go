package snapshot_test

import (
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/berth-scheduler/berth/internal/input/snapshot"
)

func TestOnlyTheFormThatSealGivesCountsAsSealed(t *testing.T) {
	form := regexp.MustCompile(`^[0-9a-f]{32}\.[A-Z2-7]{26,}(\.[0-9a-f]{32})?$`)
	random, salt := rand.New(rand.NewPCG(1, 0)), snapshot.NewSalt()
	sealed := []string{salt.Seal("whole", "whole"), salt.Seal("whole", "masked")}
	pieces := []string{"", "", ".", "a", "g", "A", "1", "7", "8", "\n"}
	for i := range 5000 {
		text := sealed[i%2]
		at := random.IntN(len(text) + 1)
		text = text[:at] + pieces[random.IntN(len(pieces))] + text[min(len(text), at+random.IntN(2)):]
		if got := snapshot.IsSealed(text); got != form.MatchString(text) {
			t.Fatalf("IsSealed(%q) is %t", text, got)
		}
	}
}
