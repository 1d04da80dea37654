package kube

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/policy"
)

// recordPointer leads to the annotation that lists the rules which compile wrote for the policy.
// It is on the workload and not on its template, so that it starts no rollout.
var recordPointer = annotationPointer(policy.PolicyRecord)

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
func (in *Inputs) withoutOutdatedRules(e *document.Editor, pod *corev1.Pod, l locator, daemon bool) *corev1.Pod {
	recorded := recordOf(e)
	if recorded == nil || !in.own.Policy().HasTenants() {
		return pod
	}
	// Its own rules are left out, or the earlier ones would be taken to clash with the block.
	intent, err := in.checkedIntent(&corev1.Pod{ObjectMeta: pod.ObjectMeta}, l, daemon, checkWithVariables)
	if err != nil {
		return pod
	}
	var kept, outdated []string
	for _, text := range recorded {
		if slices.ContainsFunc(intent.Hard, func(rule policy.Rule) bool { return !rule.InBlock && rule.String() == text }) {
			kept = append(kept, text)
		} else {
			outdated = append(outdated, text)
		}
	}
	if outdated == nil {
		return pod
	}
	writeRecord(e, kept)
	removeNodeRules(e, l.prefix, &pod.Spec, outdated)
	revised := pod.DeepCopy()
	revised.Spec.NodeSelector, revised.Spec.Affinity = nil, nil
	// These were decoded once already, and may be absent now.
	_ = json.Unmarshal(e.Get(l.prefix+"/spec/nodeSelector"), &revised.Spec.NodeSelector)
	_ = json.Unmarshal(e.Get(l.prefix+"/spec/affinity"), &revised.Spec.Affinity)
	return revised
}

func removeNodeRules(e *document.Editor, prefix string, spec *corev1.PodSpec, rules []string) {
	for _, r := range equalities(spec.NodeSelector) {
		if slices.Contains(rules, r.String()) {
			e.Remove(string(jsontext.Pointer(prefix + "/spec/nodeSelector").AppendToken(r.Key)))
		}
	}
	required := requiredNodeAffinity(spec)
	if required == nil {
		return
	}
	// The later ones go first, so that the earlier keep their positions.
	for i, term := range slices.Backward(required.NodeSelectorTerms) {
		removed := map[string]bool{}
		for j := range slices.Backward(term.MatchExpressions) {
			one, _ := nodeTerm(corev1.NodeSelectorTerm{MatchExpressions: term.MatchExpressions[j : j+1]})
			// compile appends its rule, so an equal one ahead of it is the author's.
			if text := one.String(); slices.Contains(rules, text) && !removed[text] {
				removed[text] = true
				e.Remove(fmt.Sprint(prefix, requiredTermsPointer, "/", i, "/matchExpressions/", j))
			}
		}
	}
}
