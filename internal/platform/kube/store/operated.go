package store

import (
	"slices"
	"strconv"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/custom"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// Operated is what sets apart a controller that stands in for one group of a custom resource's pods. Such a
// controller has the resource's kind, and its Doc is the group as a built-in kind would have it.
type Operated struct {
	Group    *custom.Group
	Resource *custom.Resource
	// Used is what the group takes from another object, or nil. UsedID names that object.
	Used   *custom.Group
	UsedID object.ID
	// Source holds the document that an edit has to change, and Places say where. It has no template.
	Source *Controller
	Places object.Places
	// KeepsOld is how many running pods the change leaves as they are.
	KeepsOld model.Share
	// Added names the containers whose size the resource does not decide.
	Added []string
	// Notes are for whenever one of its pods needs a node. They call the workload "it".
	Notes []note.Note

	// Stem starts the names of numbered pods. Numbers has the number of each ordinal, or is nil if the two are the same.
	Stem    string
	Numbers []int
}

// ActsAs returns the built-in kind whose ways the controller has.
func (c *Controller) ActsAs() string {
	if c.Operated != nil {
		return c.Operated.Group.As
	}
	return c.Kind
}

// OrdinalOf returns the ordinal of one of the group's pods.
func (o *Operated) OrdinalOf(pod string) int {
	number, _ := OrdinalIn(o.Stem, pod)
	if o.Numbers == nil {
		return number
	}
	ordinal, _ := slices.BinarySearch(o.Numbers, number)
	return ordinal
}

// claimName is Controller.ClaimName. A word in place of the ordinal stays at the end.
func (o *Operated) claimName(template, ordinal string) string {
	claim := o.Group.Claims[slices.IndexFunc(o.Group.Claims, func(c custom.Claim) bool { return c.Name == template })]
	number, err := strconv.Atoi(ordinal)
	if err != nil {
		return claim.Prefix + o.Stem + claim.Suffix + "-" + ordinal
	}
	return claim.Prefix + o.PodName(number) + claim.Suffix
}

// PodName is the reverse of OrdinalOf. A new pod gets a number above all those in use.
func (o *Operated) PodName(ordinal int) string {
	number := ordinal
	if last := len(o.Numbers) - 1; ordinal <= last {
		number = o.Numbers[ordinal]
	} else if last >= 0 {
		number = o.Numbers[last] + ordinal - last
	}
	return o.Stem + "-" + strconv.Itoa(number)
}
