package prometheus

import (
	"context"
	"iter"
	"regexp"
	"strings"

	prom "github.com/prometheus/common/model"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// object names something in a namespace.
type object struct{ kind, name string }

// family finds the workloads of a namespace's pods, past ones included.
type family struct {
	workloads map[object]*model.Workload
	named     map[string][]*model.Workload
	// listed holds the pods that the inputs list.
	listed map[string]*model.Workload
	// owners is what kube-state-metrics recorded. An object with no owner has the zero value.
	owners map[object]object
}

func newFamily(workloads []*model.Workload) *family {
	f := &family{
		workloads: map[object]*model.Workload{}, named: map[string][]*model.Workload{},
		listed: map[string]*model.Workload{}, owners: map[object]object{},
	}
	for _, w := range workloads {
		kind, _, _ := strings.Cut(w.Kind, ".")
		f.workloads[object{kind, w.Name}], f.named[w.Name] = w, append(f.named[w.Name], w)
		for _, replica := range w.Replicas {
			f.listed[replica.Name] = w
		}
	}
	return f
}

func (f *family) readOwners(ctx context.Context, a *asker, namespace string) error {
	needed := map[string]bool{"Pod": true}
	for _, source := range []struct{ kind, metric, label string }{
		{"Pod", "kube_pod_owner", "pod"}, {"ReplicaSet", "kube_replicaset_owner", "replicaset"}, {"Job", "kube_job_owner", "job_name"},
	} {
		if !needed[source.kind] {
			continue
		}
		err := a.ask(ctx, query{
			what: "owners", by: source.label, shardBy: source.label, scope: []string{matcher("namespace", "=", namespace)},
			text: `max by ($by, owner_kind, owner_name) (max_over_time(` + source.metric + `{$scope,owner_is_controller!="false"}[$range]))`,
		}, func(labels prom.Metric, _ int, _ float64) {
			owned := object{source.kind, string(labels[prom.LabelName(source.label)])}
			owner := object{string(labels["owner_kind"]), string(labels["owner_name"])}
			if owner.kind == "" || owner.kind == "<none>" || owner.kind == "Node" {
				// An orphan may have had an owner at another time.
				owner = f.owners[owned]
			}
			f.owners[owned], needed[owner.kind] = owner, true
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// workloadOf returns nil for a pod of no workload in the inputs.
func (f *family) workloadOf(pod string) (w *model.Workload, byName bool) {
	owner, recorded := f.owners[object{"Pod", pod}]
	switch {
	case f.listed[pod] != nil:
		return f.listed[pod], false
	case !recorded:
		return f.guess(pod), true
	case owner == object{}:
		return f.workloads[object{"Pod", pod}], false
	case f.workloads[owner] != nil:
		return f.workloads[owner], false
	}
	if top, recorded := f.owners[owner]; recorded {
		return f.workloads[top], false
	}
	cut := strings.LastIndexByte(owner.name, '-')
	switch stem, suffix := owner.name[:max(cut, 0)], owner.name[cut+1:]; {
	case owner.kind == "ReplicaSet" && isTemplateHash(suffix):
		return f.workloads[object{"Deployment", stem}], true
	case owner.kind == "Job" && scheduledTime.MatchString(suffix):
		return f.workloads[object{"CronJob", stem}], true
	}
	return nil, false
}

// Kubernetes makes up names from these characters, so that they spell no word.
const randomCharacter = `[bcdfghjklmnpqrstvwxz2456789]`

var (
	hashForm      = regexp.MustCompile(`^([0-9a-f]{8,10}|[4-9bcdf]{1,10}|` + randomCharacter + `{8,10})$`)
	scheduledTime = regexp.MustCompile(`^[1-3]\d{7,9}$`)
	// suffixes has what each kind of controller adds to its own name.
	suffixes = map[string]*regexp.Regexp{
		"StatefulSet":           regexp.MustCompile(`^(0|[1-9]\d{0,3})$`), // five digits could be a random suffix
		"DaemonSet":             randomSuffix,
		"ReplicaSet":            randomSuffix,
		"ReplicationController": randomSuffix,
		"Job":                   regexp.MustCompile(`^(\d{1,6}-)?` + randomCharacter + `{5}$`),
		"CronJob":               regexp.MustCompile(`^[1-3]\d{7,9}-(\d{1,6}-)?[a-z0-9]{5}$`),
	}
	randomSuffix = regexp.MustCompile(`^` + randomCharacter + `{5}$`)
)

// isTemplateHash takes none so short that it could be part of a name, as db is.
func isTemplateHash(text string) bool {
	return len(text) >= 6 && hashForm.MatchString(text) && !scheduledTime.MatchString(text)
}

// A made-up name is cut so that its random end fits.
const (
	longestName  = 63
	randomLength = 5
)

// guess goes by the form that each kind gives its pods' names. The longest name that fits wins.
func (f *family) guess(pod string) *model.Workload {
	if w := f.workloads[object{"Pod", pod}]; w != nil {
		return w
	}
	for w := range f.namesakes(pod) {
		if couldName(w.Kind, pod[len(w.Name)+1:]) {
			return w
		}
	}
	if len(pod) == longestName {
		return f.guessCut(pod[:longestName-randomLength])
	}
	return nil
}

// namesakes yields the workloads whose names, and a dash, start a pod's. The longest come first.
func (f *family) namesakes(pod string) iter.Seq[*model.Workload] {
	return func(yield func(*model.Workload) bool) {
		for cut := strings.LastIndexByte(pod, '-'); cut > 0; cut = strings.LastIndexByte(pod[:cut], '-') {
			for _, w := range f.named[pod[:cut]] {
				if !yield(w) {
					return
				}
			}
		}
	}
}

func couldName(kind, suffix string) bool {
	if form := suffixes[kind]; form != nil || kind == "Pod" {
		return form != nil && form.MatchString(suffix)
	}
	hash, random, _ := strings.Cut(suffix, "-")
	return isTemplateHash(hash) && len(random) == randomLength && !strings.Contains(random, "-")
}

// guessCut takes what is left of a name that was too long. If it suits two workloads, it belongs to neither.
func (f *family) guessCut(stem string) (only *model.Workload) {
	for _, w := range f.workloads {
		rest, within := strings.CutPrefix(stem, w.Name+"-")
		cutInSuffix := within && (w.Kind == "Deployment" && hashForm.MatchString(rest) || w.Kind == "CronJob" && strings.Trim(rest, "0123456789") == "")
		if w.Kind != "Pod" && w.Kind != "StatefulSet" && (cutInSuffix || strings.HasPrefix(w.Name+"-", stem)) {
			if only != nil {
				return nil
			}
			only = w
		}
	}
	return only
}
