package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/platform/kube"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// reason is why a pod waits, as a metric's label.
type reason string

const (
	reasonNoNodes      reason = "no_nodes"
	reasonBlocked             = reason(model.CategoryBlocked)
	reasonGated        reason = "gated"
	reasonGang         reason = "gang"
	reasonPreempting   reason = "preempting"
	reasonProvisioning reason = "provisioning"
	reasonNotModelled  reason = "not_modelled"
	reasonError        reason = "error"
	reasonSchedulable  reason = "schedulable"
	reasonMarked       reason = "marked_unschedulable"
)

// reasons lists every value of the label: the categories of rule, and the constants above.
var reasons = func() []reason {
	all := []reason{
		reasonNoNodes, reasonGated, reasonGang, reasonPreempting, reasonProvisioning, reasonNotModelled, reasonError, reasonSchedulable,
		reasonMarked,
	}
	for kind := range model.RuleKinds() {
		if category := reason(kind.Traits().Category); !slices.Contains(all, category) {
			all = append(all, category)
		}
	}
	return all
}()

// diagnosis is why a pod waits: kube-scheduler's words, if it has any for this, and berth's.
type diagnosis struct {
	reason      reason
	kubeMessage string
	cause       cause
	// stillUnknownAt is when the outcome of a binding was last found to be still unknown.
	// It makes the message differ, so that the next status patch changes the pod's version.
	stillUnknownAt time.Time
	// unresolvable is set if no pod's coming or going can change the answer.
	unresolvable bool
}

// cause is berth's own words. Anyone who may read a pod reads its status and its events, so those
// get ForOwner, which holds nothing of another tenant's. The page and the log get ForOperator.
type cause explain.PendingCause

// because returns a cause that every reader may see.
func because(format string, args ...any) cause {
	text := fmt.Sprintf(format, args...)
	return cause{ForOperator: text, ForOwner: text}
}

func (c cause) plus(more cause) cause {
	return cause{ForOperator: c.ForOperator + more.ForOperator, ForOwner: c.ForOwner + more.ForOwner}
}

func (c cause) edited(edit func(string) string) cause {
	return cause{ForOperator: edit(c.ForOperator), ForOwner: edit(c.ForOwner)}
}

// parts returns kube-scheduler's words and berth's, but leaves out either if it would only repeat the other.
func (d diagnosis) parts() (kubeMessage string, own cause) {
	switch {
	case d.reason == reasonGated:
		return "", d.cause
	case d.reason == reasonBlocked:
		return d.kubeMessage, cause{}
	case !d.stillUnknownAt.IsZero():
		return d.kubeMessage, d.cause.plus(because("; still unsettled at %s", d.stillUnknownAt.UTC().Format(time.RFC3339)))
	}
	return d.kubeMessage, d.cause
}

// message is for the pod's status.
func (d diagnosis) message() string {
	kubeMessage, own := d.parts()
	return strings.TrimSpace(kubeMessage + " " + own.ForOwner)
}

func (d diagnosis) logMessage() string {
	kubeMessage, own := d.parts()
	return strings.TrimSpace(kubeMessage + " " + own.ForOperator)
}

func (s *state) noneAvailable(why string) string {
	return fmt.Sprintf("0/%d nodes are available: %s.", len(s.cluster.Nodes()), why)
}

// diagnoseAll explains each variant that a cycle found no node for. While the cluster keeps
// changing, an explanation is kept for a while, since a new one is a write for every pod.
func (s *state) diagnoseAll(entry *queueEntry, c *cycle) {
	kept := entry.diagnosedAt.Add(2*time.Second + time.Duration(entry.pods.Len())*20*time.Millisecond).Sub(s.now())
	if kept <= 0 {
		entry.diagnoses = map[*variant]diagnosis{}
		entry.assigned = len(c.assignments)
		entry.diagnosedAt = s.now()
	}
	entry.unresolvable = kept <= 0
	for _, p := range c.unassigned {
		if _, known := entry.diagnoses[p.variant]; !known {
			entry.diagnoses[p.variant] = c.diagnose(p)
		}
		entry.unresolvable = entry.unresolvable && entry.diagnoses[p.variant].unresolvable
	}
	if kept > 0 && !entry.recheckDue {
		entry.recheckDue = true
		s.after(kept, func() {
			entry.recheckDue = false
			s.activate(entry)
		})
	}
}

