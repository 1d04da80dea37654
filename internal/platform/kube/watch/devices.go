package watch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/devices"
	"github.com/berth-scheduler/berth/internal/platform/kube/dryrun"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// PodDevices is what a pod without a node has to do with devices.
type PodDevices struct {
	// Claims has each of its claims once. The name is empty until the controller has made the claim from its template.
	Claims []types.NamespacedName
	// templates has the template of each claim, or "" for one that the pod names.
	templates []string
	// ExtendedClaim is the claim that its status names for its extended resources.
	ExtendedClaim string
}

// digestDevices returns nil for a pod that has a node, or has neither a claim nor a request that devices could serve.
func digestDevices(pod *corev1.Pod) *PodDevices {
	if pod.Spec.NodeName != "" || len(pod.Spec.ResourceClaims) == 0 && !requestsExtendedResource(&pod.Spec) {
		return nil
	}
	d := &PodDevices{}
	if status := pod.Status.ExtendedResourceClaimStatus; status != nil {
		d.ExtendedClaim = status.ResourceClaimName
	}
	for _, entry := range pod.Spec.ResourceClaims {
		name, _, notMadeYet := resourceclaim.Name(pod, &entry)
		claim := types.NamespacedName{Namespace: pod.Namespace, Name: ptr.Deref(name, "")}
		// With neither a name nor an error, the controller has found that the pod needs no claim.
		if notMadeYet != nil || name != nil && !slices.Contains(d.Claims, claim) {
			d.Claims = append(d.Claims, claim)
			d.templates = append(d.templates, ptr.Deref(entry.ResourceClaimTemplateName, ""))
		}
	}
	return d
}

// SameClaims reports whether two versions of a pod name the same claims. Either may be nil.
func (d *PodDevices) SameClaims(other *PodDevices) bool {
	if d == nil || other == nil {
		return d == other
	}
	return slices.Equal(d.Claims, other.Claims)
}

func requestsExtendedResource(spec *corev1.PodSpec) bool {
	for c := range admit.Containers(spec) {
		for name := range c.Resources.Requests {
			if strings.Contains(string(name), "/") {
				return true
			}
		}
	}
	return false
}

// DeviceRequests is equal for pods whose claims ask for the same, whatever the claims made from templates are called.
// So a controller's pods share one SharedPod. It is the zero value for a pod that needs no devices chosen.
type DeviceRequests struct {
	// Possible is set for any pod with PodDevices.
	Possible bool
	// ClaimMissing is set if the pod waits for a claim to be created.
	ClaimMissing bool
	blocked      string
	// claims is a ResourceClaimList as protobuf. One made from a template has the template's name as its GenerateName.
	claims string
}

// Requests returns what the pod with this UID asks for. find returns a claim, or nil if there is none.
func (d *PodDevices) Requests(pod types.UID, find func(types.NamespacedName) *resourcev1.ResourceClaim) DeviceRequests {
	var list resourcev1.ResourceClaimList
	for i, name := range d.Claims {
		claim, template := find(name), d.templates[i]
		if reason := unusable(claim, name, template, pod); reason != "" {
			return DeviceRequests{Possible: true, ClaimMissing: claim == nil, blocked: reason}
		}
		item := resourcev1.ResourceClaim{Spec: claim.Spec}
		item.GenerateName = template
		if slices.ContainsFunc(list.Items, func(other resourcev1.ResourceClaim) bool {
			return other.GenerateName == template && !equality.Semantic.DeepEqual(other.Spec, claim.Spec)
		}) {
			item.GenerateName = name.Name // the template was replaced between the two claims
		}
		if devices.MadeFor(claim) == nil {
			item.Name, item.GenerateName = name.Name, ""
			if claim.Status.Allocation != nil {
				// Its classes then need not exist. Which devices it has is for the engine to know.
				item.Status.Allocation = &resourcev1.AllocationResult{}
			}
		}
		list.Items = append(list.Items, item)
	}
	encoded, _ := list.Marshal() // what has been decoded can be encoded
	return DeviceRequests{Possible: true, claims: string(encoded)}
}

// unusable says why a pod cannot use one of its claims, or returns "".
func unusable(claim *resourcev1.ResourceClaim, name types.NamespacedName, template string, pod types.UID) string {
	switch owner := devices.MadeFor(claim); {
	case claim == nil && template != "":
		return fmt.Sprintf("waiting for the resource claim controller to create a ResourceClaim from the template %q", template)
	case claim == nil:
		return fmt.Sprintf("could not find ResourceClaim %q", name)
	case claim.DeletionTimestamp != nil:
		return fmt.Sprintf("resourceclaim %q is being deleted", name.Name)
	case template != "" && (owner == nil || owner.UID != pod):
		return fmt.Sprintf("ResourceClaim %s was not created for this pod (Pod is not owner)", name)
	case template == "" && owner != nil:
		return fmt.Sprintf("ResourceClaim %s was created for pod %s alone, and berth does not share it", name, owner.Name)
	}
	return ""
}

// inventory is a cluster's devices and their classes.
type inventory struct {
	watched store.Devices
	// unread says, by kind, why berth does not know its objects.
	unread map[string]string
	// stale is set if catalog lacks some change.
	stale   bool
	catalog *devices.Catalog
	// indexed is the catalog's own store, which the page can read while the watched objects change.
	indexed *store.Store
	applied *dryrun.Result
}

