// Package compile writes placement blocks and the Policy as Kubernetes' own rules: into manifests, and as admission policies.
package compile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/placement"
	"github.com/berth-scheduler/berth/internal/platform/kube/read"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// Document writes a document's block, and what the policy asks of it, as native rules.
// A gang is left for the scheduler of the given name, which is berth.
func Document(objects *store.Store, doc *document.Document, editor *document.Editor, scheduler string) policy.Compiled {
	if groups := groupsOf(objects, doc); groups != nil {
		return compileResource(objects, doc, groups, editor, scheduler)
	}
	return compileBuiltIn(objects, doc, compiler{Editor: editor}, scheduler)
}

func compileBuiltIn(objects *store.Store, doc *document.Document, c compiler, scheduler string) (result policy.Compiled) {
	alone := read.New(objects.DefaultNamespace, &config.Set{})
	if err := alone.Add(doc, store.FromFile); err != nil {
		return policy.Compiled{Errors: []error{err}}
	}
	pod, l := onlyPod(alone.Store(), doc)
	if pod == nil {
		if err := compileOther(objects, doc); err != nil {
			result.Errors = append(result.Errors, err)
		}
		return result
	}
	if objects.Config.Policy().HasTenants() && validation.IsDNS1123Label(pod.Namespace) != nil {
		return policy.Compiled{Errors: []error{document.Errorf(doc.At("/metadata/namespace"),
			"the namespace decides whose tenant rules apply, and %.63q is not the name of one; fill it in before compiling",
			pod.Namespace)}}
	}
	pod = withoutOutdatedRules(objects, c.Editor, pod, l, doc.Kind == object.DaemonSet)
	asked, err := placement.RulesCheckedBy(objects, pod, l, doc.Kind == object.DaemonSet, placement.CheckWithVariables)
	if err != nil {
		return policy.Compiled{Errors: []error{err}}
	}
	if asked.Gang > 0 && pod.Spec.SchedulerName != scheduler {
		return policy.Compiled{Errors: []error{document.Errorf(asked.GangSource,
			"the default scheduler cannot start pods as a gang; run berth schedule and set schedulerName: %s, or take the gang out",
			scheduler)}}
	}
	c.prefix, c.pod = l.Prefix, pod
	c.write(&asked)
	for _, line := range placement.Compromises(&asked, pod.Labels) {
		result.Alterations = append(result.Alterations, fmt.Sprintf("%s %s: %s", doc.Kind, pod.Name, line))
	}
	return result
}

// onlyPod returns the pod of the one document that was added, with the labels that its controller will add.
func onlyPod(objects *store.Store, doc *document.Document) (*corev1.Pod, object.Locator) {
	if len(objects.Controllers.Values) > 0 {
		c := objects.Controllers.Values[0]
		pod := c.NewPod()
		if c.Kind == object.Deployment {
			pod.Labels = object.WithKey(pod.Labels, appsv1.DefaultDeploymentUniqueLabelKey, c.TemplateHash())
		} else if c.Job != nil {
			pod.Labels = object.WithKey(pod.Labels, batchv1.JobNameLabel, c.Name)
		}
		return pod, object.Locator{Doc: doc, Prefix: c.TemplatePointer}
	}
	for _, entry := range objects.Pods.Values {
		if entry.Shared != nil {
			pod := entry.Shared.Pod()
			pod.Name = entry.Name
			return pod, object.Locator{Doc: doc}
		}
	}
	return nil, object.Locator{}
}

// compiler edits one template. It keeps the pod's nodeSelector in step with the text.
type compiler struct {
	*document.Editor
	// prefix is the JSON pointer of the template, and empty for a Pod.
	prefix string
	pod    *corev1.Pod
	// affinityOnly is set for a custom resource that has no nodeSelector.
	affinityOnly bool
}

