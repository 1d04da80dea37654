package explain

import (
	"cmp"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/text/english"
)

func taintName(f *FailedRule) string { return "the taint " + f.Taint.String() }

func taintDetail(r *model.Refusal, _ *model.Node) string {
	return "does not tolerate " + r.Taint.String()
}

func stateName(f *FailedRule) string { return "being " + string(f.State) }

func stateDetail(r *model.Refusal, _ *model.Node) string { return "the node is " + string(r.State) }

func tolerationSettings(_ *FailedRule, shape *model.Shape) (all []string) {
	for _, t := range shape.Tolerations {
		all = append(all, "the toleration of "+cmp.Or(t.Key, "every taint"))
	}
	return all
}

func wasTolerated(f *FailedRule, edit settingsEdit) bool {
	return edit.before.Tolerations.Tolerate(f.Taint)
}

func removesToleration(_ *FailedRule, edit settingsEdit) bool { return len(edit.removed) > 0 }

// nearToleration points out a toleration that has a taint's key, and still does not pass it.
func (an *Analysis) nearToleration(f *FailedRule) []string {
	for _, t := range an.Attempt.Shape.Tolerations {
		switch {
		case f.Kind != model.RuleTaint || t.Key != f.Taint.Key || nodepool.IsTransient(f.Taint):
		case !t.AnyValue && t.Value != f.Taint.Value:
			return []string{english.Sentence("its toleration of %s is for the value %q, and the taint has %q", t.Key, t.Value, f.Taint.Value)}
		default:
			return []string{english.Sentence("its toleration of %s is for the effect %s, and the taint has %s", t.Key, t.Effect, f.Taint.Effect)}
		}
	}
	return nil
}