func setInInventory[T any, P object.Pointer[T]](l *Objects, in *store.Ordered[object.Ref, store.Entry[T]], name string, value *T) {
	l.inventory.stale = true
	put[T, P](in, object.Ref{Name: name}, value)
}

// SetDeviceClass takes a class, or nil once it has gone.
func (l *Objects) SetDeviceClass(name string, class *resourcev1.DeviceClass) {
	setInInventory(l, &l.inventory.watched.DeviceClasses, name, class)
}

// SetResourceSlice takes a slice, or nil once it has gone.
func (l *Objects) SetResourceSlice(name string, slice *resourcev1.ResourceSlice) {
	setInInventory(l, &l.inventory.watched.ResourceSlices, name, slice)
}

// SetDeviceTaintRule takes a rule, or nil once it has gone.
func (l *Objects) SetDeviceTaintRule(name string, rule *resourcev1.DeviceTaintRule) {
	setInInventory(l, &l.inventory.watched.DeviceTaintRules, name, rule)
}

// SetUnread takes why the objects of one of the kinds for devices are not known, or "" once they are.
// It reports whether that is news. No device is chosen while any kind is unread.
func (l *Objects) SetUnread(kind, why string) (changed bool) {
	in := &l.inventory
	changed = in.unread[kind] != why
	in.unread[kind], in.stale = why, in.stale || changed
	return changed
}

// Catalog returns the devices as of the last IndexDevices.
func (l *Objects) Catalog() *devices.Catalog { return l.inventory.catalog }

// IndexDevices has templates follow the changes to classes, slices and taint rules, and reports whether there were any.
func (l *Objects) IndexDevices() bool {
	in := &l.inventory
	if !in.stale {
		return false
	}
	in.indexed = store.New("", &config.Set{})
	in.indexed.ListedKinds = map[string]bool{object.DeviceClass: true, object.ResourceSlice: true, object.ResourceClaim: true}
	copyEntries(&in.indexed.DeviceClasses, in.watched.DeviceClasses.Values)
	copyEntries(&in.indexed.ResourceSlices, in.watched.ResourceSlices.Values)
	copyEntries(&in.indexed.DeviceTaintRules, in.watched.DeviceTaintRules.Values)
	in.applied = dryrun.Apply(in.indexed, store.Version{}, &note.List{})
	// Every feature counts as on, since the API server drops the fields of those that are off.
	catalog := devices.NewCatalog(in.indexed, release.Release{}, in.applied)
	catalog.KeepExpressionsOf(in.catalog)
	in.catalog, in.stale = catalog, false
	l.changes.devices++
	return true
}

func copyEntries[T any, P object.Pointer[T]](to *store.Ordered[object.Ref, store.Entry[T]], from []store.Entry[T]) {
	for _, entry := range store.ByName[T, P](from) {
		to.Put(object.RefOf(P(entry.Object)), entry)
	}
}

// addDevices gives a new template the needs of its claims and of its extended resources.
func (l *Objects) addDevices(v *SharedPod) {
	in, shape := &l.inventory, v.template.Shape
	var list resourcev1.ResourceClaimList
	_ = list.Unmarshal([]byte(v.devices.claims)) // Requests wrote it
	unread := cmp.Or(in.unread[object.ResourceClaim], in.unread[object.ResourceSlice], in.unread[object.DeviceClass],
		in.unread[object.DeviceTaintRule])
	switch {
	case shape.Blocked != nil:
	case v.devices.blocked != "", unread != "" && len(list.Items) > 0:
		shape.Blocked = &model.Blocker{Reason: cmp.Or(unread, v.devices.blocked), Source: object.LiveSource}
	case unread == "":
		pod := v.shared.Pod()
		pod.Spec.ResourceClaims = in.offer(shape.Namespace, list.Items)
		resolved := in.catalog.Resolve(devices.Pod{
			Pod: pod, Locator: object.Locator{Fallback: object.LiveSource}, Requests: shape.Requests, Applied: in.applied,
		})
		shape.Devices, shape.Blocked = resolved.Needs, resolved.Blocked
		v.template.Notes = append(v.template.Notes, resolved.Notes...)
	}
}

// offer puts one pod's claims where the catalog looks them up, and returns the pod's entries for them.
func (in *inventory) offer(namespace string, claims []resourcev1.ResourceClaim) (entries []corev1.PodResourceClaim) {
	in.indexed.ResourceClaims = store.Ordered[object.Ref, store.Entry[resourcev1.ResourceClaim]]{}
	in.indexed.ResourceClaimTemplates = store.Ordered[object.Ref, store.Entry[resourcev1.ResourceClaimTemplate]]{}
	for _, claim := range claims {
		name := cmp.Or(claim.Name, claim.GenerateName)
		entry, key := corev1.PodResourceClaim{Name: name}, object.NewRef(namespace, name)
		if claim.Name != "" {
			entry.ResourceClaimName = &name
			put(&in.indexed.ResourceClaims, key, &claim)
		} else {
			entry.ResourceClaimTemplateName = &name
			put(&in.indexed.ResourceClaimTemplates, key, &resourcev1.ResourceClaimTemplate{
				Spec: resourcev1.ResourceClaimTemplateSpec{Spec: claim.Spec},
			})
		}
		entries = append(entries, entry)
	}
	return entries
}