func (c *compiler) write(asked *placement.Rules) {
	native, recorded := convert.AssuredRules(c.pod.Spec.DeepCopy()), recordOf(c.Editor)
	for i, rule := range placement.HardRules(asked) {
		r := asked.Hard[i].Requirement
		value, taken := c.pod.Spec.NodeSelector[r.Key]
		// A selector is plainer than an affinity, and unlike one it reaches a DaemonSet's pods.
		switch selectable := r.Scope == model.InLabels && r.Operator == model.In && len(r.Values) == 1 && !c.affinityOnly; {
		case selectable && !taken:
			c.Set(string(jsontext.Pointer(c.prefix+"/spec/nodeSelector").AppendToken(r.Key)), r.Values[0])
			c.pod.Spec.NodeSelector = object.WithKey(c.pod.Spec.NodeSelector, r.Key, r.Values[0])
		case selectable && value == r.Values[0], rule.ImpliedBy(native):
			continue
		default:
			c.require(r)
		}
		if !asked.Hard[i].InBlock && !slices.Contains(recorded, r.String()) {
			recorded = append(recorded, r.String())
		}
	}
	// A pod's rules cannot change once it exists, so it has no use for a record.
	if c.prefix != "" {
		writeRecord(c.Editor, recorded)
	}
	for _, rule := range asked.Soft {
		object.SetSparse(c.Editor, c.prefix+"/spec/affinity/nodeAffinity/"+admit.PreferredField+"/-",
			corev1.PreferredSchedulingTerm{Weight: placement.PreferenceWeight, Preference: convert.NodeSelectorTerm(rule.Requirement)})
	}
	for _, level := range asked.Spread {
		object.SetSparse(c.Editor, c.prefix+"/spec/topologySpreadConstraints/-", placement.SpreadOver(level.Key, c.pod.Labels))
	}
	for _, other := range asked.AntiAffinities {
		object.SetSparse(c.Editor, c.prefix+"/spec/affinity/podAntiAffinity/"+admit.RequiredField+"/-", other.Term())
	}
	if asked.Gang > 0 {
		c.Set(c.prefix+object.BlockPointer, fmt.Sprintf("gang: %d", asked.Gang))
	} else {
		c.Remove(c.prefix + object.BlockPointer)
	}
	for _, owner := range object.OwnerPointers(c.prefix) {
		c.Remove(owner + object.BlockPointer)
	}
}

// require adds a requirement to each of the required terms, since any one of them admits a node.
func (c *compiler) require(r model.Requirement) {
	term, pointer := convert.NodeSelectorTerm(r), c.prefix+convert.RequiredTermsPointer
	if c.Get(pointer+"/0") == nil {
		object.SetSparse(c.Editor, pointer+"/-", term)
		return
	}
	list := "matchExpressions"
	requirement := slices.Concat(term.MatchExpressions, term.MatchFields)[0]
	if r.Scope == model.InName {
		list = "matchFields"
	}
	for i := 0; c.Get(fmt.Sprint(pointer, "/", i)) != nil; i++ {
		// An empty term admits no node, and must not begin to.
		if at := fmt.Sprint(pointer, "/", i); c.Get(at+"/matchExpressions/0") != nil || c.Get(at+"/matchFields/0") != nil {
			object.SetSparse(c.Editor, at+"/"+list+"/-", requirement)
		}
	}
}

// NamespaceAssumed returns a warning if a document's rules rest on a namespace that it does not state.
func NamespaceAssumed(objects *store.Store, doc *document.Document) string {
	makesPods := object.KindOf(doc) == object.Pod || object.IsWorkload(object.KindOf(doc)) || groupsOf(objects, doc) != nil
	var stated string
	_ = json.Unmarshal(doc.Value("/metadata/namespace"), &stated) // it may be absent
	if !makesPods || !objects.Config.Policy().HasTenants() || stated != "" {
		return ""
	}
	return fmt.Sprintf("objects with no namespace are compiled for %s, and must be applied there; -n chooses another",
		objects.DefaultNamespace)
}

// compileOther judges a document that has no pod template which berth could edit.
func compileOther(objects *store.Store, doc *document.Document) error {
	if (!object.IsReadWhole(doc) || object.MayBeCustom(doc.APIVersion)) &&
		strings.Contains(string(doc.JSON), `"`+object.BlockAnnotation+`":`) {
		return document.Errorf(doc.Start, "this %s has a placement block, but berth does not know how such an object makes pods", doc.Kind)
	}
	return placement.CheckOperatorNamespace(objects, read.IDOf(objects, doc))
}
