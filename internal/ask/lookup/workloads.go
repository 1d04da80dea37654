// Package lookup finds the workloads and nodes that users name, and suggests what they meant where it finds none.
package lookup

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/text/english"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// shortKinds are kubectl's and docker's short names.
var shortKinds = map[string]string{
	"po": "pod", "deploy": "deployment", "rs": "replicaset", "rc": "replicationcontroller",
	"sts": "statefulset", "ds": "daemonset", "cj": "cronjob", "svc": "service",
}

func isKind(typed, kind string) bool {
	typed, _, _ = strings.Cut(strings.ToLower(typed), ".")
	kind, _, _ = strings.Cut(strings.ToLower(kind), ".")
	return cmp.Or(shortKinds[typed], typed) == kind || typed == kind+"s"
}

// Workload finds the one workload or pod that a name stands for. What precedes a
// slash is a kind, or else a namespace, since that is how reports print names.
func Workload(all []*sim.Outcome, given, namespace string) (*sim.Outcome, error) {
	outcomes := InNamespace(all, namespace)
	prefix, name, qualified := strings.Cut(given, "/")
	if !qualified {
		name = given
	}
	// As -n is also the namespace of the files' objects, it cannot always be changed to reach another.
	if qualified && slices.ContainsFunc(all, func(o *sim.Outcome) bool { return o.Workload.Namespace == prefix && o.Workload.Name == name }) {
		outcomes = InNamespace(all, prefix)
	}
	matches := func(w *model.Workload) bool {
		return w.Name == name && (!qualified || isKind(prefix, w.Kind) || prefix == w.Namespace)
	}
	found := slices.DeleteFunc(slices.Clone(outcomes), func(o *sim.Outcome) bool { return !matches(o.Workload) })
	if len(found) == 0 || qualified && isKind(prefix, "Pod") {
		found = nil
		for _, o := range outcomes {
			if pod := o.Only("Pod", name); pod != nil && matches(pod.Workload) {
				found = append(found, pod)
			}
		}
	}
	switch len(found) {
	case 0:
		return nil, notFound(all, given, name, namespace)
	case 1:
		return found[0], nil
	}
	const mostListed = 8
	var names []string
	for _, o := range found[:min(len(found), mostListed)] {
		names = append(names, o.Workload.String())
	}
	if hidden := len(found) - mostListed; hidden > 0 {
		names = append(names, english.Count(hidden, "other"))
	}
	return nil, fmt.Errorf("%q could be %s; choose with KIND/NAME and -n", given, strings.Join(names, " or "))
}

// notFound suggests what was meant. The name is what was given, less its kind or namespace.
func notFound(all []*sim.Outcome, given, name, namespace string) error {
	var names []string
	for _, o := range InNamespace(all, namespace) {
		if strings.HasSuffix(o.Workload.Name, "_"+name) {
			return fmt.Errorf("the plan has no workload %q; a service goes by its stack's name too, as in %s", given, o.Workload.Name)
		}
		names = append(names, o.Workload.Name)
	}
	where, hint := "", spelling.Hint(name, names)
	if namespace != "" {
		where = " in namespace " + namespace
	}
	if i := slices.IndexFunc(all, func(o *sim.Outcome) bool { return o.Workload.Name == name }); i >= 0 {
		hint = "; it has " + all[i].Workload.String()
	}
	return fmt.Errorf("the plan has no workload or pod %q%s%s", given, where, hint)
}

// InNamespace returns a copy of the outcomes that -n leaves. Swarm's have no namespace, and always stay.
func InNamespace(outcomes []*sim.Outcome, namespace string) []*sim.Outcome {
	return slices.DeleteFunc(slices.Clone(outcomes), func(o *sim.Outcome) bool {
		return namespace != "" && o.Workload.Namespace != namespace && o.Workload.Namespace != ""
	})
}

// WorkloadsToSize returns the named workloads, or else those of the files, or else those of the cluster.
func WorkloadsToSize(all []*sim.Outcome, names []string, namespace string) (chosen []*model.Workload, err error) {
	for _, name := range names {
		found, err := Workload(all, name, namespace)
		if err != nil {
			return nil, err
		}
		if w := found.Whole().Workload; !slices.Contains(chosen, w) {
			chosen = append(chosen, w)
		}
	}
	if len(names) > 0 {
		return chosen, nil
	}
	inFiles := slices.ContainsFunc(all, func(o *sim.Outcome) bool { return o.Workload.Intended })
	for _, o := range InNamespace(all, namespace) {
		if o.Workload.Intended == inFiles {
			chosen = append(chosen, o.Workload)
		}
	}
	switch {
	case chosen != nil:
		return chosen, nil
	case namespace != "":
		return nil, fmt.Errorf("the inputs hold no workload to size in namespace %s", namespace)
	}
	return nil, errors.New("the inputs hold no workload to size")
}
