package scheduler

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/daemon/scheduler/patch"
	"github.com/berth-scheduler/berth/internal/platform/kube/client"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/storage"
)

// provisionTimeout is kube-scheduler's, for volumes and for devices.
const provisionTimeout = 10 * time.Minute

// volumeChoice gives a claim an existing volume or, with none, a new one for the pod's node.
type volumeChoice struct {
	claim  name
	volume string
}

// provision asks for a pod's unbound claims to be bound. berth assumes at once that each request is granted,
// so that no other pod is given the same volume. Each names the version that it was decided on,
// so that the server refuses it if somebody else was first.
func (s *state) provision(p *pod, matches []engine.VolumeMatch) {
	p.enter(provisioning)
	s.provisioning.Insert(p)
	awaited := "its devices to be reserved and prepared"
	if len(matches) > 0 {
		awaited, s.changes.storage = "its volumes to be bound", true
	}
	p.diagnosis = diagnosis{reason: reasonProvisioning, cause: because("It has room on %s, and waits for %s.", p.node, awaited)}
	for _, match := range matches {
		choice := volumeChoice{claim: name{Namespace: p.name.Namespace, Name: match.Claim.Name}}
		if match.Volume == nil {
			s.selectNode(p, choice.claim)
		} else {
			choice.volume = match.Volume.Name
			s.reserveVolume(p, choice)
		}
		p.volumes = append(p.volumes, choice)
	}
	s.after(provisionTimeout, p.ifSamePhase(func() {
		if bound, _ := s.volumesBound(p); bound {
			s.devicesFailed(p, fmt.Errorf("they are not ready after %s", provisionTimeout))
		} else {
			s.volumesFailed(p, fmt.Errorf("they are not bound after %s", provisionTimeout))
		}
	}))
}

func (s *state) selectNode(p *pod, key name) {
	before := s.objects.Claim(key)
	if before.Annotations[object.SelectedNodeAnnotation] != "" {
		return
	}
	assumed := before.DeepCopy()
	metav1.SetMetaDataAnnotation(&assumed.ObjectMeta, object.SelectedNodeAnnotation, p.node)
	s.setClaim(key, assumed)
	text := patch.Storage(before.ResourceVersion, object.SelectedNodeAnnotation, p.node, nil)
	s.patchStorage(p, client.Claims, key, text, func() {
		if s.objects.Claim(key) == assumed {
			s.setClaim(key, before)
		}
	})
}

func (s *state) reserveVolume(p *pod, choice volumeChoice) {
	key := name{Name: choice.volume}
	before := s.objects.Volume(choice.volume)
	claim := s.objects.Claim(choice.claim)
	if before.Spec.ClaimRef != nil {
		return
	}
	assumed := before.DeepCopy()
	assumed.Spec.ClaimRef = &corev1.ObjectReference{
		APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name,
		UID: claim.UID, ResourceVersion: claim.ResourceVersion,
	}
	s.setVolume(key, assumed)
	text := patch.Storage(before.ResourceVersion, object.BoundByControllerAnnotation, "yes", assumed.Spec.ClaimRef)
	s.patchStorage(p, client.Volumes, key, text, func() {
		if s.objects.Volume(key.Name) == assumed {
			s.setVolume(key, before)
		}
	})
}

func (s *state) patchStorage(p *pod, resource client.Resource, key name, text []byte, undo func()) {
	steps := p.phaseChanges
	s.write(opVolume, func(ctx context.Context, api writer) error { return api.Patch(ctx, resource, key, text) }, func(err error) {
		if err == nil {
			return
		}
		undo()
		switch {
		case p.phaseChanges != steps:
		case resource == client.Volumes:
			// It may have gone to another tenant's claim.
			s.failedOnOthers(p, "Binding its volumes on "+p.node, "Reserving a volume for it on "+p.node, err)
			s.retryLater(p)
		default:
			s.volumesFailed(p, err)
		}
	})
}

func (s *state) volumesFailed(p *pod, err error) {
	s.failed(p, "Binding its volumes on "+p.node, err)
	s.retryLater(p)
}

// checkVolumes moves on the pods whose claims are now bound, or no longer will be.
func (s *state) checkVolumes() {
	for _, p := range byArrival(s.provisioning) {
		if p.phase == provisioning {
			s.checkProvisioning(p)
		}
	}
}

// checkProvisioning moves a pod on once both its volumes and its devices are ready, or either never will be.
func (s *state) checkProvisioning(p *pod) {
	hasVolumes, volumesErr := s.volumesBound(p)
	hasDevices, devicesErr := s.devicesReady(p)
	switch {
	case volumesErr != nil:
		s.volumesFailed(p, volumesErr)
	case devicesErr != nil:
		s.devicesFailed(p, devicesErr)
	case !hasVolumes || !hasDevices:
	case !s.stillFits(p):
		s.release(p)
	default:
		delete(s.provisioning, p)
		p.enter(reserved)
		s.permit(p)
	}
}

func (s *state) volumesBound(p *pod) (done bool, err error) {
	done = true
	for _, choice := range p.volumes {
		claim, volume := s.objects.Claim(choice.claim), s.objects.Volume(choice.volume)
		switch {
		case claim == nil:
			return false, errors.New("claim " + choice.claim.Name + " was deleted")
		case storage.ClaimIsBound(claim):
			// The two watches keep no order between them.
			done = done && s.objects.Volume(claim.Spec.VolumeName) != nil
		case choice.volume == "" && claim.Annotations[object.SelectedNodeAnnotation] != p.node:
			return false, errors.New("the provisioner gave up on this node for claim " + claim.Name)
		case choice.volume != "" && !isReservedFor(volume, claim):
			return false, fmt.Errorf("the volume that was chosen is no longer free for claim %s", claim.Name)
		default:
			done = false
		}
	}
	return done, nil
}

func isReservedFor(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	if volume == nil || volume.Spec.ClaimRef == nil {
		return false
	}
	return volume.Spec.ClaimRef.Name == claim.Name && volume.Spec.ClaimRef.Namespace == claim.Namespace
}
