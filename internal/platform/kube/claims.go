package kube

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/manifest"
)

// The annotations by which a scheduler and the volume controller talk.
const (
	SelectedNodeAnnotation      = "volume.kubernetes.io/selected-node"
	BoundByControllerAnnotation = "pv.kubernetes.io/bound-by-controller"
	bindCompletedAnnotation     = "pv.kubernetes.io/bind-completed"
)

const (
	defaultClassAnnotation     = "storageclass.kubernetes.io/is-default-class"
	betaDefaultClassAnnotation = "storageclass.beta.kubernetes.io/is-default-class"
)

// ClaimIsBound reports whether the volume controller has finished binding a claim.
func ClaimIsBound(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName != "" && metav1.HasAnnotation(claim.ObjectMeta, bindCompletedAnnotation)
}

// claimRequest is a pod's mention of a claim.
type claimRequest struct {
	ref
	at model.Source
	// template, if set, makes the claim when it does not exist.
	template   *corev1.PersistentVolumeClaimSpec
	perReplica bool
}

// resolvedClaim is what a claim means for every pod that mounts it.
type resolvedClaim struct {
	claim     *model.Claim
	rules     []model.NodeRule
	blocked   string
	blockedAt precheck
	notes     []note.Note
}

func (r *resolvedClaim) block(at precheck, format string, args ...any) {
	r.blockedAt, r.blocked = at, fmt.Sprintf(format, args...)
}

const unboundImmediate = "pod has unbound immediate PersistentVolumeClaims"

func (b *builder) resolveClaim(request claimRequest) *resolvedClaim {
	if known := b.resolvedClaims[request.ref]; known != nil {
		return known
	}
	r := &resolvedClaim{claim: &model.Claim{Name: request.name, Source: request.at}}
	b.resolvedClaims[request.ref] = r
	entry, found := b.claims.get(request.ref)
	claim := cmp.Or(entry.live, entry.object)
	switch {
	case found:
		r.claim.Source = entry.at
	case request.template != nil:
		claim, r.claim.PerReplica = &corev1.PersistentVolumeClaim{Spec: *request.template}, request.perReplica
		claim.Namespace, claim.Name = request.namespace, request.name
	case b.clusterKinds[kindClaim]:
		r.block(checkClaimsExist, "persistentvolumeclaim %q not found", request.name)
		return r
	default:
		r.notes = append(r.notes, note.VolumeNotInInputs.New("its claim %s is not in the inputs; it is assumed to exist and to suit any node", request.name))
		return r
	}
	r.claim.Exclusive = slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod)
	b.judgeAttachment(r.claim, claim)
	inCluster := found && (entry.origin == FromCluster || entry.live != nil)
	switch name := claim.Spec.VolumeName; {
	case claim.Status.Phase == corev1.ClaimLost:
		r.block(checkClaimsUsable, "persistentvolumeclaim %q bound to non-existent persistentvolume %q", claim.Name, name)
	case claim.DeletionTimestamp != nil:
		r.block(checkClaimsUsable, "persistentvolumeclaim %q is being deleted", claim.Name)
	case name == "":
		b.resolveUnbound(r, claim, inCluster)
	case inCluster && !ClaimIsBound(claim):
		r.block(checkClaimsBound, unboundImmediate)
	default:
		b.resolveBound(r, name)
	}
	return r
}

func (b *builder) resolveBound(r *resolvedClaim, name string) {
	switch volume, found := b.volumes.get(ref{name: name}); {
	case found:
		r.boundTo(volume)
		r.claim.SingleNode, r.claim.SingleNodeAssumed = b.attachesToOneNode(cmp.Or(volume.live, volume.object)), false
	case b.clusterKinds[kindVolume]:
		r.block(checkVolumesExist, "persistentvolume %q not found", name)
	default:
		r.notes = append(r.notes, note.VolumeNotInInputs.New("its PersistentVolume is not in the inputs; it is assumed to suit any node"))
	}
}

