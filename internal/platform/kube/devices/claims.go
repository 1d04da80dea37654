package devices

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/dryrun"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/text/english"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// Pod is an admitted pod.
type Pod struct {
	*corev1.Pod
	object.Locator
	Requests model.Resources
	// IsNew is set if it is yet to be created, and so has no claim of its own.
	IsNew   bool
	Applied *dryrun.Result
}

// Resolved is what a pod's claims come to.
type Resolved struct {
	// Needs is nil if it claims nothing, or if the inputs show too little to tell which nodes would serve it.
	Needs   *model.DeviceNeeds
	Blocked *model.Blocker
	// Fault is set if a container of a new pod would not get its devices.
	Fault *model.Fault
	// Notes call the pod's workload "it".
	Notes []note.Note
}

type resolver struct {
	*Catalog
	Resolved
	pod Pod
	// unknown is set once something that the allocator needs is neither in the inputs nor known to be missing.
	unknown bool
}

// Resolve finds the claims, templates and classes that a pod names, and the classes that serve its extended resources.
func (c *Catalog) Resolve(pod Pod) Resolved {
	r := resolver{Catalog: c, pod: pod}
	extended := r.extendedResources()
	if len(pod.Spec.ResourceClaims)+len(extended) == 0 {
		return r.Resolved
	}
	a := &Allocator{catalog: c, namespace: pod.Namespace, extended: extended}
	for i, entry := range pod.Spec.ResourceClaims {
		claim, found := r.claimOf(entry, pod.At("/spec/resourceClaims/%d", i))
		if found && pod.IsNew && r.Fault == nil {
			r.Fault = unknownRequestFault(&pod.Spec, entry.Name, claim)
		}
		if found && !slices.ContainsFunc(a.claims, func(other podClaim) bool { return claim.Shared && other.DeviceClaim == claim.DeviceClaim }) {
			a.claims = append(a.claims, claim)
		}
	}
	for _, claim := range a.claims {
		r.checkClasses(claim)
	}
	if !r.unknown && r.Blocked == nil && !c.showsDevices() {
		r.notShown(object.ResourceSlice, "any devices, in ResourceSlices or in a NodePool")
	}
	if r.unknown || r.Blocked != nil {
		return r.Resolved
	}
	r.noteUnseenUse()
	r.noteQuotas(a)
	a.takeDigest()
	r.Needs = a.needs()
	r.Needs.Source = pod.At("/spec/containers/0/resources")
	if len(a.claims) > 0 {
		r.Needs.Source = pod.At("/spec/resourceClaims")
	}
	return r.Resolved
}

func (a *Allocator) needs() *model.DeviceNeeds {
	needs := &model.DeviceNeeds{Allocator: a, Key: model.DeviceNeedsKey{Inventory: a.catalog, Requests: a.digest}}
	for _, c := range a.claims {
		needs.Claims = append(needs.Claims, c.DeviceClaim)
		for _, request := range c.claim.Spec.Devices.Requests {
			needs.Ranked = needs.Ranked || len(request.FirstAvailable) > 0
		}
	}
	for _, r := range a.extended {
		needs.Extended = append(needs.Extended, r.name)
	}
	return needs
}

func (c *Catalog) showsDevices() bool {
	return c.objects.ListedKinds[object.ResourceSlice] || !c.pools.empty()
}

func (r *resolver) extendedResources() (served []extendedResource) {
	for _, request := range r.pod.Requests {
		name := request.Resource
		if request.Value <= 0 || !strings.Contains(string(name), "/") || !r.release.Has(release.DRAExtendedResource) {
			continue
		}
		class := r.classOfResource[name]
		_, classesUnread := r.unread(object.DeviceClass)
		mayHaveClass := class != "" || classesUnread ||
			r.objects.ListedKinds[object.ResourceSlice] && !r.objects.ListedKinds[object.DeviceClass]
		switch {
		case class != "" && r.showsDevices():
			served = append(served, newExtendedResource(&r.pod.Spec, name, class))
		case mayHaveClass && !r.nodeResources()[name]:
			r.Notes = append(r.Notes, note.ResourceOfDevices.New(
				"it requests %s, which no node has; devices may serve that, but the inputs do not show both them and their classes", name))
		}
	}
	return served
}

// claimOf returns false if the pod is blocked for want of the claim, or if the inputs do not show it.
func (r *resolver) claimOf(entry corev1.PodResourceClaim, at model.Source) (podClaim, bool) {
	generated, isGenerated := r.holders.generated[generatedFor{object.RefOf(r.pod), entry.Name}]
	switch {
	case entry.ResourceClaimName != nil:
		return r.sharedClaim(object.NewRef(r.pod.Namespace, *entry.ResourceClaimName), at)
	case entry.ResourceClaimTemplateName == nil:
		// Early snapshots kept neither name.
		r.notShown("", "which claim or template "+entry.Name+" names")
		return podClaim{}, false
	case isGenerated && !r.pod.IsNew:
		// The template may have been deleted or replaced since.
		own := podClaim{
			DeviceClaim: model.DeviceClaim{Name: *entry.ResourceClaimTemplateName, Source: generated.At},
			spec:        object.Locator{Fallback: generated.At},
		}
		own.claim = newClaim(r.pod.Namespace, own.Name, generated.InCluster().Spec)
		return own, true
	}
	return r.claimFromTemplate(object.NewRef(r.pod.Namespace, *entry.ResourceClaimTemplateName), at)
}

