package custom

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// RolloutHashLabel is Argo Rollouts' pod-template-hash.
const RolloutHashLabel = "rollouts-pod-template-hash"

// expandRollout assumes that every pause and analysis ends with a promotion.
func expandRollout(r *reader) {
	if !r.has("/spec/workloadRef") && r.raw("/spec/template/spec/containers/0") == nil {
		return
	}
	g := r.add("", object.Deployment, r.count("/spec/replicas", 1))
	g.Exact = true
	g.Owners = []object.ID{r.ID}
	g.RevisionKey, g.RevisionValue = RolloutHashLabel, r.text("/status/currentPodHash")
	if r.has("/spec/workloadRef") {
		r.Uses = Key{ID: r.owner(r.text("/spec/workloadRef/kind"), r.text("/spec/workloadRef/name"))}
		r.ignore("/spec/template")
		if used := r.used; used != nil {
			g.Written, g.Selector, g.Inherited, g.SharesFields = *used.Written.DeepCopy(), used.Selector, true, true
			g.takeSelector(r)
		}
	} else {
		g.takeTemplate(r, "/spec/template")
		g.takeSelector(r)
	}
	if r.flag("/status/abort") {
		g.RevisionValue = ""
		r.gap("/status/abort", Always, "says that an update was aborted, so that its pods are of an earlier template")
	}

	strategy := "/spec/strategy/canary"
	switch {
	case r.has("/spec/strategy/blueGreen"):
		// previewReplicaCount holds only until the promotion, which needs the whole of both sets.
		strategy = "/spec/strategy/blueGreen"
		g.Rollout = blueGreen()
	case r.has(strategy + "/trafficRouting"):
		g.Rollout = routedCanary(r, g.Count)
	default:
		g.takeLimits(r, strategy)
	}
	g.Rollout.Source, g.Rollout.Paused = r.Doc.At(strategy), r.flag("/spec/paused")
	for _, step := range r.items("/spec/strategy/canary/steps") {
		r.gapIfSet(step+"/experiment", OnUpdate, "starts pods of its own")
		r.gapIfSet(step+"/plugin", OnUpdate, "may start pods of its own")
	}
	addRevisionAntiAffinity(r, g, strategy+"/antiAffinity")
	if spec := &g.Written.Spec; spec.Affinity != nil || len(spec.TopologySpreadConstraints) > 0 {
		for _, name := range []string{"canaryMetadata", "stableMetadata", "previewMetadata", "activeMetadata"} {
			findSelectedLabels(r, spec, strategy+"/"+name+"/labels")
		}
	}
}

// routedCanary keeps the stable set whole, unless it is told to shrink that set as its traffic moves away.
func routedCanary(r *reader, count int) model.Rollout {
	const canary = "/spec/strategy/canary"
	whole := max(1, r.count(canary+"/trafficRouting/maxTrafficWeight", 100))
	shrinks, least := r.flag(canary+"/dynamicStableScale"), r.count(canary+"/minPodsPerReplicaSet", 0)
	podsFor := func(weight int) int {
		if weight <= 0 {
			return 0
		}
		return max(least, (count*weight+whole-1)/whole)
	}
	weight, surge := 0, 1
	moveTo := func(next int) {
		// The canary grows before the traffic moves, and the stable set shrinks after.
		surge = max(surge, podsFor(next)+podsFor(whole-weight)-count)
		weight = next
	}
	for _, step := range r.items(canary + "/steps") {
		if r.raw(step+"/setWeight") != nil {
			moveTo(r.count(step+"/setWeight", 0))
		}
		scale := step + "/setCanaryScale"
		if pods := max(r.count(scale+"/replicas", 0), podsFor(r.count(scale+"/weight", 0))); pods > count || shrinks && pods > 0 {
			r.gap(scale, OnUpdate, "may raise the peak beyond what is planned")
		}
	}
	moveTo(whole)
	if least > count {
		r.gap(canary+"/minPodsPerReplicaSet", OnUpdate, "raises the peak beyond what is planned")
	}
	rollout := blueGreen()
	if shrinks {
		rollout.Surge = model.Share{Value: surge}
	}
	return rollout
}

// addRevisionAntiAffinity keeps a new revision's pods off the nodes of the stable one's.
func addRevisionAntiAffinity(r *reader, g *Group, pointer string) {
	const preferred = "/preferredDuringSchedulingIgnoredDuringExecution"
	var weight int32
	switch {
	case r.has(pointer + preferred):
		weight = cmp.Or(get[int32](r, pointer+preferred+"/weight"), 1)
	case !r.has(pointer + "/requiredDuringSchedulingIgnoredDuringExecution"):
		return
	}
	r.ignore(pointer)
	g.additions = append(g.additions, func(spec *corev1.PodSpec) {
		term := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: g.Selector.DeepCopy()}
		term.MismatchLabelKeys = []string{RolloutHashLabel}
		addAntiAffinity(spec, term, weight)
	})
}

// findSelectedLabels makes a gap of labels that pods have only during an update, if their own rules test them.
func findSelectedLabels(r *reader, spec *corev1.PodSpec, pointer string) {
	labels := get[map[string]string](r, pointer)
	var tested model.Term
	for term := range admit.AffinityTerms(spec) {
		tested = append(tested, convert.Selector(term.LabelSelector)...)
	}
	for _, spread := range spec.TopologySpreadConstraints {
		tested = append(tested, convert.Selector(spread.LabelSelector)...)
	}
	if slices.ContainsFunc(tested, func(test model.Requirement) bool { return labels[test.Key] != "" }) {
		r.gap(pointer, Always, "gives its pods labels that their rules test")
	}
}
