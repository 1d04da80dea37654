package remedy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/berth-scheduler/berth/internal/ask/explain"
	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

func (pr *proposer) deviceRemedies(f *explain.FailedRule, _ []engine.NodeID) []Proposal {
	switch r := f.Devices; r.Problem {
	case model.AllocationFails:
		return pr.mendSelectors()
	case model.ClaimElsewhere, model.ClaimFull:
		return pr.unshare(*r.Claim)
	case model.InvalidPool:
		return nil
	case model.TooFewDevices:
	}
	s := f.Devices.Shortage
	if s.Lack == model.NoneOfClass {
		// A pool may have been scaled to nothing.
		_, ofNewNode := pr.ShortageOfNewNode()
		s = cmp.Or(ofNewNode, s)
	}
	if s.Claim != nil && pr.sharesWithOthers(*s.Claim) || isDeviceBoundary(pr.Result.Scenario().Keys, &model.DeviceRefusal{Shortage: s}) {
		return nil
	}
	switch s.Lack {
	case model.NotSelected:
		return append(pr.relax(s, "selector", "the choice of devices: check first that it runs on any of class "+s.Request.Class),
			pr.fewerDevices(s)...)
	case model.ConstraintUnmet:
		return append(pr.relax(s, "constraint", "what the constraint is for, such as a fast link between its devices"), pr.fewerDevices(s)...)
	case model.TaintedDevices:
		return append(pr.tolerateDevices(s), pr.fewerDevices(s)...)
	case model.FewerThanCount, model.TooSmall, model.NotTogether, model.DevicesInUse:
		return pr.fewerDevices(s)
	case model.NoneOfClass, model.PoolIncomplete:
	}
	return nil
}

// sharesWithOthers reports whether another workload names a shared claim. An edited copy would quietly part the two.
func (pr *proposer) sharesWithOthers(claim model.DeviceClaim) bool {
	names := func(template *model.Template) bool {
		return template != nil && template.Shape.Devices != nil && slices.ContainsFunc(template.Shape.Devices.Claims,
			func(other model.DeviceClaim) bool { return other.Shared && other.Name == claim.Name })
	}
	return claim.Shared && slices.ContainsFunc(pr.Result.Scenario().Workloads, func(w *model.Workload) bool {
		return w != pr.Workload() && w.Namespace == pr.Workload().Namespace &&
			(names(w.Template) || slices.ContainsFunc(w.Replicas, func(replica model.Replica) bool { return names(replica.Template) }))
	})
}

func (pr *proposer) deviceEdit(kind model.EditKind, change model.DeviceEdit) model.Edit {
	return model.Edit{Kind: kind, Workload: pr.Workload(), Rule: model.RuleDevices, Devices: &change}
}

// inCopyOf ends the summary of an edit of a claim or a template, whose spec cannot be changed in place.
func inCopyOf(claim *model.DeviceClaim) string {
	return "in a copy of " + claim.String() + " under a new name"
}

// mendSelectors mends all that fail, since the next would fail the pod as the first does.
func (pr *proposer) mendSelectors() []Proposal {
	var each []Remedy
	for _, f := range pr.FailingSelectors() {
		if f.Mended == "" || !f.OfClass && pr.sharesWithOthers(*f.Claim) {
			continue
		}
		change, where := model.DeviceEdit{Class: f.Class}, "in DeviceClass "+f.Class
		if !f.OfClass {
			change, where = model.DeviceEdit{Claim: *f.Claim}, inCopyOf(f.Claim)
		}
		change.Field, change.Value = f.Source.Field, f.Mended
		summary := english.Sentence("write the selector as %s, %s", explain.OneLine(f.Mended), where)
		edit := pr.deviceEdit(model.EditCorrectDevices, change)
		// Several requests may repeat one selector.
		if i := slices.IndexFunc(each, func(r Remedy) bool { return r.Summary == summary }); i >= 0 {
			each[i].Edits = append(each[i].Edits, edit)
			continue
		}
		each = append(each, oneEdit(edit, summary, costOfTypo))
		if f.Meant == "" {
			each[len(each)-1].GivesUp = "nothing, if it should pass over the devices that have no " + f.Missing
		}
	}
	if each == nil {
		return nil
	}
	r := joinRemedies(each...)
	r.Free = true
	return []Proposal{fixed(r)}
}

func (pr *proposer) unshare(claim model.DeviceClaim) []Proposal {
	givesUp := "the sharing: each replica then takes devices of its own"
	if pr.sharesWithOthers(claim) {
		givesUp += ", and no longer uses those of the other workloads that name the claim"
	}
	summary := english.Sentence("give each replica its own devices, with a ResourceClaimTemplate in place of %s", claim)
	return []Proposal{fixed(oneEdit(pr.deviceEdit(model.EditOwnClaim, model.DeviceEdit{Claim: claim}), summary, givesUp))}
}

