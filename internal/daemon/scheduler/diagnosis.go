package scheduler

import (
	"fmt"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
	"github.com/berth-scheduler/berth/internal/platform/kube"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// reason is why a pod waits, as a metric's label.
type reason string

const (
	reasonResources    reason = "resources"
	reasonNodeRules    reason = "node_rules"
	reasonTaints       reason = "taints"
	reasonPorts        reason = "ports"
	reasonVolumes      reason = "volumes"
	reasonSpread       reason = "spread"
	reasonPodAffinity  reason = "pod_affinity"
	reasonNoNodes      reason = "no_nodes"
	reasonBlocked      reason = "blocked"
	reasonGated        reason = "gated"
	reasonGang         reason = "gang"
	reasonPreempting   reason = "preempting"
	reasonProvisioning reason = "provisioning"
	reasonNotModelled  reason = "not_modelled"
	reasonError        reason = "error"
	reasonSchedulable  reason = "schedulable"
	reasonMarked       reason = "marked_unschedulable"
)

var reasons = []reason{
	reasonResources, reasonNodeRules, reasonTaints, reasonPorts, reasonVolumes, reasonSpread, reasonPodAffinity, reasonNoNodes,
	reasonBlocked, reasonGated, reasonGang, reasonPreempting, reasonProvisioning, reasonNotModelled, reasonError, reasonSchedulable,
	reasonMarked,
}

func reasonFor(kind model.RuleKind) reason {
	switch kind {
	case model.RuleBlocked:
		return reasonBlocked
	case model.RuleResource:
		return reasonResources
	case model.RuleCordon, model.RuleTaint:
		return reasonTaints
	case model.RuleHostPort:
		return reasonPorts
	case model.RuleClaimInUse, model.RuleAttachLimit, model.RuleVolumeAffinity, model.RuleVolumeBinding, model.RuleFreeStorage, model.RuleVolumeZone:
		return reasonVolumes
	case model.RuleSpread:
		return reasonSpread
	case model.RulePodAffinity, model.RulePodAntiAffinity, model.RuleNeighbourAntiAffinity:
		return reasonPodAffinity
	}
	return reasonNodeRules
}

// diagnosis is why a pod waits: kube-scheduler's words, if it has any for this, and berth's.
type diagnosis struct {
	reason reason
	stock  string
	cause  cause
	// unsettledAt is when a binding was last found to be still in doubt. It makes the message a new one.
	unsettledAt time.Time
	// ruledOut is set if nothing that pods do can change it.
	ruledOut bool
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

// parts leaves out the one that would only repeat the other.
func (v diagnosis) parts() (stock string, own cause) {
	switch {
	case v.reason == reasonGated:
		return "", v.cause
	case v.reason == reasonBlocked:
		return v.stock, cause{}
	case !v.unsettledAt.IsZero():
		return v.stock, v.cause.plus(because("; still unsettled at %s", v.unsettledAt.UTC().Format(time.RFC3339)))
	}
	return v.stock, v.cause
}

// message is for the pod's status.
func (v diagnosis) message() string {
	stock, own := v.parts()
	return strings.TrimSpace(stock + " " + own.ForOwner)
}

func (v diagnosis) logMessage() string {
	stock, own := v.parts()
	return strings.TrimSpace(stock + " " + own.ForOperator)
}

func (s *state) noneAvailable(why string) string {
	return fmt.Sprintf("0/%d nodes are available: %s.", len(s.cluster.Nodes()), why)
}

// diagnoseAll explains each variant that a trial left unseated. While the cluster keeps
// changing, an explanation is kept for a while, since a new one is a write for every pod.
func (s *state) diagnoseAll(l *line, t *trial) {
	kept := l.diagnosedAt.Add(2*time.Second + time.Duration(l.pods.Len())*20*time.Millisecond).Sub(s.now())
	if kept <= 0 {
		l.diagnoses, l.seated, l.diagnosedAt = map[*variant]diagnosis{}, len(t.seats), s.now()
	}
	l.ruledOut = kept <= 0
	for _, p := range t.unseated {
		if _, known := l.diagnoses[p.variant]; !known {
			l.diagnoses[p.variant] = t.diagnose(p)
		}
		l.ruledOut = l.ruledOut && l.diagnoses[p.variant].ruledOut
	}
	if kept > 0 && !l.recheckDue {
		l.recheckDue = true
		s.after(kept, func() {
			l.recheckDue = false
			s.activate(l)
		})
	}
}

// unlocated drops the places from a sentence, since all are the live cluster.
var unlocated = strings.NewReplacer(" at "+kube.LiveSource.File, "", " ("+kube.LiveSource.File+")", "")

func (t *trial) diagnose(p *pod) diagnosis {
	template := t.template(p)
	shape := template.Shape
	switch notes := t.unmodelled(p); {
	case shape.Blocked != nil:
	case notes != nil:
		return diagnosis{
			reason: reasonNotModelled, stock: t.noneAvailable("the pod uses something that berth does not model"), ruledOut: true,
			cause: because("It waits, since berth does not guess: %s. Give it to another scheduler.", strings.Join(notes, "; ")),
		}
	case len(t.cluster.Nodes()) == 0:
		return diagnosis{reason: reasonNoNodes, stock: "no nodes available to schedule pods.", cause: because("The cluster has no nodes."), ruledOut: true}
	}
	defer t.cluster.Rollback(t.cluster.Mark())
	_, awaitsPromised := t.cluster.Choose(shape)
	if awaitsPromised {
		t.eachPromise(t.cluster.Remove)
	}
	result, outcome := sim.Waiting(t.cluster, template)
	v := diagnosis{stock: explain.Message(result, outcome, kube.Wording{})}
	v.cause = cause(explain.CauseOfWaiting(result, outcome)).edited(unlocated.Replace)
	v.reason, v.ruledOut = t.lastStraw(shape)
	switch {
	case shape.Blocked != nil && shape.Blocked.Gated:
		v.reason = reasonGated
	case shape.Blocked != nil:
		v.cause = because("No node is even tried: %s", english.FullStop(shape.Blocked.Reason))
	case len(t.promises) > 0 && !v.ruledOut && !awaitsPromised:
		v.cause = v.cause.plus(because(" Room that is promised to preempting pods counts as taken."))
	}
	if p.Scheduler != t.Name {
		v.cause = v.cause.plus(caveats(note.Messages(template.Notes)))
	}
	return v
}

// lastStraw returns the reason of the nodes that get furthest through the filters, and
// whether all are stopped by rules that do not depend on other pods.
func (t *trial) lastStraw(shape *model.Shape) (last reason, ruledOut bool) {
	var furthest model.RuleKind
	var refusals []model.Refusal
	for node := range engine.NodeID(len(t.cluster.Nodes())) {
		refusals = t.cluster.Refusals(shape, node, refusals[:0])
		if len(refusals) == 0 {
			return reasonSchedulable, false
		}
		furthest = max(furthest, refusals[0].Kind)
	}
	return reasonFor(furthest), furthest <= model.RuleNodeAffinity
}

func caveats(notes []string) cause {
	if notes == nil {
		return cause{}
	}
	return because(" Not modelled: %s.", strings.Join(notes, "; "))
}

func lowerFirst(sentence string) string { return strings.ToLower(sentence[:1]) + sentence[1:] }