func (c *cycle) diagnose(p *pod) diagnosis {
	template := c.template(p)
	shape := template.Shape
	switch notes := c.unmodelled(p); {
	case shape.Blocked != nil:
	case notes != nil:
		return diagnosis{
			reason: reasonNotModelled, kubeMessage: c.noneAvailable("the pod uses something that berth does not model"), unresolvable: true,
			cause: because("It waits, since berth does not guess: %s. Give it to another scheduler.", strings.Join(notes, "; ")),
		}
	case len(c.cluster.Nodes()) == 0:
		return diagnosis{
			reason: reasonNoNodes, kubeMessage: "no nodes available to schedule pods.",
			cause: because("The cluster has no nodes."), unresolvable: true,
		}
	}
	defer c.cluster.Rollback(c.cluster.Mark())
	_, awaitsNominated := c.cluster.Choose(shape)
	if awaitsNominated {
		c.eachNomination(c.cluster.Remove)
	}
	attempt := sim.NewAttempt(c.cluster, shape, "")
	d := diagnosis{kubeMessage: explain.Waiting(attempt, kube.Wording{})}
	d.cause = cause(explain.CauseOfWaiting(attempt, object.LiveSource.File))
	d.reason, d.unresolvable = c.furthestRefusal(shape)
	if failure := c.searchError(shape); failure != "" {
		// kube-scheduler's words would quote the error, which names a node and its device.
		d.kubeMessage = c.noneAvailable("the search for devices ends in an error")
		d.cause = d.cause.plus(cause{ForOperator: " The error is: " + failure, ForOwner: " The scheduler's log has the error."})
	}
	switch {
	case shape.Blocked != nil && shape.Blocked.Gated:
		d.reason = reasonGated
	case shape.Blocked != nil:
		d.cause = because("No node is even tried: %s", english.FullStop(shape.Blocked.Reason))
	case len(c.nominations) > 0 && !d.unresolvable && !awaitsNominated:
		d.cause = d.cause.plus(because(" Room that is promised to preempting pods counts as taken."))
	}
	if p.Scheduler != c.Name {
		d.cause = d.cause.plus(caveats(note.Messages(template.Notes)))
	}
	return d
}

// searchError returns the error in which the search for a shape's devices ends, or "". It refuses every node.
func (c *cycle) searchError(shape *model.Shape) string {
	if shape.Devices == nil || len(c.cluster.Nodes()) == 0 {
		return ""
	}
	for _, refusal := range c.cluster.Refusals(shape, 0, nil) {
		if refusal.Devices != nil && refusal.Devices.Problem == model.AllocationFails {
			return refusal.Devices.Error
		}
	}
	return ""
}

// furthestRefusal returns the reason of the nodes that get furthest through the filters, and
// whether all are stopped by rules that do not depend on other pods.
func (c *cycle) furthestRefusal(shape *model.Shape) (last reason, unresolvable bool) {
	var furthest model.RuleKind
	var refusals []model.Refusal
	for node := range engine.NodeID(len(c.cluster.Nodes())) {
		refusals = c.cluster.Refusals(shape, node, refusals[:0])
		if len(refusals) == 0 {
			return reasonSchedulable, false
		}
		furthest = max(furthest, refusals[0].Kind)
	}
	return reason(furthest.Traits().Category), furthest <= model.RuleNodeAffinity
}

func caveats(notes []string) cause {
	if notes == nil {
		return cause{}
	}
	return because(" Not modelled: %s.", strings.Join(notes, "; "))
}