// boundaryWord finds in a selector or a constraint what isBoundaryKey finds in a key.
var boundaryWord = regexp.MustCompile(`(?i)tenant|country|region`)

// isDeviceBoundary reports whether a selector, a constraint or a taint of devices looks as if it decided tenancy or residency.
func isDeviceBoundary(keys model.LabelKeys, r *model.DeviceRefusal) bool {
	return r != nil && r.Shortage != nil && (boundaryWord.MatchString(r.Shortage.Text) || isBoundaryKey(keys, r.Shortage.Taint.Key))
}

func (pr *proposer) relax(s *model.DeviceShortage, what, givesUp string) []Proposal {
	edit := pr.deviceEdit(model.EditRelaxClaim, model.DeviceEdit{Claim: *s.Claim, Field: s.Source.Field})
	return []Proposal{fixed(oneEdit(edit, english.Sentence("drop the %s %s, %s", what, explain.OneLine(s.Text), inCopyOf(s.Claim)), givesUp))}
}

// tolerateDevices sends no replica to a device that its driver has marked, or that is being emptied.
func (pr *proposer) tolerateDevices(s *model.DeviceShortage) []Proposal {
	if s.Claim == nil || !s.TaintedByRule || s.Taint.Effect != model.NoSchedule {
		return nil
	}
	edit := pr.deviceEdit(model.EditTolerateDevices, model.DeviceEdit{Claim: *s.Claim, Field: s.Request.Source.Field})
	edit.Taint = s.Taint
	return []Proposal{fixed(oneEdit(edit, english.Sentence("tolerate the device taint %s, %s", s.Taint, inCopyOf(s.Claim)),
		"what the taint is for: ask first whether those devices are reserved, or about to be serviced"))}
}

func (pr *proposer) fewerDevices(s *model.DeviceShortage) []Proposal {
	count := s.Request.Count
	if count < 2 {
		return nil
	}
	return []Proposal{{Most: count - 1, At: func(size int) Remedy {
		to := count - size
		edit := pr.deviceEdit(model.EditFewerDevices, model.DeviceEdit{
			Claim: *cmp.Or(s.Claim, &model.DeviceClaim{}), Field: s.Request.Source.Field,
		})
		edit.Amount = model.Amount{Resource: s.Resource, Value: int64(to)}
		summary := fmt.Sprintf("Lower its request for %s from %d to %d.", s.Resource, count, to)
		if s.Claim != nil {
			summary = fmt.Sprintf("Lower the count of request %s from %d to %d, %s.", s.Request.Request, count, to, inCopyOf(s.Claim))
		}
		r := oneEdit(edit, summary, "devices: check first that it runs with "+english.Number(to))
		r.Drastic = 2*to < count
		return r
	}}}
}

// fewerReplicas offers to ask for no more replicas than there are devices for. It stops none that runs now.
func (pr *proposer) fewerReplicas() []Proposal {
	whole := pr.Outcome.Whole()
	w, to := whole.Workload, whole.Placed
	lacksDevices := slices.ContainsFunc(pr.Rules, func(f *explain.FailedRule) bool { return f.Devices != nil && !f.Static() })
	if !lacksDevices || w.Owner != model.Scalable || w.Mode != model.Replicated && w.Mode != model.Numbered || w.Autoscaled ||
		to == 0 || to >= w.Desired || to < running(w) {
		return nil
	}
	// A StatefulSet ends its highest ordinals, whichever of them wait.
	wouldEnd := func(replica model.Replica) bool { return replica.Node != "" && replica.Ordinal >= w.FirstOrdinal+to }
	if w.Mode == model.Numbered && slices.ContainsFunc(w.Replicas, wouldEnd) {
		return nil
	}
	r := oneEdit(model.Edit{Kind: model.EditScale, Workload: w, Amount: model.Amount{Value: int64(to)}},
		english.Sentence("lower its replicas from %s to %s, which is as many as get devices", english.Number(w.Desired), english.Number(to)),
		"the work that "+english.Count(w.Desired-to, "more replica")+" would do")
	r.Drastic = true
	return []Proposal{fixed(r)}
}

// misnamedDevices offers the claim, template or class that was likely meant in place of a missing one.
func (pr *proposer) misnamedDevices() []Proposal {
	change := cmp.Or(pr.Attempt.Shape.Blocked, &model.Blocker{}).Correction
	if change == nil || change.Field != "" && pr.sharesWithOthers(change.Claim) {
		return nil
	}
	r := oneEdit(pr.deviceEdit(model.EditReplaceClaim, *change), english.Sentence("name the %s instead", change.Replacement), costOfTypo)
	if change.Field != "" {
		summary := english.Sentence("ask for the class %s, %s", change.Value, inCopyOf(&change.Claim))
		r = oneEdit(pr.deviceEdit(model.EditCorrectDevices, *change), summary, costOfTypo)
	}
	r.Free = true
	return []Proposal{fixed(r)}
}
