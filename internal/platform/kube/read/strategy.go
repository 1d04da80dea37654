package read

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// rolling completes a rolling update with its two limits.
func (r documentReader) rolling(pointer string, rollout model.Rollout, surge, unavailable *intstr.IntOrString) (model.Rollout, error) {
	const form = `must be a whole number or a percentage, as in 1 or "25%"`
	valid := false
	rollout.Strategy, rollout.Source = model.Rolling, r.doc.At(pointer)
	rollout.Surge, valid = convert.Share(surge, rollout.Surge)
	if !valid {
		return rollout, manifest.BadValue(r.doc, pointer+"/rollingUpdate/maxSurge", form)
	}
	rollout.Unavailable, valid = convert.Share(unavailable, rollout.Unavailable)
	if !valid {
		return rollout, manifest.BadValue(r.doc, pointer+"/rollingUpdate/maxUnavailable", form)
	}
	return rollout, nil
}

// deploymentRollout takes a strategy that it does not know for a rolling update, as updateRollout does.
func (r documentReader) deploymentRollout(spec *appsv1.DeploymentSpec) (model.Rollout, error) {
	const pointer = "/spec/strategy"
	if spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return model.Rollout{Strategy: model.Recreate, Paused: spec.Paused, Source: r.doc.At(pointer)}, nil
	}
	quarter := model.Share{Value: 25, Percent: true}
	limits := cmp.Or(spec.Strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{})
	defaults := model.Rollout{Surge: quarter, Unavailable: quarter, Paused: spec.Paused}
	return r.rolling(pointer, defaults, limits.MaxSurge, limits.MaxUnavailable)
}

// updateRollout reads the updateStrategy of a StatefulSet or a DaemonSet.
func (r documentReader) updateRollout(strategy string, surge, unavailable *intstr.IntOrString, partition *int32) (model.Rollout, error) {
	const pointer = "/spec/updateStrategy"
	if strategy == "OnDelete" {
		return model.Rollout{Strategy: model.OnDelete, Source: r.doc.At(pointer)}, nil
	}
	defaults := model.Rollout{Unavailable: model.Share{Value: 1}, Partition: max(0, int(ptr.Deref(partition, 0)))}
	return r.rolling(pointer, defaults, surge, unavailable)
}

// UnknownStrategy words a strategy that is neither a rolling update nor the kind's other one. It returns "" for those.
func unknownStrategy(given, other string) string {
	known := []string{"RollingUpdate", other}
	if given == "" || slices.Contains(known, given) {
		return ""
	}
	return fmt.Sprintf("berth cannot tell how its pods are replaced, since its update strategy is %.40q, not RollingUpdate or %s%s",
		given, other, spelling.Hint(given, known))
}
