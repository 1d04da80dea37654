// Package object knows what Kubernetes objects are: the table of kinds, and how an object is named and encoded.
package object

import (
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is one row of the table of kinds.
type Kind struct {
	// Name is unique in the table, and snapshots store it. It is the kind, followed by
	// a dot and the group if another row has the same kind.
	Name string
	// APIVersion is the one that berth reads live, and expects in files.
	APIVersion string
	// Plural is the resource, as paths and RBAC name it. It is empty for a kind that no API server holds.
	Plural     string
	Namespaced bool
	// EmptyList is the Go type of a list of them. It is nil for a custom resource, and is to be copied, not filled.
	EmptyList runtime.Object

	// Workload is set if it has a pod template, from which a built-in controller makes pods.
	Workload bool
	// Partial is set if berth picks out a few fields, whatever the version, and does not validate the rest.
	Partial bool
	// Merged is set if a file is merged into the cluster's object, as kubectl does it. A Node in
	// a file replaces the cluster's, since it describes a machine, and little of a Pod can change.
	Merged bool

	Listing Listing
	// FieldSelector narrows a list to what berth reads of it.
	FieldSelector string
	// NeededFor says which answers depend on the kind, and IfUnread how they may be wrong if it cannot be listed.
	NeededFor Need
	IfUnread  string

	Watching Watching
}

// Listing says whether a live read lists a kind.
type Listing uint8

const (
	// NotListed kinds come only from files and dumps.
	NotListed Listing = iota
	// Listed kinds are served by every cluster.
	Listed
	// ListedByName kinds are too, but berth asks only for their objects' metadata.
	ListedByName
	// ListedIfServed kinds come with an add-on or a feature gate, in whatever version the server prefers.
	ListedIfServed
)

// Need says which answers depend on a kind.
type Need uint8

const (
	// Details are all that depends on it: it seldom decides whether pods run.
	Details Need = iota
	// NewClaims are new pods that mount a claim.
	NewClaims
	// NewDeviceClaims are new pods that claim devices.
	NewDeviceClaims
	// NewPods can be refused, changed or added by it.
	NewPods
	// EveryVerdict is unknown without it.
	EveryVerdict
	// AnyAnswer needs it, so a read that cannot list it fails.
	AnyAnswer
)

// Watching says whether berth's scheduler watches a kind.
type Watching uint8

const (
	// NotWatched kinds bear only on pods that are yet to be created.
	NotWatched Watching = iota
	// WatchedToSchedule kinds bear on its decisions, so it does not start without them.
	WatchedToSchedule
	// WatchedToReport kinds only add to its page.
	WatchedToReport
	// WatchedForDevices kinds bear only on pods that need devices, which wait without them.
	WatchedForDevices
)

// GroupKind returns the key of the row.
func (k *Kind) GroupKind() schema.GroupKind {
	kind, _, _ := strings.Cut(k.Name, ".")
	return schema.GroupKind{Group: GroupOf(k.APIVersion), Kind: kind}
}

// Resource names the kind as RBAC does.
func (k *Kind) Resource() schema.GroupResource {
	return schema.GroupResource{Group: GroupOf(k.APIVersion), Resource: k.Plural}
}

// Type returns the Go type of one object, or nil for a custom resource.
func (k *Kind) Type() reflect.Type {
	if k.EmptyList == nil {
		return nil
	}
	items, _ := reflect.TypeOf(k.EmptyList).Elem().FieldByName("Items")
	return items.Type.Elem()
}

var byGroupKind, byName = index()

func index() (map[schema.GroupKind]*Kind, map[string]*Kind) {
	keyed, named := map[schema.GroupKind]*Kind{}, map[string]*Kind{}
	for _, k := range Kinds {
		keyed[k.GroupKind()] = k
		named[k.Name] = k
	}
	return keyed, named
}

// Named returns the row with this name, or nil.
func Named(name string) *Kind { return byName[name] }

// Find returns the row for an object's apiVersion and kind, or nil. A known kind in the wrong one of
// Kubernetes' own groups, as in extensions/v1beta1, is found too. In a custom resource's group it is another kind.
func Find(apiVersion, kind string) *Kind {
	if k := byName[kind]; k != nil && k.APIVersion == apiVersion && !strings.Contains(kind, ".") {
		return k
	}
	k := byGroupKind[schema.GroupKind{Group: GroupOf(apiVersion), Kind: kind}]
	if k == nil && !MayBeCustom(apiVersion) {
		return byName[kind]
	}
	return k
}

// Of returns the row whose objects have the Go type T, or nil.
func Of[T any]() *Kind {
	for _, k := range Kinds {
		if k.Type() == reflect.TypeFor[T]() {
			return k
		}
	}
	return nil
}

// KindName names any kind as the table would, so that an operator's own StatefulSet cannot pass for the built-in one.
func KindName(apiVersion, kind string) string {
	if k := Find(apiVersion, kind); k != nil {
		return k.Name
	}
	if byName[kind] != nil {
		return kind + "." + GroupOf(apiVersion)
	}
	return kind
}

// IsWorkload reports whether the kind of this name has Workload set.
func IsWorkload(name string) bool { return byName[name] != nil && byName[name].Workload }

// IsMerged reports whether the kind of this name has Merged set.
func IsMerged(name string) bool { return byName[name] != nil && byName[name].Merged }

// GroupOf returns the group of an apiVersion, which is "" for the core one.
func GroupOf(apiVersion string) string {
	group, _, grouped := strings.Cut(apiVersion, "/")
	if !grouped {
		return ""
	}
	return group
}

// MayBeCustom reports whether an apiVersion could be a custom resource's, whose group always has a dot in it.
func MayBeCustom(apiVersion string) bool { return strings.Contains(GroupOf(apiVersion), ".") }

// DeviceAPI is the API of dynamic resource allocation.
const DeviceAPI = "resource.k8s.io/v1"

// IsOfDevices reports whether the kind of this name belongs to the DeviceAPI.
func IsOfDevices(name string) bool {
	return byName[name] != nil && byName[name].APIVersion == DeviceAPI
}

// HasOlderDeviceForm reports whether a version of the DeviceAPI lays a kind out in a way that berth does not read.
func (k *Kind) HasOlderDeviceForm(apiVersion string) bool {
	if k.APIVersion != DeviceAPI || k.Name == DeviceTaintRule || k.Name == DeviceClass {
		return false
	}
	return apiVersion == DeviceAPI+"beta1" || strings.HasPrefix(apiVersion, DeviceAPI+"alpha")
}