func (r *resolver) sharedClaim(name object.Ref, at model.Source) (podClaim, bool) {
	id := object.ID{Kind: object.ResourceClaim, Ref: name}
	entry, _ := r.objects.ResourceClaims.Get(name)
	claim := stored(r.Catalog, id.Kind, entry, func(claim *resourcev1.ResourceClaim) { release.WalkDeviceClaim(&claim.Spec, r.release.Drops) })
	switch {
	case claim == nil:
		r.missing(id, at, fmt.Sprintf("could not find ResourceClaim %q", name.Namespace+"/"+name.Name))
		return podClaim{}, false
	case entry.InCluster().DeletionTimestamp != nil:
		r.block(&model.Blocker{Reason: fmt.Sprintf("resourceclaim %q is being deleted", name.Name), Source: at})
		return podClaim{}, false
	}
	return podClaim{
		DeviceClaim: model.DeviceClaim{Name: name.Name, Shared: true, Source: entry.At},
		claim:       newClaim(name.Namespace, name.Name, claim.Spec), spec: r.locator(id, entry.At, "/spec"),
	}, true
}

func (r *resolver) claimFromTemplate(name object.Ref, at model.Source) (podClaim, bool) {
	id := object.ID{Kind: object.ResourceClaimTemplate, Ref: name}
	entry, _ := r.objects.ResourceClaimTemplates.Get(name)
	template := stored(r.Catalog, id.Kind, entry, func(template *resourcev1.ResourceClaimTemplate) {
		release.WalkDeviceClaim(&template.Spec.Spec, r.release.Drops)
	})
	if template == nil {
		r.missing(id, at, "ResourceClaim not created yet")
		return podClaim{}, false
	}
	return podClaim{
		DeviceClaim: model.DeviceClaim{Name: name.Name, Source: entry.At},
		claim:       newClaim(name.Namespace, name.Name, template.Spec.Spec), spec: r.locator(id, entry.At, "/spec/spec"),
	}, true
}

// checkClasses passes over a claim that has its devices, as the scheduler does.
func (r *resolver) checkClasses(c podClaim) {
	entry, _ := r.objects.ResourceClaims.Get(object.RefOf(c.claim))
	if c.Shared && entry.InCluster().Status.Allocation != nil {
		return
	}
	for _, request := range requestsOf(&c.claim.Spec) {
		if class := request.DeviceClassName; r.classes[class] == nil {
			wasBlocked := r.Blocked != nil
			r.missing(object.NewID(object.DeviceClass, "", class), c.spec.At("%s/deviceClassName", request.pointer),
				fmt.Sprintf("request %s: device class %s does not exist", request.Name, class))
			if !wasBlocked && r.Blocked != nil && !r.objects.HasManifest(object.DeviceClass, object.Ref{Name: class}) {
				r.suggestClass(c, request)
			}
		}
	}
}

// missing blocks the pod for the scheduler's reason if an object is known not to exist, and otherwise leaves a gap.
func (r *resolver) missing(id object.ID, at model.Source, reason string) {
	blocker := &model.Blocker{Reason: reason, Source: at}
	_, isOlder := r.objects.Existing[store.KindIn{Kind: id.Kind, Namespace: id.Namespace}][id.Name]
	isOlder = r.objects.OlderDeviceAPI != "" && (isOlder || r.objects.HasManifest(id.Kind, id.Ref))
	switch {
	case r.neverCreated[id] != "":
		blocker.Cause = fmt.Sprintf("%s %s is never created: %s", id.Kind, id.Name, english.FullStop(r.neverCreated[id]))
	case slices.Contains(r.objects.Deleted, id):
		blocker.Cause = fmt.Sprintf("It needs %s %s, which the change deletes.", id.Kind, id.Name)
	case isOlder:
		r.gap("berth reads %s %s only as %s, not as %s", id.Kind, id.Name, object.DeviceAPI, r.objects.OlderDeviceAPI)
		r.unknown = true
		return
	case !r.pod.Applied.ShowsAll(id.Kind, id.Namespace):
		r.notShown(id.Kind, id.Kind+" "+id.Name)
		return
	case id.Namespace == "":
		classes, _ := r.classes.List()
		var names []string
		for _, class := range classes {
			names = append(names, class.Name)
		}
		blocker.Cause = english.FullStop(fmt.Sprintf("There is no %s %s%s", id.Kind, id.Name, spelling.Hint(id.Name, names)))
	default:
		blocker.Cause = fmt.Sprintf("There is no %s %s in namespace %s. Create it, or correct the name.", id.Kind, id.Name, id.Namespace)
		r.suggestClaim(blocker, id)
	}
	r.block(blocker)
}

