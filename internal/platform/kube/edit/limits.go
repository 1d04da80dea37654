package edit

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/text/shell"
)

// raiseLimits lets an autoscaler add more nodes to a pool. Only cluster-autoscaler's groups may come several at once.
func raiseLimits(objects *store.Store, edits []model.Edit) (model.Patch, error) {
	edit := edits[0]
	switch edit.Scaled.Autoscaler {
	case model.Karpenter:
		return raiseKarpenterLimits(objects, edit)
	case model.ClusterAutoscaler:
		return raiseMaxSize(objects, edits)
	case model.ByMaxCount:
	}
	return objects.Config.RaiseMaxCount(edit)
}

func raiseKarpenterLimits(objects *store.Store, edit model.Edit) (patch model.Patch, err error) {
	pool, found := objects.KarpenterPools.Get(object.NewID(object.KarpenterNodePool, "", edit.Scaled.Name))
	if !found {
		return patch, document.ErrNotEditable
	}
	e := document.Edit(pool.Doc)
	dropServerFields(e)
	before, raised := e.Get(""), map[string]string{}
	for _, limit := range edit.PoolLimits {
		name := string(limit.Resource)
		raised[name] = limit.Resource.Format(limit.Max)
		e.Set(string(jsontext.Pointer("/spec/limits").AppendToken(name)), raised[name])
	}
	patch.Diff = document.Diff(edit.Scaled.String(), before, e.Get(""))
	if !pool.FromFile {
		limits, _ := json.Marshal(raised, json.Deterministic(true)) // text cannot fail
		patch.Command = shell.CommandLine("kubectl", "patch", "nodepools.karpenter.sh/"+pool.Name, "--type=merge",
			"-p", `{"spec":{"limits":`+string(limits)+"}}")
	}
	// A snapshot keeps neither the whole spec nor the resourceVersion.
	if !pool.Doc.Has("/spec/template/spec/nodeClassRef") || !pool.FromFile && !pool.Doc.Has("/metadata/resourceVersion") {
		patch.Caution = "this is only the part of the NodePool that berth has, so it is for berth plan -f; make the change in the whole object"
	}
	patch.Text, err = e.Text()
	return patch, err
}

// raiseMaxSize writes the status that cluster-autoscaler would report after the change. The setting itself is in the cloud.
func raiseMaxSize(objects *store.Store, edits []model.Edit) (patch model.Patch, err error) {
	report := objects.ClusterAutoscaler
	status := *report.Status
	status.NodeGroups = slices.Clone(status.NodeGroups)
	for i := range status.NodeGroups {
		if at := slices.IndexFunc(edits, func(edit model.Edit) bool { return edit.Scaled.Name == status.NameOf(i) }); at >= 0 {
			status.NodeGroups[i].Health.MaxSize = int(edits[at].PoolLimits[0].Max)
		}
	}
	written, err := status.ConfigMap(report.Namespace)
	if err != nil {
		return patch, err
	}
	patch.Caution = "this status is for berth plan -f, and applying it changes nothing; raise the group's maximum through your provider"
	patch.Text, err = object.EncodeYAML([]runtime.Object{written})
	return patch, err
}
