package compile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/placement"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/read"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// recordPointer leads to the annotation that lists the rules which compile wrote for the policy.
// It is on the workload and not on its template, so that it starts no rollout.
var recordPointer = object.AnnotationPointer(policy.PolicyRecord)

// recordSeparator is not a comma, since a rule's values are joined by those.
const recordSeparator = "; "

func recordOf(e *document.Editor) []string {
	var text string
	if json.Unmarshal(e.Get(recordPointer), &text) != nil || text == "" {
		return nil
	}
	return strings.Split(text, recordSeparator)
}

func writeRecord(e *document.Editor, rules []string) {
	switch {
	case slices.Equal(rules, recordOf(e)):
	case len(rules) == 0:
		e.Remove(recordPointer)
	default:
		e.Set(recordPointer, strings.Join(rules, recordSeparator))
	}
}

// withoutOutdatedRules takes from a document the rules that an earlier compile wrote for the policy, and that the policy
// no longer asks for. It returns the pod as it then stands. With no tenants to go by, it takes nothing.
func withoutOutdatedRules(objects *store.Store, e *document.Editor, pod *corev1.Pod, l object.Locator, daemon bool) *corev1.Pod {
	recorded := recordOf(e)
	if recorded == nil || !objects.Config.Policy().HasTenants() {
		return pod
	}
	// Its own rules are left out, or the earlier ones would be taken to clash with the block.
	asked, err := placement.RulesCheckedBy(objects, &corev1.Pod{ObjectMeta: pod.ObjectMeta}, l, daemon, placement.CheckWithVariables)
	if err != nil {
		return pod
	}
	var kept, outdated []string
	for _, text := range recorded {
		if slices.ContainsFunc(asked.Hard, func(rule policy.Rule) bool { return !rule.InBlock && rule.String() == text }) {
			kept = append(kept, text)
		} else {
			outdated = append(outdated, text)
		}
	}
	if outdated == nil {
		return pod
	}
	writeRecord(e, kept)
	removeNodeRules(e, l.Prefix, &pod.Spec, outdated)
	revised := pod.DeepCopy()
	revised.Spec.NodeSelector, revised.Spec.Affinity = nil, nil
	// These were decoded once already, and may be absent now.
	_ = json.Unmarshal(e.Get(l.Prefix+"/spec/nodeSelector"), &revised.Spec.NodeSelector)
	_ = json.Unmarshal(e.Get(l.Prefix+"/spec/affinity"), &revised.Spec.Affinity)
	return revised
}

func removeNodeRules(e *document.Editor, prefix string, spec *corev1.PodSpec, rules []string) {
	for _, r := range convert.Equalities(spec.NodeSelector) {
		if slices.Contains(rules, r.String()) {
			e.Remove(string(jsontext.Pointer(prefix + "/spec/nodeSelector").AppendToken(r.Key)))
		}
	}
	required := podspec.RequiredNodeAffinity(spec)
	if required == nil {
		return
	}
	// The later ones go first, so that the earlier keep their positions.
	for i, term := range slices.Backward(required.NodeSelectorTerms) {
		removed := map[string]bool{}
		for j := range slices.Backward(term.MatchExpressions) {
			one, _ := convert.NodeTerm(corev1.NodeSelectorTerm{MatchExpressions: term.MatchExpressions[j : j+1]})
			// compile appends its rule, so an equal one ahead of it is the author's.
			if text := one.String(); slices.Contains(rules, text) && !removed[text] {
				removed[text] = true
				e.Remove(fmt.Sprint(prefix, convert.RequiredTermsPointer, "/", i, "/matchExpressions/", j))
			}
		}
	}
}

// MatchToCluster returns the objects with the files' controllers compared with the cluster's in their compiled form.
// One that the cluster runs compiled replaces no pod, and one that it runs as written replaces them all to gain its rules.
func MatchToCluster(objects *store.Store) *store.Store {
	hasTenants := objects.Config.Policy().HasTenants()
	var matched []*store.Controller
	for _, c := range objects.Controllers.Values {
		if !c.FromFile || c.Kept == nil || c.Operated != nil || !c.HasBlock() && !hasTenants {
			continue
		}
		own := *c
		if hasTenants && c.Doc().Has(recordPointer) {
			pod := withoutOutdatedRules(objects, document.Edit(c.Doc()), c.Template.View(), c.Locator(), c.Kind == object.DaemonSet)
			own.Template = podspec.Compacted(pod)
		}
		if c.Live != nil {
			own.Identity = identityOnceApplied(objects, c)
		}
		matched = append(matched, &own)
	}
	return objects.WithControllers(matched)
}

// identityOnceApplied returns the identity of a controller's compiled form, if the cluster runs either that or the written one.
func identityOnceApplied(objects *store.Store, c *store.Controller) store.Identity {
	isLive := func(form *store.Controller) bool {
		return form.SameTemplate(c.Live) || form.MayEqual(c.Live)
	}
	scheduler := c.Template.SchedulerName()
	if isLive(c) && scheduler == object.OwnScheduler {
		return c.Identity // it needs no compiling
	}
	editor := document.Edit(c.Doc())
	Document(objects, c.Doc(), editor, scheduler)
	text, err := editor.Text()

	alone := read.New(objects.DefaultNamespace, &config.Set{})
	alone.Store().ClusterState = store.ClusterState{SavedFingerprints: objects.SavedFingerprints, LiveObjects: objects.LiveObjects}
	alone.Store().Controllers.Put(c.ID, c.Live)
	reader := document.Reader{Visit: func(doc *document.Document) error { return alone.Add(doc, store.FromFile) }}
	if err != nil || reader.Read(c.At.File, strings.NewReader(text)) != nil {
		return c.Identity
	}
	if compiled := alone.Store().Controllers.Values[0]; isLive(c) || isLive(compiled) {
		return compiled.Identity
	}
	return c.Identity
}