func (r *resolver) block(blocker *model.Blocker) { r.Blocked = cmp.Or(r.Blocked, blocker) }

// notShown leaves one gap, for the first thing that the inputs do not show.
func (r *resolver) notShown(kind, what string) {
	if r.unknown {
		return
	}
	r.unknown = true
	if gap, isUnread := r.unread(kind); isUnread {
		r.gap("the cluster's %s objects were not read (%s)", kind, gap.Reason)
	} else {
		r.gap("the inputs do not show %s", what)
	}
}

func (c *Catalog) unread(kind string) (snapshot.Gap, bool) {
	for _, gap := range c.objects.UnreadDeviceKinds {
		if gap.Kind == kind {
			return gap, true
		}
	}
	return snapshot.Gap{}, false
}

func (r *resolver) gap(format string, args ...any) {
	r.Notes = append(r.Notes, note.DeviceClaims.New("%s, and %s", Claiming(&r.pod.Spec), fmt.Sprintf(format, args...)))
}

// Claiming starts a note on a pod's claims.
func Claiming(spec *corev1.PodSpec) string {
	var names []string
	for _, claim := range spec.ResourceClaims {
		names = append(names, claim.Name)
	}
	if names == nil {
		return "devices serve a resource that it requests"
	}
	return fmt.Sprintf("it claims devices (resourceClaims: %s)", english.Abridge(names, 3))
}

// noteUnseenUse says so if a device that looks free may be taken or tainted.
func (r *resolver) noteUnseenUse() {
	claims, claimsUnread := r.unread(object.ResourceClaim)
	rules, rulesUnread := r.unread(object.DeviceTaintRule)
	switch pod := r.holders.unseen; {
	case claimsUnread:
		r.gap("some that look free may be taken, as the cluster's ResourceClaim objects were not read (%s)", claims.Reason)
	case r.objects.OnlyNamespace != "":
		r.gap("some that look free may be taken, as only the claims of namespace %s were read", r.objects.OnlyNamespace)
	case r.objects.OlderDeviceKind != "":
		r.gap("berth cannot tell which are free, as it reads %s objects only as %s, not as %s",
			r.objects.OlderDeviceKind, object.DeviceAPI, r.objects.OlderDeviceAPI)
	case pod.Name != "":
		r.gap("some that look free may be taken, as the inputs lack the ResourceClaim of pod %s/%s", pod.Namespace, pod.Name)
	case rulesUnread && r.release.Has(release.DRADeviceTaintRules):
		r.gap("some may be tainted, as the cluster's DeviceTaintRule objects were not read (%s)", rules.Reason)
	}
}

// noteQuotas says so if a quota caps the claims that the pod would get, or their devices.
func (r *resolver) noteQuotas(a *Allocator) {
	capped := []corev1.ResourceName{}
	add := func(spec resourcev1.ResourceClaimSpec) {
		capped = append(capped, "count/resourceclaims.resource.k8s.io")
		for _, request := range requestsOf(&spec) {
			class := request.DeviceClassName
			capped = append(capped, corev1.ResourceName(class+corev1.ResourceClaimsPerClass),
				corev1.ResourceName(corev1.DefaultResourceRequestsPrefix+resourcev1.ResourceDeviceClassPrefix+class))
		}
	}
	for _, c := range a.claims {
		entry, _ := r.objects.ResourceClaims.Get(object.RefOf(c.claim))
		if c.Shared && entry.IsNew() || !c.Shared && r.pod.IsNew {
			add(c.claim.Spec)
			capped = append(capped, r.extendedQuotasOf(&c.claim.Spec)...)
		}
	}
	for _, extended := range a.extended {
		add(specOf(extended.requests))
	}
	for _, quota := range r.objects.Quotas.Values {
		for _, name := range capped {
			if _, isCapped := quota.Object.Spec.Hard[name]; isCapped && quota.Object.Namespace == r.pod.Namespace {
				r.Notes = append(r.Notes, note.DeviceQuota.New("%s, and berth does not count them against %s of ResourceQuota %s",
					Claiming(&r.pod.Spec), name, quota.Object.Name))
				return
			}
		}
	}
}

// extendedQuotasOf returns the names, such as requests.nvidia.com/gpu, by which a quota on an extended resource counts a claim too.
func (c *Catalog) extendedQuotasOf(spec *resourcev1.ResourceClaimSpec) (names []corev1.ResourceName) {
	for _, request := range requestsOf(spec) {
		if class := c.classes[request.DeviceClassName]; class != nil && class.Spec.ExtendedResourceName != nil {
			names = append(names, corev1.ResourceName(corev1.DefaultResourceRequestsPrefix+*class.Spec.ExtendedResourceName))
		}
	}
	return names
}
