package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// Compile writes a document's block, and what the policy asks of it, as native rules.
// A gang is left for the scheduler of the given name, which is berth.
func (in *Inputs) Compile(doc *document.Document, editor *document.Editor, scheduler string) (result policy.Compiled) {
	alone := NewInputs(in.defaultNamespace, &config.Set{})
	if err := alone.Add(doc, FromFile); err != nil {
		return policy.Compiled{Errors: []error{err}}
	}
	pod, l := alone.onlyPod(doc)
	if pod == nil {
		if err := in.compileOther(doc); err != nil {
			result.Errors = append(result.Errors, err)
		}
		return result
	}
	if in.own.Policy().HasTenants() && validation.IsDNS1123Label(pod.Namespace) != nil {
		return policy.Compiled{Errors: []error{document.Errorf(doc.At("/metadata/namespace"),
			"the namespace decides whose tenant rules apply, and %.63q is not the name of one; fill it in before compiling", pod.Namespace)}}
	}
	pod = in.withoutOutdatedRules(editor, pod, l, doc.Kind == kindDaemonSet)
	intent, err := in.checkedIntent(pod, l, doc.Kind == kindDaemonSet, checkWithVariables)
	if err != nil {
		return policy.Compiled{Errors: []error{err}}
	}
	if intent.Gang > 0 && pod.Spec.SchedulerName != scheduler {
		return policy.Compiled{Errors: []error{document.Errorf(intent.GangSource,
			"the stock scheduler cannot start pods as a gang; run berth schedule and set schedulerName: %s, or take the gang out", scheduler)}}
	}
	c := compiler{templateEditor: &templateEditor{Editor: editor, prefix: l.prefix}, pod: pod}
	c.write(&intent)
	for _, line := range compromises(&intent, pod.Labels) {
		result.Alterations = append(result.Alterations, fmt.Sprintf("%s %s: %s", doc.Kind, pod.Name, line))
	}
	return result
}

// recogniseCompiled compares the files with the cluster in their compiled form. One that the cluster
// runs compiled replaces no pod, and one that it runs as written replaces them all to gain its rules.
func (in *Inputs) recogniseCompiled() {
	for _, c := range in.controllers.values {
		if c.intended && c.doc != nil && in.own.Policy().HasTenants() && c.doc.Has(recordPointer) {
			c.template = in.withoutOutdatedRules(document.Edit(c.doc), c.template, c.locator(), c.kind == kindDaemonSet)
		}
		_, hasBlock := c.template.Annotations[blockAnnotation]
		if c.live == nil || c.doc == nil || !hasBlock && !in.own.Policy().HasTenants() {
			continue
		}
		asWritten := c.fingerprint == c.live.fingerprint || c.mayEqual(c.live)
		if asWritten && c.template.Spec.SchedulerName == OwnScheduler {
			continue // it needs no compiling
		}
		editor := document.Edit(c.doc)
		in.Compile(c.doc, editor, c.template.Spec.SchedulerName)
		text, err := editor.Text()
		compiled := NewInputs(in.defaultNamespace, &config.Set{})
		compiled.savedFingerprints, compiled.liveObjects = in.savedFingerprints, in.liveObjects
		compiled.controllers.put(c.ownerRef, c.live)
		reader := document.Reader{Visit: func(doc *document.Document) error { return compiled.Add(doc, FromFile) }}
		if err != nil || reader.Read(c.at.File, strings.NewReader(text)) != nil {
			continue
		}
		if result := compiled.controllers.values[0]; asWritten || result.fingerprint == c.live.fingerprint || result.mayEqual(c.live) {
			c.identity = result.identity
		}
	}
}

// onlyPod returns the pod of the one document that was added, with the labels that its controller will add.
func (in *Inputs) onlyPod(doc *document.Document) (*corev1.Pod, locator) {
	if len(in.controllers.values) > 0 {
		c := in.controllers.values[0]
		pod := c.newPod()
		if c.kind == kindDeployment {
			pod.Labels = withLabel(pod.Labels, appsv1.DefaultDeploymentUniqueLabelKey, c.standInHash())
		} else if c.job != nil {
			pod.Labels = withLabel(pod.Labels, batchv1.JobNameLabel, c.name)
		}
		return pod, locator{doc: doc, prefix: c.templatePointer}
	}
	for _, entry := range in.pods.values {
		if entry.variant != nil {
			pod := entry.variant.pod()
			pod.Name = entry.name
			return pod, locator{doc: doc}
		}
	}
	return nil, locator{}
}

// compiler edits one template. It keeps the pod's nodeSelector in step with the text.
type compiler struct {
	*templateEditor
	pod *corev1.Pod
}

