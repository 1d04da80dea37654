package custom

import (
	"cmp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

func expandCloneSet(r *reader) {
	g := kruiseWorkload(r, object.Deployment)
	if g == nil {
		return
	}
	// v1beta1 has moved the settings, and given the policy a field of its own.
	settings, policy := "/spec/updateStrategy", "/spec/updateStrategy/type"
	if !strings.HasSuffix(r.Doc.APIVersion, "/v1alpha1") {
		settings += "/rollingUpdate"
		policy = settings + "/podUpdatePolicy"
	}
	g.Rollout.Surge, g.Rollout.Unavailable = model.Share{}, percent(20)
	g.takeLimits(r, settings)
	g.KeepsOld = r.share(settings+"/partition", model.Share{})
	takeUpdatePolicy(r, g, policy)
	if r.flag(settings+"/paused") || r.text("/spec/updateStrategy/type") == "OnDelete" {
		g.replaceOnlyDeleted()
	}
}

func expandKruiseStatefulSet(r *reader) {
	const settings = "/spec/updateStrategy/rollingUpdate"
	g := kruiseWorkload(r, object.StatefulSet)
	if g == nil {
		return
	}
	g.Numbering = Numbering{First: r.count("/spec/ordinals/start", 0), InOrder: r.text("/spec/podManagementPolicy") != "Parallel"}
	g.takeStrategy(r, "/spec/updateStrategy")
	g.Rollout.Partition = r.count(settings+"/partition", 0)
	takeUpdatePolicy(r, g, settings+"/podUpdatePolicy")
	if r.flag(settings + "/paused") {
		g.replaceOnlyDeleted()
	}
	r.gapIfSet(settings+"/unorderedUpdate", OnUpdate, "changes the order of the update")
	if r.raw("/spec/reserveOrdinals/0") != nil {
		g.Sparse = true
		r.gapIfSet("/spec/reserveOrdinals", Always, "decides which pods exist")
	}
}

func expandKruiseDaemonSet(r *reader) {
	const settings = "/spec/updateStrategy/rollingUpdate"
	g := kruiseWorkload(r, object.DaemonSet)
	if g == nil {
		return
	}
	g.Unscalable, g.FixedCount = true, true
	g.RevisionValue = cmp.Or(g.RevisionValue, r.text("/status/daemonSetHash"))
	g.takeStrategy(r, "/spec/updateStrategy")
	if g.Rollout.Surge.Value > 0 {
		g.Rollout.Unavailable = model.Share{}
	}
	takeUpdatePolicy(r, g, settings+"/rollingUpdateType")
	if r.flag(settings + "/paused") {
		g.replaceOnlyDeleted()
	}
	if r.share(settings+"/partition", model.Share{}).Value > 0 {
		r.gap(settings+"/partition", OnUpdate, "leaves some pods as they are")
	}
	r.gapIfSet(settings+"/selector", OnUpdate, "leaves some pods as they are")
	r.gapIfSet("/spec/patches", Always, "changes the pods of some nodes")
}

// kruiseWorkload reads what the three kinds share. It returns nil if there is no template.
func kruiseWorkload(r *reader, as string) *Group {
	if r.raw("/spec/template/spec/containers/0") == nil {
		return nil
	}
	g := r.add("", as, r.count("/spec/replicas", 1))
	g.Exact = true
	g.Owners = []object.ID{r.ID}
	g.RevisionKey, g.RevisionValue = appsv1.ControllerRevisionHashLabelKey, r.text("/status/updateRevision")
	g.takeTemplate(r, "/spec/template")
	g.takeSelector(r)
	g.takeClaimTemplates(r, "/spec/volumeClaimTemplates")
	return g
}

func takeUpdatePolicy(r *reader, g *Group, pointer string) {
	// With a surge it makes new pods all the same.
	g.InPlace = strings.HasPrefix(r.text(pointer), "InPlace") && g.Rollout.Surge.Value == 0
	if r.text(pointer) == "InPlaceOnly" {
		r.gap(pointer, OnUpdate, "allows no change that needs a new pod")
	}
}
