package kube

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// operatorObject is a custom resource of the files that makes pods. berth cannot add rules to it, only look for them.
type operatorObject struct {
	ownerRef
	at   model.Source
	spec jsontext.Value
	// podNamespace is where its pods run.
	podNamespace string
}

func (r reading) keepOperatorObject() {
	own := r.ownRef()
	// Flux and Argo CD deploy into a namespace other than their object's.
	namespace := cmp.Or(r.text("/spec/targetNamespace"), r.text("/spec/destination/namespace"), own.namespace)
	r.operatorObjects.put(own, operatorObject{own, r.doc.Start, r.doc.Value("/spec").Clone(), namespace})
}

// ConfinementNotes returns a note for each custom resource whose pods would miss the rules of the policy.
// One in a namespace that the policy refuses is refused itself, and needs none.
func (in *Inputs) ConfinementNotes() (notes []note.Note) {
	if !in.own.Policy().HasTenants() {
		return nil
	}
	for _, object := range in.operatorObjects.values {
		pod := &corev1.Pod{}
		pod.Namespace = object.podNamespace
		intent, refusal := in.intentOf(pod, locator{}, false)
		if refusal != nil || confines(object.spec, hardRules(&intent)) {
			continue
		}
		var rules []string
		for _, rule := range intent.Hard {
			rules = append(rules, rule.String())
		}
		subject, wanted := object.subject(), strings.Join(rules, " and ")
		n := note.OperatorShared.New("%s may make pods through its operator, and berth assumes that they keep off tenants' nodes; "+
			"to be sure, require %s in its node affinity", subject, wanted)
		if tenant := in.own.Policy().OwnerOfNamespace(pod.Namespace); tenant != nil {
			n = note.OperatorUnconfined.New("%s may make pods through its operator, and berth cannot give them the rules of tenant %s; "+
				"require %s in each nodeSelector or node affinity that it takes", subject, tenant.Name, wanted)
		}
		notes = append(notes, n.At(object.at).About(subject))
	}
	return notes
}

// checkOperatorNamespace refuses a custom resource that makes pods in a namespace named like a tenant's.
func (in *Inputs) checkOperatorNamespace(own ownerRef) error {
	own.namespace = cmp.Or(own.namespace, in.defaultNamespace)
	object, found := in.operatorObjects.get(own)
	if !found {
		return nil
	}
	return policy.CheckNamespace(in.own.Policy(), object.podNamespace)
}

func (b *builder) operatorRefusal(own ownerRef) string {
	if bad, refused := errors.AsType[*document.Error](b.checkOperatorNamespace(own)); refused {
		return bad.Rejection()
	}
	return ""
}

// confines reports whether a custom resource's spec has node rules, and gives the wanted ones to each group of pods that it shows.
func confines(spec jsontext.Value, wanted []model.NodeRule) bool {
	found := confinementOf(spec, wanted)
	return found.ruled && !found.weak && !found.loose
}

// confinement is what a part of a custom resource shows.
type confinement struct {
	// ruled is set if it has node rules, and weak if some of those ask too little.
	ruled, weak bool
	// loose is set if it has a group of pods that no rules cover.
	loose bool
}

// groupFields mark a part of a custom resource as a group of pods.
var groupFields = []string{"containers", "replicas", "replicaCount", "instances", "count", "members"}

func confinementOf(value jsontext.Value, wanted []model.NodeRule) (c confinement) {
	var fields map[string]jsontext.Value
	var parts []jsontext.Value
	if json.Unmarshal(value, &fields) != nil && json.Unmarshal(value, &parts) != nil {
		return c
	}
	rules, hasRules := rulesAmong(fields)
	if hasRules {
		delete(fields, "affinity")
	}
	for _, part := range slices.AppendSeq(parts, maps.Values(fields)) {
		inner := confinementOf(part, wanted)
		c = confinement{c.ruled || inner.ruled, c.weak || inner.weak, c.loose || inner.loose}
	}
	switch {
	case hasRules:
		// Operators apply such rules to the groups beneath them that have none of their own.
		c.ruled, c.loose = true, false
		c.weak = c.weak || slices.ContainsFunc(wanted, func(rule model.NodeRule) bool { return !rule.ImpliedBy(rules) })
	case !c.ruled && slices.ContainsFunc(groupFields, func(name string) bool { return fields[name] != nil }):
		c.loose = true
	}
	return c
}

// rulesAmong reads an object's nodeSelector and nodeAffinity, which operators put either in it or under its affinity.
func rulesAmong(fields map[string]jsontext.Value) (rules []model.NodeRule, found bool) {
	var affinity map[string]jsontext.Value
	_ = json.Unmarshal(fields["affinity"], &affinity) // it may be absent
	for _, holder := range []map[string]jsontext.Value{fields, affinity} {
		spec := &corev1.PodSpec{Affinity: &corev1.Affinity{}}
		hasSelector := json.Unmarshal(holder["nodeSelector"], &spec.NodeSelector) == nil
		hasAffinity := json.Unmarshal(holder["nodeAffinity"], &spec.Affinity.NodeAffinity) == nil
		found = found || hasSelector || hasAffinity
		rules = append(rules, assuredRules(spec)...)
	}
	return rules, found
}

// compileOther judges a document that has no pod template which berth could edit.
func (in *Inputs) compileOther(doc *document.Document) error {
	if (!isModelled(doc) || object.MayBeCustom(doc.APIVersion)) && strings.Contains(string(doc.JSON), `"`+blockAnnotation+`":`) {
		return document.Errorf(doc.Start, "this %s has a placement block, but berth does not know how such an object makes pods", doc.Kind)
	}
	return in.checkOperatorNamespace(reading{Inputs: in, doc: doc, origin: FromFile, namespaced: true}.ownRef())
}