func (c *compiler) write(intent *intent) {
	native, recorded := assuredRules(c.pod.Spec.DeepCopy()), recordOf(c.Editor)
	for i, rule := range hardRules(intent) {
		r := intent.Hard[i].Requirement
		value, taken := c.pod.Spec.NodeSelector[r.Key]
		// A selector is plainer than an affinity, and unlike one it reaches a DaemonSet's pods.
		switch selectable := r.Scope == model.InLabels && r.Operator == model.In && len(r.Values) == 1; {
		case selectable && !taken:
			c.Set(string(jsontext.Pointer(c.prefix+"/spec/nodeSelector").AppendToken(r.Key)), r.Values[0])
			c.pod.Spec.NodeSelector = withLabel(c.pod.Spec.NodeSelector, r.Key, r.Values[0])
		case selectable && value == r.Values[0], rule.ImpliedBy(native):
			continue
		default:
			c.require(r)
		}
		if !intent.Hard[i].InBlock && !slices.Contains(recorded, r.String()) {
			recorded = append(recorded, r.String())
		}
	}
	// A pod's rules cannot change once it exists, so it has no use for a record.
	if c.prefix != "" {
		writeRecord(c.Editor, recorded)
	}
	for _, rule := range intent.Soft {
		c.setObject(c.prefix+"/spec/affinity/nodeAffinity/"+admit.PreferredField+"/-",
			corev1.PreferredSchedulingTerm{Weight: preferenceWeight, Preference: termOf(rule.Requirement)})
	}
	for _, level := range intent.Spread {
		c.setObject(c.prefix+"/spec/topologySpreadConstraints/-", spreadOver(level.Key, c.pod.Labels))
	}
	for _, other := range intent.separations {
		c.setObject(c.prefix+"/spec/affinity/podAntiAffinity/"+admit.RequiredField+"/-", other.term())
	}
	if intent.Gang > 0 {
		c.Set(c.prefix+blockPointer, fmt.Sprintf("gang: %d", intent.Gang))
	} else {
		c.Remove(c.prefix + blockPointer)
	}
	for _, owner := range ownerPointers(c.prefix) {
		c.Remove(owner + blockPointer)
	}
}

// assuredRules returns the node rules that will hold however a spec's variables are filled in. It changes the spec.
func assuredRules(spec *corev1.PodSpec) []model.NodeRule {
	for _, term := range cmp.Or(requiredNodeAffinity(spec), &corev1.NodeSelector{}).NodeSelectorTerms {
		for i, r := range term.MatchExpressions {
			// As it stands its term admits no node, and so would be passed over.
			if _, readable := nodeTerm(corev1.NodeSelectorTerm{MatchExpressions: term.MatchExpressions[i : i+1]}); !readable {
				term.MatchExpressions[i] = corev1.NodeSelectorRequirement{Key: r.Key, Operator: corev1.NodeSelectorOpExists}
			}
		}
	}
	return nodeRules(spec, locator{})
}

// require adds a requirement to each of the required terms, since any one of them admits a node.
func (c *compiler) require(r model.Requirement) {
	term, pointer := termOf(r), c.prefix+requiredTermsPointer
	if c.Get(pointer+"/0") == nil {
		c.setObject(pointer+"/-", term)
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
			c.setObject(at+"/"+list+"/-", requirement)
		}
	}
}

func termOf(r model.Requirement) corev1.NodeSelectorTerm {
	one := []corev1.NodeSelectorRequirement{{Key: r.Key, Operator: corev1.NodeSelectorOperator(r.Operator), Values: r.Values}}
	if r.Scope == model.InName {
		one[0].Key = metav1.ObjectNameField
		return corev1.NodeSelectorTerm{MatchFields: one}
	}
	return corev1.NodeSelectorTerm{MatchExpressions: one}
}

// Refusals words each object of the files that an API server would not take. One with a variable in it is not judged as it stands.
func (in *Inputs) Refusals() (lines []string) {
	scenario := in.Scenario()
	for _, object := range scenario.Refused {
		lines = append(lines, fmt.Sprintf("%s: the cluster would refuse %s: %s", object.Source, object.Subject, object.Reason))
	}
	for _, w := range scenario.Workloads {
		template := w.Template
		if template == nil && len(w.Replicas) > 0 {
			template = w.Replicas[0].Template
		}
		l, _ := in.textOf(w)
		if template != nil && template.RejectedWhole && l.doc != nil && !manifest.Variable.Match(l.doc.JSON) {
			lines = append(lines, fmt.Sprintf("the cluster would refuse %s: %s", w, template.Rejection))
		}
	}
	return lines
}

// NamespaceAssumed returns a warning if a document's rules rest on a namespace that it does not state.
func (in *Inputs) NamespaceAssumed(doc *document.Document) string {
	makesPods := kindOf(doc) == kindPod || object.IsWorkload(kindOf(doc))
	var stated string
	_ = json.Unmarshal(doc.Value("/metadata/namespace"), &stated) // it may be absent
	if !makesPods || !in.own.Policy().HasTenants() || stated != "" {
		return ""
	}
	return fmt.Sprintf("objects with no namespace are compiled for %s, and must be applied there; -n chooses another", in.defaultNamespace)
}