func (b *builder) resolveUnbound(r *resolvedClaim, claim *corev1.PersistentVolumeClaim, inCluster bool) {
	className, class := b.classOf(claim)
	unbound := &model.Unbound{Bytes: storageBytes(claim.Spec.Resources.Requests), Class: className, Choices: b.choicesFor(claim, className)}
	if class != nil && class.Provisioner != "" && class.Provisioner != "kubernetes.io/no-provisioner" {
		unbound.Provision = &model.NodeRule{AnyOf: allowedTopologies(class)}
		unbound.Topology = b.topologyOf(class)
		r.claim.Driver = classDriver(class)
		r.claim.Handle = "claim " + claim.Namespace + "/" + claim.Name
		if bindsLate(class) {
			b.trackFreeStorage(r, unbound, class)
		}
	}
	if bindsLate(class) {
		if node := claim.Annotations[SelectedNodeAnnotation]; node != "" {
			// The scheduler then looks at no existing volume, even where none can be made.
			unbound.Choices, unbound.SelectedNode = nil, node
			if unbound.Provision != nil {
				for i, term := range unbound.Provision.AnyOf {
					unbound.Provision.AnyOf[i] = append(term, model.Requirement{Attribute: model.NodeName, Operator: model.In, Values: []string{node}})
				}
			}
		}
		if slices.ContainsFunc(b.volumeDrivers[className], func(driver string) bool {
			return driver != r.claim.Driver && (b.limitedDrivers[driver] || b.limitedDrivers[r.claim.Driver])
		}) {
			r.notes = append(r.notes, note.AttachLimit.New("its class %s has volumes of another driver than its own; attach limits count only the class's", className))
		}
		r.claim.Unbound = unbound
		if unbound.Provision == nil && len(b.volumes.values) == 0 && !b.clusterKinds[kindVolume] {
			r.notes = append(r.notes, note.VolumesNotListed.New("its class %s uses existing PersistentVolumes, and the inputs hold none", className))
		}
		return
	}
	// The claim is bound as soon as it exists, with no regard to where its pod could run.
	free := slices.IndexFunc(unbound.Choices.Volumes, func(v *model.Volume) bool { return !b.volumesTaken[v] })
	switch classesKnown := b.clusterKinds[kindStorageClass]; {
	case free >= 0 && !r.claim.PerReplica:
		b.volumesTaken[unbound.Choices.Volumes[free]] = true
		b.resolveBound(r, unbound.Choices.Volumes[free].Name)
	case class == nil && !classesKnown && (className != "" || !inCluster && claim.Spec.StorageClassName == nil):
		r.notes = append(r.notes, note.VolumeNotInInputs.New("its StorageClass is not in the inputs; it is assumed to be provisioned wherever the replica lands"))
	case inCluster || unbound.Provision == nil:
		r.block(checkClaimsBound, unboundImmediate)
	default:
		unbound.Choices, r.claim.Unbound = nil, unbound
		r.notes = append(r.notes, note.VolumeZone.New("its class %s provisions at once, in a zone that cannot be known beforehand; "+
			"that is assumed to be one where the replica fits", className))
	}
}

// bindsLate reports whether a class, which may be nil, leaves its claims unbound until their pods are placed.
func bindsLate(class *storagev1.StorageClass) bool {
	return class != nil && class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
}

// classOf returns a claim's class, or the default one if it names none.
func (b *builder) classOf(claim *corev1.PersistentVolumeClaim) (name string, class *storagev1.StorageClass) {
	name, named := claim.Annotations[corev1.BetaStorageClassAnnotation]
	if !named && claim.Spec.StorageClassName != nil {
		name, named = *claim.Spec.StorageClassName, true
	}
	if named {
		entry, _ := b.storageClasses.get(ref{name: name})
		return name, entry.object
	}
	for _, entry := range byName(b.storageClasses) {
		isDefault := entry.object.Annotations[defaultClassAnnotation] == "true" || entry.object.Annotations[betaDefaultClassAnnotation] == "true"
		if isDefault && (class == nil || class.CreationTimestamp.Before(&entry.object.CreationTimestamp)) {
			name, class = entry.object.Name, entry.object
		}
	}
	return name, class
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
func (b *builder) topologyOf(class *storagev1.StorageClass) []string {
	if keys, reported := b.driverTopology[class.Provisioner]; reported {
		return keys
	}
	if slices.Contains(nodeLocalProvisioners, class.Provisioner) {
		return []string{corev1.LabelHostname}
	}
	return []string{corev1.LabelTopologyZone}
}
