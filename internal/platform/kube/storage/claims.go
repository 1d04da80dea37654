package storage

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// Precheck is one of the scheduler's checks of a whole pod.
type Precheck uint8

// The prechecks, in the scheduler's order. Each covers all the pod's volumes
// before the next begins.
const (
	CheckNamedNodes Precheck = iota
	CheckClaimsExist
	checkClaimsUsable
	checkClaimsBound
	checkVolumesExist
	CheckDevices
)

// ClaimIsBound reports whether the volume controller has finished binding a claim.
func ClaimIsBound(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName != "" && metav1.HasAnnotation(claim.ObjectMeta, object.BindCompletedAnnotation)
}

// Request is a pod's mention of a claim.
type Request struct {
	object.Ref
	At model.Source
	// Template, if set, makes the claim when it does not exist.
	Template   *corev1.PersistentVolumeClaimSpec
	PerReplica bool
}

// Resolved is what a claim means for every pod that mounts it.
type Resolved struct {
	Claim     *model.Claim
	Rules     []model.NodeRule
	Blocked   string
	BlockedAt Precheck
	Notes     []note.Note
	// Cause says why a claim that is yet to be bound never is. OtherClasses are those that it could have instead.
	Cause        string
	OtherClasses []string
}

func (r *Resolved) block(at Precheck, format string, args ...any) {
	r.BlockedAt, r.Blocked = at, fmt.Sprintf(format, args...)
}

// UnboundImmediate is the scheduler's message for a pod that waits for the volume controller.
const UnboundImmediate = "pod has unbound immediate PersistentVolumeClaims"

// Resolve says what a claim means for the pods that mount it. The first request for a claim decides.
func (b *Binder) Resolve(request Request) *Resolved {
	if known := b.resolvedClaims[request.Ref]; known != nil {
		return known
	}
	r := &Resolved{Claim: &model.Claim{Name: request.Name, Source: request.At}}
	b.resolvedClaims[request.Ref] = r
	entry, found := b.store.Claims.Get(request.Ref)
	claim := entry.InCluster()
	switch {
	case found:
		r.Claim.Source = entry.At
	case request.Template != nil:
		claim, r.Claim.PerReplica = &corev1.PersistentVolumeClaim{Spec: *request.Template}, request.PerReplica
		claim.Namespace, claim.Name = request.Namespace, request.Name
	case b.listedKinds[object.PersistentVolumeClaim]:
		r.block(CheckClaimsExist, "persistentvolumeclaim %q not found", request.Name)
		return r
	default:
		r.Notes = append(r.Notes, note.VolumeNotInInputs.New(
			"its claim %s is not in the inputs; it is assumed to exist and to suit any node", request.Name))
		return r
	}
	r.Claim.Exclusive = slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod)
	b.judgeAttachment(r.Claim, claim)
	inCluster := found && !entry.IsNew()
	switch name := claim.Spec.VolumeName; {
	case claim.Status.Phase == corev1.ClaimLost:
		r.block(checkClaimsUsable, "persistentvolumeclaim %q bound to non-existent persistentvolume %q", claim.Name, name)
	case claim.DeletionTimestamp != nil:
		r.block(checkClaimsUsable, "persistentvolumeclaim %q is being deleted", claim.Name)
	case name == "":
		b.resolveUnbound(r, claim, inCluster)
	case inCluster && !ClaimIsBound(claim):
		r.block(checkClaimsBound, UnboundImmediate)
	default:
		b.resolveBound(r, name)
	}
	return r
}

func (b *Binder) resolveBound(r *Resolved, name string) {
	switch volume, found := b.store.Volumes.Get(object.Ref{Name: name}); {
	case found:
		r.boundTo(volume)
		r.Claim.SingleNode, r.Claim.SingleNodeAssumed = b.attachesToOneNode(volume.InCluster()), false
	case b.listedKinds[object.PersistentVolume]:
		r.block(checkVolumesExist, "persistentvolume %q not found", name)
	default:
		r.Notes = append(r.Notes, note.VolumeNotInInputs.New("its PersistentVolume is not in the inputs; it is assumed to suit any node"))
	}
}

