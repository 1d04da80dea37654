package remedy

import (
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func TestEveryRelaxableKindOfRuleHasRemedies(t *testing.T) {
	for kind := range model.RuleKinds() {
		if hasRemedies := waysPast(kind) != nil; hasRemedies != kind.Traits().Relaxable {
			t.Errorf("%s has remedies: %v, which the table of kinds denies", kind, hasRemedies)
		}
	}
}
