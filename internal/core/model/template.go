package model

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/note"
)

// Template is a kind of replica after admission: its Shape, and what else berth reports about it.
type Template struct {
	Shape *Shape
	// Rejection, if set, is why no such replica can be created.
	Rejection string
	// RejectedWhole is set if the workload itself is refused, and so changes nothing.
	RejectedWhole bool
	RefusedBy     Refuser
	// Uncompiled is set if a file's placement block or the policy gives it rules that its scheduler would not follow.
	Uncompiled bool
	// RefusedAt is the field at fault, where one is.
	RefusedAt Source
	// MissingAccount is the ServiceAccount that it is refused for lacking.
	MissingAccount string
	// Shortage is set if it is refused because a quota has no room for an object that it needs.
	Shortage    *QuotaShortage
	Charges     []Charge
	QoS         string
	Containers  []Container
	Alterations []string
	// RoutineAlterations happen to nearly every replica, or only spell out what was asked for.
	RoutineAlterations []string
	// RequestOrigins are those of the alterations that set a request.
	RequestOrigins []RequestOrigin
	// Overhead is the part of the requests that its runtime takes.
	Overhead Resources
	// SetByInit names, for a resource, the init container that needs more than all the others.
	SetByInit map[Resource]string
	// Nominated is the node that the scheduler has promised to the waiting replicas that are listed with this template.
	Nominated string
	// Notes are reported only if such a replica has to be placed. Their messages call the workload "it".
	Notes []note.Note
	// Fault is set if no such replica can run, whichever node it gets.
	Fault *Fault
}

// RequestOrigin says where requests that the manifest does not hold came from.
type RequestOrigin struct {
	Resources  []Resource
	Alteration string
}

// OwnContainers returns those that are not injected.
func (t *Template) OwnContainers() []Container {
	return slices.DeleteFunc(slices.Clone(t.Containers), func(c Container) bool { return c.Injected })
}

// Refuser is the admission check that rejects a template.
type Refuser uint8

// The refusers. ByValidation covers all that the others do not.
const (
	ByValidation Refuser = iota
	ByLimitRange
	ByQuota
	ByPodSecurity
	ByAccount
	// ByCluster is a refusal that the cluster reports, for a cause that berth does not see.
	ByCluster
)

// Container is one container's requests and limits.
type Container struct {
	Name             string
	Requests, Limits []Quantity
	// Init is set if it runs to completion before the others start.
	Init bool
	// Injected is set if a webhook adds it, so that it is in no manifest.
	Injected bool
}

// Quantity is an amount as a manifest would write it, with nothing rounded.
type Quantity struct {
	Resource Resource
	Text     string
}

// Request returns what the container requests of a resource.
func (c Container) Request(resource Resource) int64 {
	if i := slices.IndexFunc(c.Requests, func(q Quantity) bool { return q.Resource == resource }); i >= 0 {
		return resource.Parse(c.Requests[i].Text)
	}
	return 0
}
