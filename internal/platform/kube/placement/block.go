// Package placement works out what a pod's placement block and the Policy ask of it, in Kubernetes' terms.
package placement

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// Rules is what a pod's placement block and the Policy ask, with the workloads that it names looked up.
type Rules struct {
	policy.Resolved
	AntiAffinities []AntiAffinity
}

// RulesOf returns what a pod's block and the policy ask of it. daemon says whether a DaemonSet owns it.
// The pod must be as it was written: a rule that admission adds does not count as clashing with the block.
func RulesOf(objects *store.Store, pod *corev1.Pod, l object.Locator, daemon bool) (Rules, error) {
	return RulesCheckedBy(objects, pod, l, daemon, checkRequirement)
}

// RulesCheckedBy is RulesOf with another test of each label and value.
func RulesCheckedBy(
	objects *store.Store, pod *corev1.Pod, l object.Locator, daemon bool, check func(model.Requirement) error,
) (Rules, error) {
	text, hasBlock := pod.Annotations[object.BlockAnnotation]
	if !hasBlock && !objects.Config.Policy().HasTenants() {
		return Rules{}, nil
	}
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	w := policy.Workload{Tenant: objects.Config.Policy().OwnerOfNamespace(pod.Namespace), PerNode: daemon || static}
	var unreadable error
	if hasBlock {
		w.Block, unreadable = policy.ParseBlock(text, inBlock(l))
		w.NativeRules = writtenRules(&pod.Spec, l)
	}
	dialect := policy.Dialect{Keys: objects.LabelKeys(), Attribute: model.Label, Check: check}
	resolved, err := policy.Resolve(objects.Config.Policy(), dialect, w)
	separations, unknown := antiAffinities(objects, pod, resolved.Apart)
	return Rules{resolved, separations}, cmp.Or(policy.CheckNamespace(objects.Config.Policy(), pod.Namespace), unreadable, err, unknown)
}

var literalBlock = regexp.MustCompile(`berth/placement["']?: *\|`)

// inBlock finds the parts of a block. They have lines of their own only in a literal scalar.
func inBlock(l object.Locator) policy.Locate {
	start, ownLines := l.At(object.BlockPointer), l.Doc != nil && literalBlock.Match(l.Doc.Text())
	return func(pointer jsontext.Pointer, line int) model.Source {
		at := start
		at.Field += string(pointer)
		if ownLines {
			at.Line += line
		}
		return at
	}
}

func checkRequirement(r model.Requirement) error {
	if r.Scope == model.InName {
		if validation.IsDNS1123Subdomain(r.Values[0]) != nil {
			return fmt.Errorf("%q is not a node's name", r.Values[0])
		}
		return nil
	}
	if validation.IsQualifiedName(r.Key) != nil {
		return fmt.Errorf("%q is not a label key", r.Key)
	}
	for _, value := range r.Values {
		if validation.IsValidLabelValue(value) != nil {
			return fmt.Errorf("%q is not a label value", value)
		}
	}
	return nil
}

// CheckWithVariables lets through what a later step, such as envsubst, will fill in.
func CheckWithVariables(r model.Requirement) error {
	filled := r
	filled.Key, filled.Values = manifest.Variable.ReplaceAllString(r.Key, "x"), nil
	for _, value := range r.Values {
		filled.Values = append(filled.Values, manifest.Variable.ReplaceAllString(value, "x"))
	}
	if checkRequirement(filled) == nil {
		return nil
	}
	return checkRequirement(r)
}

// writtenRules lists what a pod says natively about node labels and names.
func writtenRules(spec *corev1.PodSpec, l object.Locator) (all []policy.NativeRule) {
	add := func(term model.Term, at model.Source) {
		for _, r := range term {
			if r.Operator == model.In && (r.Scope == model.InName || r.Key == corev1.LabelHostname) {
				all = append(all, policy.NativeRule{Attribute: model.NodeName, Source: at})
			}
			if r.Scope == model.InLabels {
				all = append(all, policy.NativeRule{Attribute: r.Attribute, Source: at})
			}
		}
	}
	if spec.NodeName != "" {
		all = append(all, policy.NativeRule{Attribute: model.NodeName, Source: l.At("/spec/nodeName")})
	}
	for _, rule := range convert.NodeRules(spec, l) {
		add(slices.Concat(rule.AnyOf...), rule.Source)
	}
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		for i, preferred := range spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
			term, _ := convert.NodeTerm(preferred.Preference)
			add(term, l.At("/spec/affinity/nodeAffinity/%s/%d", admit.PreferredField, i))
		}
	}
	for i, c := range spec.TopologySpreadConstraints {
		all = append(all, policy.NativeRule{
			Attribute: model.Label(c.TopologyKey), Spreads: true, Source: l.At("/spec/topologySpreadConstraints/%d", i),
		})
	}
	return all
}
