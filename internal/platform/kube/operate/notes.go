package operate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/custom"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// say adds a note about a resource, at one of its fields.
func (o *operator) say(c *change, kind *note.Kind, pointer, format string, args ...any) {
	o.notes = append(o.notes, kind.New(format, args...).At(c.wanted.Doc.At(pointer)).About(c.wanted.Subject()))
}

// gapIfIntended is silent on the cluster's own resources, whose pods count as they are.
func (o *operator) gapIfIntended(c *change, pointer, format string, args ...any) {
	if c.isIntended {
		o.say(c, note.OperatorPods, pointer, format, args...)
	}
}

func (o *operator) noteMissingObject(c *change) {
	o.gapIfIntended(c, "", "%s takes its pods' settings from %s, which the inputs lack; they are not in this plan",
		c.wanted.Subject(), c.wanted.Uses.Subject())
}

// noteGaps names the fields that the table does not follow. Where the files change nothing, they matter only if a pod needs a node.
func (o *operator) noteGaps(c *change) {
	r := c.wanted
	for _, gap := range r.Gaps {
		isOld := c.live != nil && slices.Contains(c.live.Gaps, gap) && !changesField(c, gap.Pointer)
		effect := fmt.Sprintf("%s %s", document.FieldPath(jsontext.Pointer(gap.Pointer)), gap.Effect)
		switch {
		case gap.When == custom.OnUpdate && !c.replaces, gap.When == custom.UnlessSeen && isOld && !c.unseen:
		case c.isIntended && (c.alters || !isOld):
			o.say(c, note.OperatorPods, gap.Pointer, "%s is planned without a field that berth does not follow: %s", r.Subject(), effect)
		default:
			for _, g := range r.Groups {
				if made, found := o.made.Get(g.WorkloadID(r.ID)); found {
					made.Operated.Notes = append(made.Operated.Notes,
						note.OperatorPods.New("it is planned without a field that berth does not follow: %s", effect))
				}
			}
		}
	}
	if !c.isIntended {
		return
	}
	if r.Groups[0].Base && c.alters && !o.used[r.Key] {
		o.say(c, note.OperatorPods, "", "the inputs hold no KafkaNodePool of %s, so its brokers are not in this plan", r.Subject())
	}
	if !c.kind.IsShipped() {
		everything := &custom.Group{Matching: custom.Matching{Owners: []object.ID{r.ID}}}
		if left := o.membersOf(r.Namespace, everything).active; len(left) > 0 {
			o.say(c, note.OperatorPods, "", "%s has pods, such as %s, that are in no group of its WorkloadKind; check the labels there",
				r.Subject(), left[0].Name)
		}
	}
	if r.Merge != nil && len(r.Merge.Conflicts) > 0 {
		conflict := r.Merge.Conflicts[0]
		o.say(c, note.OperatorPods, "", "%s is applied server-side, which may stop at a conflict over %s (set by %q); it is planned as if forced",
			r.Subject(), conflict.Field, conflict.Manager)
	}
	if c.alters && slices.ContainsFunc(r.Groups, func(g *custom.Group) bool { return g.FixedCount }) {
		for _, scaler := range o.asRead.PodAutoscalers.Values {
			if scaler.Target == r.ID && scaler.Kind != object.VerticalPodAutoscaler {
				o.say(c, note.OperatorPods, "", "berth does not know how many pods %s gives %s", scaler.Subject(), r.Subject())
			}
		}
	}
	// Where the inputs list all that the cluster serves, the resource is refused.
	if len(o.asRead.ServedAPIs) == 0 && o.isNotServed(c) {
		o.say(c, note.OperatorPods, "/apiVersion", "the cluster does not serve the kind of %s, so kubectl refuses it unless %s is installed first",
			r.Subject(), c.kind.Operator)
	}
}

// changesField reports whether the files give a field another value. A snapshot shows only that the field is there.
func changesField(c *change, pointer string) bool {
	if c.live.Sealed() != nil || c.live.Resource == c.wanted.Resource || strings.HasPrefix(pointer, "/status/") {
		return false
	}
	return !object.HoldsAll(c.live.Doc.Value(pointer), c.wanted.Applied().Value(pointer))
}

// isNotServed reports whether a live read shows that the cluster lacks a resource's definition, and the files do too.
func (o *operator) isNotServed(c *change) bool {
	r := c.wanted
	if !c.kind.IsShipped() || !slices.Contains(o.asRead.UnservedKinds, r.GroupKind().String()) {
		return false
	}
	return !slices.ContainsFunc(o.asRead.Manifests.Values, func(m store.Manifest) bool {
		return m.Kind == "CustomResourceDefinition" && m.Name == c.kind.Plural+"."+r.Group
	})
}

// replaceNotes drops what reading said of the resources that are planned after all.
func (o *operator) replaceNotes() {
	planned := map[note.Subject]bool{}
	for _, r := range o.asRead.Resources.Values {
		// Kinds of one name in two groups have the same subject.
		if others, seen := planned[r.Subject()]; r.FromFile {
			planned[r.Subject()] = o.kinds[r] != nil && (others || !seen)
		}
	}
	var notes note.List
	for _, n := range o.objects.Notes.All {
		if n.Kind != note.OperatorPods && n.Kind != note.CustomResource || !planned[n.Subject] {
			notes.Add(n)
		}
	}
	notes.Add(o.notes...)
	o.objects.Notes = notes
}
