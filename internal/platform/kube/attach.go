package kube

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

const kindCSIDriver = object.CSIDriver

// allowsOneNode reports whether the attach controller keeps a volume with these access modes to one node.
func allowsOneNode(modes []corev1.PersistentVolumeAccessMode) bool {
	return len(modes) > 0 && !slices.Contains(modes, corev1.ReadWriteMany) && !slices.Contains(modes, corev1.ReadOnlyMany)
}

// attachesToOneNode goes by the volume's access modes, which may be wider than its claim's.
func (b *builder) attachesToOneNode(volume *corev1.PersistentVolume) bool {
	spec := &volume.Spec
	if !allowsOneNode(spec.AccessModes) {
		return false
	}
	if driver, _ := volumeDriver(volume); driver != "" {
		attaches, _ := b.driverAttaches(driver, true)
		return attaches
	}
	return attachesWithoutCSI(spec)
}

func attachesWithoutCSI(spec *corev1.PersistentVolumeSpec) bool {
	return spec.ISCSI != nil || spec.FC != nil || spec.RBD != nil || spec.VsphereVolume != nil
}

// mountOnlyWords are in the names of the common drivers whose volumes are file shares, buckets or a node's own storage.
var mountOnlyWords = strings.Fields("nfs efs smb file filestore cephfs fsx s3 gcsfuse blob juicefs hostpath local topolvm zfs lvm")

// driverAttaches reports whether a provisioner's volumes are attached before they are mounted, and whether the inputs
// show that. isCSI says that it is known to be a CSI driver, whose volumes attach unless its CSIDriver says otherwise.
func (b *builder) driverAttaches(name string, isCSI bool) (attaches, known bool) {
	if driver, found := b.csiDrivers.get(ref{name: name}); found {
		return valueOr(driver.object.Spec.AttachRequired, true), true
	}
	if isCSI && b.clusterKinds[kindCSIDriver] {
		return true, true
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '-' })
	return !slices.ContainsFunc(words, func(word string) bool { return slices.Contains(mountOnlyWords, word) }), false
}

// judgeAttachment says whether a claim's volume attaches to one node, as far as its class tells. A volume that
// the inputs hold tells better.
func (b *builder) judgeAttachment(judged *model.Claim, claim *corev1.PersistentVolumeClaim) {
	if !allowsOneNode(claim.Spec.AccessModes) {
		return
	}
	_, class := b.classOf(claim)
	if class == nil {
		judged.SingleNode, judged.SingleNodeAssumed = true, true
		return
	}
	// No CSI driver has a slash in its name. Those provisioners make local, hostPath or NFS volumes, but for two.
	driver := classDriver(class)
	if strings.Contains(driver, "/") {
		judged.SingleNode = driver == "kubernetes.io/vsphere-volume" || driver == "kubernetes.io/rbd"
		return
	}
	_, onNodes := b.driverTopology[driver]
	attaches, known := b.driverAttaches(driver, onNodes)
	judged.SingleNode, judged.SingleNodeAssumed = attaches, attaches && !known
}

// addSharedDisks lists the claims that can keep the pod from starting on the node that it gets. They bind a pod that
// names its node too, although no scheduler looks at its volumes.
func (s *shaper) addSharedDisks() {
	s.shape.Finishes = s.finishes
	for _, volume := range s.pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		name := ref{s.pod.Namespace, volume.PersistentVolumeClaim.ClaimName}
		if _, exists := s.claims.get(name); !exists {
			continue
		}
		claim := s.resolveClaim(claimRequest{ref: name}).claim
		if mayAttachToOneNode(claim) && !slices.Contains(s.shape.SharedDisks, claim) {
			s.shape.SharedDisks = append(s.shape.SharedDisks, claim)
		}
	}
}

func mayAttachToOneNode(claim *model.Claim) bool {
	if claim.SingleNode || claim.Unbound == nil || claim.Unbound.Choices == nil {
		return claim.SingleNode
	}
	return slices.ContainsFunc(claim.Unbound.Choices.Volumes, func(v *model.Volume) bool { return v.SingleNode })
}

// findUnattachedPods works out, from the pods that have started, which node has each shared disk now.
func (b *builder) findUnattachedPods(families []*family) {
	if len(b.claims.values) == 0 {
		return
	}
	var pods []*podEntry
	for _, f := range families {
		for _, pod := range f.pods {
			if pod.node != "" && !pod.variant.terminating && len(b.podTemplate(pod).Shape.SharedDisks) > 0 {
				pods = append(pods, pod)
			}
		}
	}
	// Where none has started, the oldest asked for the disk first.
	slices.SortStableFunc(pods, func(p, q *podEntry) int {
		return cmp.Or(model.TrueFirst(p.mounted(), q.mounted()), cmp.Compare(p.created, q.created))
	})
	attachedTo := map[*model.Claim]string{}
	b.unattachedPods = map[*podEntry]bool{}
	for _, pod := range pods {
		for _, claim := range b.podTemplate(pod).Shape.SharedDisks {
			switch node := attachedTo[claim]; {
			case node == "":
				attachedTo[claim] = pod.node
			case node == pod.node || !claim.SingleNode:
			case pod.mounted():
				// Pods run with it on two nodes, and the cluster's word outranks the model.
				claim.SingleNode = false
			default:
				b.unattachedPods[pod] = true
			}
		}
	}
}

// mounted reports whether a pod that has a node has got past mounting its volumes.
func (pod *podEntry) mounted() bool {
	return pod.report == nil || !pod.report.creating || pod.report.sandboxed || pod.report.reason != ""
}

// multiAttachFault keeps what the cluster says of an unattached pod. The plan finds the cause, and whether it lasts.
func (b *builder) multiAttachFault(pod *podEntry) *model.Fault {
	fault := &model.Fault{Kind: model.MultiAttach}
	if reported, _ := pod.report.fault(b.startEvents[ref{pod.variant.namespace, pod.name}], b.now); reported != nil {
		fault.Quote, fault.Seconds = reported.Quote, reported.Seconds
	}
	return fault
}

// colocate requires the node on which a workload's pods run.
func (e *templateEditor) colocate(peer *model.Workload) bool {
	term := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname}
	name := refOfWorkload(peer)
	if c, found := e.inputs.controllers.get(name); found {
		term.LabelSelector = c.selector
	} else if pod, found := e.inputs.pods.get(name.ref); found && peer.Kind == kindPod && len(pod.variant.labels) > 0 {
		term.LabelSelector = &metav1.LabelSelector{MatchLabels: pod.variant.labels}
	}
	if term.LabelSelector == nil {
		return false
	}
	e.setObject(e.prefix+"/spec/affinity/podAffinity/"+admit.RequiredField+"/-", term)
	return true
}
