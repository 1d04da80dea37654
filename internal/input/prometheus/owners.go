package prometheus

import (
	"context"
	"iter"
	"regexp"
	"strings"

	prom "github.com/prometheus/common/model"

	"github.com/berth-scheduler/berth/api"
)

// object names something in a namespace.
type object struct{ kind, name string }

// ownerIndex finds the workload that owns a pod, even if the pod no longer exists.
type ownerIndex struct {
	workloads map[object]*api.QueriedWorkload
	named     map[string][]*api.QueriedWorkload
	// listed holds the pods that the inputs list.
	listed map[string]*api.QueriedWorkload
	// recorded holds each object's owner, as kube-state-metrics recorded it. An object with no owner has the zero value.
	recorded map[object]object
}

func newOwnerIndex(workloads []api.QueriedWorkload) *ownerIndex {
	x := &ownerIndex{
		workloads: map[object]*api.QueriedWorkload{}, named: map[string][]*api.QueriedWorkload{},
		listed: map[string]*api.QueriedWorkload{}, recorded: map[object]object{},
	}
	for i := range workloads {
		w := &workloads[i]
		kind, _, _ := strings.Cut(w.Kind, ".")
		x.workloads[object{kind, w.Name}] = w
		x.named[w.Name] = append(x.named[w.Name], w)
		for _, replica := range w.Replicas {
			x.listed[replica] = w
		}
	}
	return x
}

// readOwners fills in recorded. It asks about ReplicaSets and Jobs only if they own some pod.
func (x *ownerIndex) readOwners(ctx context.Context, r *querier, namespace string) error {
	needed := map[string]bool{"Pod": true}
	for _, source := range []struct{ kind, metric, label string }{
		{"Pod", "kube_pod_owner", "pod"}, {"ReplicaSet", "kube_replicaset_owner", "replicaset"}, {"Job", "kube_job_owner", "job_name"},
	} {
		if !needed[source.kind] {
			continue
		}
		err := r.run(ctx, query{
			what: "owners", by: source.label, shardBy: source.label, scope: []string{matcher("namespace", "=", namespace)},
			text: `max by ($by, owner_kind, owner_name) (max_over_time(` + source.metric +
				`{$scope,owner_is_controller!="false"}[$range]))`,
		}, func(labels prom.Metric, _ int, _ float64) {
			owned := object{source.kind, string(labels[prom.LabelName(source.label)])}
			owner := object{string(labels["owner_kind"]), string(labels["owner_name"])}
			if owner.kind == "" || owner.kind == "<none>" || owner.kind == "Node" {
				// An orphan may have had an owner at another time.
				owner = x.recorded[owned]
			}
			x.recorded[owned] = owner
			needed[owner.kind] = true
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// workloadOf returns nil for a pod of no workload in the inputs. byName is set if the answer rests on a name, and not on recorded owners.
func (x *ownerIndex) workloadOf(pod string) (w *api.QueriedWorkload, byName bool) {
	owner, recorded := x.recorded[object{"Pod", pod}]
	switch {
	case x.listed[pod] != nil:
		return x.listed[pod], false
	case !recorded:
		return x.matchByName(pod), true
	case owner == object{}:
		return x.workloads[object{"Pod", pod}], false
	case x.workloads[owner] != nil:
		return x.workloads[owner], false
	}
	if top, recorded := x.recorded[owner]; recorded {
		return x.workloads[top], false
	}
	cut := strings.LastIndexByte(owner.name, '-')
	stem, suffix := owner.name[:max(cut, 0)], owner.name[cut+1:]
	switch {
	case owner.kind == "ReplicaSet" && isTemplateHash(suffix):
		return x.workloads[object{"Deployment", stem}], true
	case owner.kind == "Job" && scheduledTime.MatchString(suffix):
		return x.workloads[object{"CronJob", stem}], true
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

// isTemplateHash reports whether text looks like a pod-template-hash. Short ones are refused: "db" is more likely part of a name.
func isTemplateHash(text string) bool {
	return len(text) >= 6 && hashForm.MatchString(text) && !scheduledTime.MatchString(text)
}

// Kubernetes truncates a generated name, so that it is at most longestName characters with its random suffix.
const (
	longestName  = 63
	randomLength = 5
)

// matchByName goes by the form that each kind gives its pods' names. The longest name that fits wins.
func (x *ownerIndex) matchByName(pod string) *api.QueriedWorkload {
	if w := x.workloads[object{"Pod", pod}]; w != nil {
		return w
	}
	for w := range x.withNamePrefixOf(pod) {
		if couldName(w.Kind, pod[len(w.Name)+1:]) {
			return w
		}
	}
	if len(pod) == longestName {
		return x.matchTruncatedName(pod[:longestName-randomLength])
	}
	return nil
}

// withNamePrefixOf yields the workloads whose names, and a dash, start a pod's. The longest come first.
func (x *ownerIndex) withNamePrefixOf(pod string) iter.Seq[*api.QueriedWorkload] {
	return func(yield func(*api.QueriedWorkload) bool) {
		for cut := strings.LastIndexByte(pod, '-'); cut > 0; cut = strings.LastIndexByte(pod[:cut], '-') {
			for _, w := range x.named[pod[:cut]] {
				if !yield(w) {
					return
				}
			}
		}
	}
}

// couldName reports whether a kind of controller could add this suffix to its name. An unknown kind is assumed to act as a Deployment.
func couldName(kind, suffix string) bool {
	if form := suffixes[kind]; form != nil || kind == "Pod" {
		return form != nil && form.MatchString(suffix)
	}
	hash, random, _ := strings.Cut(suffix, "-")
	return isTemplateHash(hash) && len(random) == randomLength && !strings.Contains(random, "-")
}

// matchTruncatedName matches what is left of a name that was too long. If two workloads match, it returns neither.
func (x *ownerIndex) matchTruncatedName(stem string) (only *api.QueriedWorkload) {
	for _, w := range x.workloads {
		rest, within := strings.CutPrefix(stem, w.Name+"-")
		cutInSuffix := within && (w.Kind == "Deployment" && hashForm.MatchString(rest) ||
			w.Kind == "CronJob" && strings.Trim(rest, "0123456789") == "")
		if w.Kind != "Pod" && w.Kind != "StatefulSet" && (cutInSuffix || strings.HasPrefix(w.Name+"-", stem)) {
			if only != nil {
				return nil
			}
			only = w
		}
	}
	return only
}
