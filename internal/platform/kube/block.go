package kube

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

const (
	blockAnnotation = "berth/placement"
	blockPointer    = "/metadata/annotations/berth~1placement"
	// OwnScheduler is the name under which `berth schedule` serves unless it is given another.
	OwnScheduler = "berth"
)

// intent is what a pod's block and the policy ask, with the workloads that it names looked up.
type intent struct {
	policy.Resolved
	separations []separation
}

// intentOf returns what a pod's block and the policy ask of it. The pod is as it was
// written, since what admission adds is not its author's to keep apart from the block.
func (in *Inputs) intentOf(pod *corev1.Pod, l locator, daemon bool) (intent, error) {
	return in.checkedIntent(pod, l, daemon, checkRequirement)
}

func (in *Inputs) checkedIntent(pod *corev1.Pod, l locator, daemon bool, check func(model.Requirement) error) (intent, error) {
	text, hasBlock := pod.Annotations[blockAnnotation]
	if !hasBlock && !in.own.Policy().HasTenants() {
		return intent{}, nil
	}
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	w := policy.Workload{Tenant: in.own.Policy().OwnerOfNamespace(pod.Namespace), PerNode: daemon || static}
	var unreadable error
	if hasBlock {
		w.Block, unreadable = policy.ParseBlock(text, l.inBlock())
		w.NativeRules = writtenRules(&pod.Spec, l)
	}
	resolved, err := policy.Resolve(in.own.Policy(), policy.Dialect{Keys: in.labelKeys(), Attribute: model.Label, Check: check}, w)
	separations, unknown := in.separations(pod, resolved.Apart)
	return intent{resolved, separations}, cmp.Or(policy.CheckNamespace(in.own.Policy(), pod.Namespace), unreadable, err, unknown)
}

var literalBlock = regexp.MustCompile(`berth/placement["']?: *\|`)

// inBlock finds the parts of a block. They have lines of their own only in a literal scalar.
func (l locator) inBlock() policy.Locate {
	start, ownLines := l.at(blockPointer), l.doc != nil && literalBlock.Match(l.doc.Text)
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

// checkWithVariables lets through what a later step, such as envsubst, will fill in.
func checkWithVariables(r model.Requirement) error {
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
func writtenRules(spec *corev1.PodSpec, l locator) (all []policy.NativeRule) {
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
		all = append(all, policy.NativeRule{Attribute: model.NodeName, Source: l.at("/spec/nodeName")})
	}
	for _, rule := range nodeRules(spec, l) {
		add(slices.Concat(rule.AnyOf...), rule.Source)
	}
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		for i, preferred := range spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
			term, _ := nodeTerm(preferred.Preference)
			add(term, l.at("/spec/affinity/nodeAffinity/%s/%d", admit.PreferredField, i))
		}
	}
	for i, c := range spec.TopologySpreadConstraints {
		all = append(all, policy.NativeRule{Attribute: model.Label(c.TopologyKey), Spreads: true, Source: l.at("/spec/topologySpreadConstraints/%d", i)})
	}
	return all
}

// ownerPointers leads to the objects around a pod template: its controller and, in a CronJob, the job's template.
func ownerPointers(podPointer string) []string {
	if podPointer == "" {
		return nil
	}
	return slices.Compact([]string{"", strings.TrimSuffix(podPointer, "/spec/template")})
}

// checkBlockPlace refuses a block that would be passed over: a misspelt one, or one beside the template.
func (r reading) checkBlockPlace(pod metav1.Object, podPointer string) error {
	if r.origin != FromFile {
		return nil
	}
	own := pod.GetAnnotations()[blockAnnotation]
	for _, owner := range ownerPointers(podPointer) {
		// A copy of the template's own block loses nothing.
		var beside string
		if json.Unmarshal(r.doc.Value(owner+blockPointer), &beside) == nil && beside != "" && beside != own {
			return r.errorAt(owner+blockPointer, "the placement block belongs in the pod template's annotations, at %s.metadata.annotations",
				document.FieldPath(jsontext.Pointer(podPointer)))
		}
	}
	for key := range pod.GetAnnotations() {
		if hint := spelling.Hint(key, []string{blockAnnotation}); hint != "" {
			return r.errorAt(podPointer+annotationPointer(key), "unknown annotation%s", hint)
		}
	}
	return nil
}
