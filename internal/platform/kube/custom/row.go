package custom

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// expandRow follows a row that a user has written.
func expandRow(r *reader, row *config.WorkloadKindSpec) {
	for _, path := range row.Ignore {
		r.ignore(path.Pointer())
	}
	for _, pods := range row.Pods {
		if pods.Each == "" {
			expandRowGroup(r, &pods, "", pods.Name)
			continue
		}
		for _, item := range r.items(pods.Each.Pointer()) {
			name := r.text(item + cmp.Or(pods.NameAt, "name").Pointer())
			if name == "" {
				r.refuse(item, "has no name; say where that is with nameAt in its WorkloadKind")
			}
			expandRowGroup(r, &pods, item, strings.TrimPrefix(pods.Name+"-"+name, "-"))
		}
	}
}

// expandRowGroup adds the group whose paths start at a pointer, unless the resource lacks it.
func expandRowGroup(r *reader, pods *config.PodGroupSpec, start, name string) {
	at := func(path config.Path) string { return start + path.Pointer() }
	if !r.has(at(cmp.Or(pods.Template, pods.Fields))) {
		return
	}
	g := r.add(name, cmp.Or(pods.Like, object.Deployment), ptr.Deref(pods.DefaultReplicas, 1))
	if pods.Replicas != "" {
		g.Count = r.count(at(pods.Replicas), g.Count)
	}
	if pods.Template != "" {
		g.takeTemplate(r, at(pods.Template))
		if len(g.Written.Spec.Containers) == 0 {
			r.gap(at(pods.Template), Always, "has no container, so that the size of its pods is unknown")
			g.ensureContainer(at(pods.Template), "main")
		}
	} else {
		g.Opaque = true
		g.takeFields(r, at(pods.Fields), "nodeSelector", "affinity", "tolerations", "topologySpreadConstraints", "priorityClassName",
			"runtimeClassName", "schedulerName")
		g.takeContainer(r, cmp.Or(pods.Container, "main"), at(pods.Fields)+"/resources")
		g.restartOn(r, at(pods.Fields), "image", "version", "env")
	}
	if pods.VolumeClaimTemplates != "" {
		g.takeClaimTemplates(r, at(pods.VolumeClaimTemplates))
	}

	g.Owners = []object.ID{r.ID}
	g.Labels = convert.Equalities(g.Written.Labels)
	if len(pods.Labels) > 0 {
		names := strings.NewReplacer("$(name)", r.Name, "$(group)", name)
		var pairs []string
		for _, key := range slices.Sorted(maps.Keys(pods.Labels)) {
			pairs = append(pairs, key, names.Replace(pods.Labels[key]))
		}
		g.labelAndSelect(pairs...)
		g.Labels = convert.Selector(g.Selector)
	}

	g.Rollout.Surge, _ = convert.Share(pods.MaxSurge, g.Rollout.Surge)
	g.Rollout.Unavailable, _ = convert.Share(pods.MaxUnavailable, g.Rollout.Unavailable)
	switch pods.Update {
	case config.UpdateRecreate:
		g.Rollout = model.Rollout{Strategy: model.Recreate}
	case config.UpdateBlueGreen:
		g.Rollout = blueGreen()
	case config.UpdateOnDelete:
		g.replaceOnlyDeleted()
	}
}
