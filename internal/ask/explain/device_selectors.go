package explain

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// FailingSelectors returns the selectors of the replica's claims that end in an error on some node's device.
func (an *Analysis) FailingSelectors() []model.FailingSelector {
	return an.Attempt.Shape.Devices.Allocator.FailingSelectors(an.Attempt.Nodes())
}

// diagnoseFailedSearch explains an error of the allocator. Its message may name a node's device, which an owner is not told.
func (an *Analysis) diagnoseFailedSearch(d *Diagnosis, r *model.DeviceRefusal) {
	const givesUp = "The scheduler then gives up on the pod, even where other devices would suit it."
	failing := an.FailingSelectors()
	i := slices.IndexFunc(failing, func(f model.FailingSelector) bool {
		return slices.ContainsFunc(f.Nodes, func(node *model.Node) bool { return node.Name == r.Node })
	})
	switch {
	case i < 0 && an.anonymous:
		d.Cause = "The search for its devices ends in an error."
	case i < 0:
		d.Cause, d.Evidence = english.Sentence("the search for its devices ends in an error: %s", r.Error), []string{givesUp}
	default:
		f := &failing[i]
		d.Cause = english.Sentence("%s%s fails on a device: %s", SelectorName(f), an.at(f.Source), SelectorError(f))
		if an.Result == nil {
			return
		}
		where := nodepool.Describe(f.Nodes, an.Nodes, an.Result.Scenario().Keys.Zone)
		d.Evidence = []string{english.Sentence("it fails on devices of %s, such as %s", where, f.FailedOn) + " " + givesUp}
		if advice := SelectorAdvice(f); advice != "" {
			d.Evidence = append(d.Evidence, advice)
		}
	}
}

// SelectorName says whose a selector is.
func SelectorName(f *model.FailingSelector) string {
	if f.OfClass {
		return "the selector of DeviceClass " + f.Class
	}
	return fmt.Sprintf("the selector of request %s of %s", f.Request, f.Claim)
}

// SelectorError says what goes wrong in a selector.
func SelectorError(f *model.FailingSelector) string {
	if f.Missing == "" {
		return f.Error
	}
	return "it reads " + f.Missing + ", which that device does not have"
}

// SelectorAdvice says what to write in place of a selector, or returns "" if berth cannot tell.
func SelectorAdvice(f *model.FailingSelector) string {
	switch {
	case f.Meant != "":
		return "No device has that. Did you mean " + f.Meant + "?"
	case f.Mended != "":
		return "A missing name is an error in CEL, and not a mismatch. Guard it: " + OneLine(f.Mended) + "."
	}
	return ""
}