func (b *Binder) resolveUnbound(r *Resolved, claim *corev1.PersistentVolumeClaim, inCluster bool) {
	className, class := b.store.ClassOf(claim)
	unbound := &model.Unbound{Bytes: storageBytes(claim.Spec.Resources.Requests), Class: className, Choices: b.choicesFor(claim, className)}
	if class != nil && provisions(class) {
		unbound.Provision = &model.NodeRule{AnyOf: allowedTopologies(class)}
		unbound.Topology = b.topologyOf(class)
		r.Claim.Driver = classDriver(class)
		r.Claim.Handle = "claim " + claim.Namespace + "/" + claim.Name
		if BindsLate(class) {
			b.trackFreeStorage(r, unbound, class)
		}
	}
	if BindsLate(class) {
		if node := claim.Annotations[object.SelectedNodeAnnotation]; node != "" {
			// The scheduler then looks at no existing volume, even where none can be made.
			unbound.Choices, unbound.SelectedNode = nil, node
			if unbound.Provision != nil {
				for i, term := range unbound.Provision.AnyOf {
					unbound.Provision.AnyOf[i] = append(term, model.Requirement{
						Attribute: model.NodeName, Operator: model.In, Values: []string{node},
					})
				}
			}
		}
		if slices.ContainsFunc(b.volumeDrivers[className], func(driver string) bool {
			return driver != r.Claim.Driver && (b.limitedDrivers[driver] || b.limitedDrivers[r.Claim.Driver])
		}) {
			r.Notes = append(r.Notes, note.AttachLimit.New(
				"its class %s has volumes of another driver than its own; attach limits count only the class's", className))
		}
		r.Claim.Unbound = unbound
		if unbound.Provision == nil && len(b.store.Volumes.Values) == 0 && !b.listedKinds[object.PersistentVolume] {
			r.Notes = append(r.Notes, note.VolumesNotListed.New(
				"its class %s uses existing PersistentVolumes, and the inputs hold none", className))
		}
		return
	}
	// The claim is bound as soon as it exists, with no regard to where its pod could run.
	free := slices.IndexFunc(unbound.Choices.Volumes, func(v *model.Volume) bool { return !b.volumesTaken[v] })
	switch classesKnown := b.listedKinds[object.StorageClass]; {
	case free >= 0 && !r.Claim.PerReplica:
		b.volumesTaken[unbound.Choices.Volumes[free]] = true
		b.resolveBound(r, unbound.Choices.Volumes[free].Name)
	case class == nil && !classesKnown && (className != "" || !inCluster && claim.Spec.StorageClassName == nil):
		r.Notes = append(r.Notes, note.VolumeNotInInputs.New(
			"its StorageClass is not in the inputs; it is assumed to be provisioned wherever the replica lands"))
	case inCluster || unbound.Provision == nil:
		r.block(checkClaimsBound, UnboundImmediate)
		b.explainUnbound(r, claim, inCluster)
	default:
		unbound.Choices, r.Claim.Unbound = nil, unbound
		r.Notes = append(r.Notes, note.VolumeZone.New("its class %s provisions at once, in a zone that cannot be known beforehand; "+
			"that is assumed to be one where the replica fits", className))
	}
}

// Expands reports whether a class lets its claims grow. Early snapshots left the field out whatever
// it was, and their objects are the only ones with a UID and no resourceVersion.
func Expands(class *storagev1.StorageClass) bool {
	return ptr.Deref(class.AllowVolumeExpansion, class.UID != "" && class.ResourceVersion == "")
}

// BindsLate reports whether a class, which may be nil, leaves its claims unbound until their pods are placed.
func BindsLate(class *storagev1.StorageClass) bool {
	return class != nil && class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
}

func storageBytes(list corev1.ResourceList) int64 {
	return manifest.Amount(corev1.ResourceStorage, list[corev1.ResourceStorage])
}

func allowedTopologies(class *storagev1.StorageClass) (anyOf []model.Term) {
	if len(class.AllowedTopologies) == 0 {
		return []model.Term{{}}
	}
	for _, topology := range class.AllowedTopologies {
		var term model.Term
		for _, r := range topology.MatchLabelExpressions {
			term = append(term, model.Requirement{Attribute: model.Label(r.Key), Operator: model.In, Values: r.Values})
		}
		if term != nil {
			anyOf = append(anyOf, term)
		}
	}
	return anyOf
}

// nodeLocalProvisioners make volumes on one node, and are not CSI drivers that could say so.
var nodeLocalProvisioners = []string{"rancher.io/local-path", "openebs.io/local", "microk8s.io/hostpath"}

// topologyOf returns the labels that will tie a class's new volumes to some nodes:
// those that its driver reports, or else the zone.
func (b *Binder) topologyOf(class *storagev1.StorageClass) []string {
	if keys, reported := b.driverTopology[class.Provisioner]; reported {
		return keys
	}
	if slices.Contains(nodeLocalProvisioners, class.Provisioner) {
		return []string{corev1.LabelHostname}
	}
	return []string{corev1.LabelTopologyZone}
}
