package scheduler

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/daemon/scheduler/patch"
	"github.com/berth-scheduler/berth/internal/platform/kube/client"
)

var (
	errConflict = apierrors.NewConflict(corev1.Resource("pods"), "", errors.New("the object has been modified"))
	errNotFound = apierrors.NewNotFound(corev1.Resource("pods"), "")
)

func (sim *simulation) find(key string, uid types.UID, version string) (*corev1.Pod, error) {
	switch pod := sim.pods[key]; {
	case pod == nil:
		return nil, errNotFound
	case pod.UID != uid || version != "" && version != pod.ResourceVersion:
		return nil, errConflict
	default:
		return pod, nil
	}
}

func (sim *simulation) Bind(_ context.Context, binding *corev1.Binding) error {
	pod, err := sim.find(binding.Name, binding.UID, binding.ResourceVersion)
	if err != nil {
		return err
	}
	if pod.Spec.NodeName != "" {
		return errConflict
	}
	pod.Spec.NodeName, pod.Status.NominatedNodeName = binding.Target.Name, ""
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	sim.putPod(pod.Name, pod)
	sim.onBind(pod)
	return nil
}

func (sim *simulation) Patch(_ context.Context, resource client.Resource, key name, text []byte) error {
	var p patch.Patch
	if err := json.Unmarshal(text, &p); err != nil {
		sim.Fatal(err)
	}
	if resource == client.Volumes {
		return sim.claimVolume(sim.volumes[key.Name], &p)
	}
	pod, err := sim.find(key.Name, p.Metadata.UID, p.Metadata.Version)
	if err != nil {
		return err
	}
	for _, c := range p.Status.Conditions {
		if c.Type == corev1.PodScheduled && pod.Spec.NodeName != "" {
			sim.Errorf("%s is bound, and is marked as not scheduled", pod.Name)
		}
		pod.Status.Conditions = slices.DeleteFunc(pod.Status.Conditions, func(old corev1.PodCondition) bool { return old.Type == c.Type })
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{
			Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message,
		})
	}
	if p.Status.Nominated != nil {
		pod.Status.NominatedNodeName = *p.Status.Nominated
	}
	if bytes.Contains(text, []byte("extendedResourceClaimStatus")) {
		pod.Status.ExtendedResourceClaimStatus = ptr.Deref(p.Status.Extended, nil)
	}
	sim.putPod(pod.Name, pod)
	return nil
}

// claimVolume also plays the volume controller.
func (sim *simulation) claimVolume(volume *corev1.PersistentVolume, p *patch.Patch) error {
	if volume.ResourceVersion != p.Metadata.Version {
		return errConflict
	}
	if volume.Spec.ClaimRef != nil {
		sim.Errorf("volume %s is given to a second claim", volume.Name)
	}
	volume.Spec.ClaimRef = p.Spec.ClaimRef
	sim.putVolume(volume.Name, volume)
	sim.inFlight = append(sim.inFlight, func() {
		if claim := sim.claims[volume.Spec.ClaimRef.Name]; claim.Spec.VolumeName == "" {
			claim.Spec.VolumeName = volume.Name
			claim.Annotations = map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
			sim.putClaim(claim.Name, claim)
		}
	})
	return nil
}

// DeletePod gives the pod two seconds to stop.
func (sim *simulation) DeletePod(_ context.Context, key name, uid types.UID) error {
	pod, err := sim.find(key.Name, uid, "")
	if err != nil {
		return err
	}
	pod.DeletionTimestamp = new(metav1.NewTime(sim.clock))
	sim.putPod(pod.Name, pod)
	sim.after(2*time.Second, func() {
		if sim.pods[pod.Name] == pod {
			sim.putPod(pod.Name, nil)
		}
	})
	return nil
}

func (sim *simulation) CreateEvent(_ context.Context, event *eventsv1.Event) error {
	if len(event.Note) > longestNote {
		sim.Errorf("an event's note has %d bytes", len(event.Note))
	}
	sim.events = append(sim.events, event)
	return nil
}
