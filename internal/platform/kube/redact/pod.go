package redact

import (
	"cmp"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/podstatus"
	"github.com/berth-scheduler/berth/internal/platform/kube/resize"
)

func redactPod(pod *corev1.Pod, _ snapshot.Salt) *corev1.Pod {
	status := &pod.Status
	if isUneventful(pod) {
		return redactUneventfulPod(pod)
	}
	return &corev1.Pod{Spec: redactPodSpec(&pod.Spec), Status: corev1.PodStatus{
		Phase: status.Phase, Reason: status.Reason, Message: podstatus.EvictionCause.FindString(status.Message),
		StartTime: status.StartTime, QOSClass: status.QOSClass,
		NominatedNodeName: status.NominatedNodeName, Resources: status.Resources, AllocatedResources: status.AllocatedResources,
		Conditions:            redactEach(status.Conditions, redactPodCondition),
		InitContainerStatuses: redactEach(status.InitContainerStatuses, redactContainerStatus),
		ContainerStatuses:     redactEach(status.ContainerStatuses, redactContainerStatus),
	}}
}

// isUneventful holds for most of a cluster's pods: they have an owner, run, have never failed and are not being resized.
func isUneventful(pod *corev1.Pod) bool {
	if object.OwnerOf(pod).Kind == "" || !podstatus.IsHealthy(pod) {
		return false
	}
	resize := podspec.PrunePod(pod, true).Status
	return reflect.ValueOf(resize).IsZero()
}

// redactUneventfulPod leaves out what only explains a failure, which is half of such a pod's bytes.
func redactUneventfulPod(pod *corev1.Pod) *corev1.Pod {
	kept := &corev1.Pod{
		Spec:   redactForPlacement(&pod.Spec),
		Status: corev1.PodStatus{Phase: pod.Status.Phase, StartTime: pod.Status.StartTime},
	}
	if len(pod.Status.Conditions) > 0 {
		// The latest time in the inputs stands for the present.
		latest := slices.MaxFunc(pod.Status.Conditions, func(a, b corev1.PodCondition) int {
			return a.LastTransitionTime.Compare(b.LastTransitionTime.Time)
		})
		kept.Status.Conditions = []corev1.PodCondition{redactPodCondition(latest)}
	}
	return kept
}

// redactTemplate adds the template's fingerprint, by which a file is later
// found to change it or not.
func redactTemplate(template *corev1.PodTemplateSpec, salt snapshot.Salt) corev1.PodTemplateSpec {
	sealed := template.Annotations[snapshot.FingerprintKey]
	if !snapshot.IsSealed(sealed) {
		sealed = salt.Seal(podspec.Fingerprints(template.DeepCopy()))
	}
	annotations := object.WithKey(podspec.SavedAnnotations(template.Annotations), snapshot.FingerprintKey, sealed)
	if plain := resize.PlainContainers(template); plain != "" {
		annotations[sizing.PlainContainersKey] = plain
	}
	spec := redactPodSpec(&template.Spec)
	// The older name of the field keeps the account when a file drops serviceAccountName.
	spec.DeprecatedServiceAccount = template.Spec.DeprecatedServiceAccount
	if spec.SecurityContext == nil && !snapshot.IsSealed(template.Annotations[snapshot.FingerprintKey]) {
		// Its absence marks the early snapshots, which kept no security settings.
		spec.SecurityContext = &corev1.PodSecurityContext{}
	}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: template.Labels, Annotations: annotations}, Spec: spec,
	}
}

// redactPodSpec keeps what planning does, and adds what diagnosis needs.
func redactPodSpec(spec *corev1.PodSpec) corev1.PodSpec {
	kept := redactForPlacement(spec)
	kept.RestartPolicy = spec.RestartPolicy
	kept.TerminationGracePeriodSeconds = spec.TerminationGracePeriodSeconds
	addProbeTiming(kept.InitContainers, spec.InitContainers)
	addProbeTiming(kept.Containers, spec.Containers)
	return kept
}

func redactForPlacement(spec *corev1.PodSpec) corev1.PodSpec {
	kept := podspec.Prune(&metav1.ObjectMeta{}, spec).Spec
	kept.Volumes = redactEach(kept.Volumes, redactPodVolume)
	for _, volume := range spec.Volumes {
		// One in memory counts against the memory limit, and one on disk can get the pod evicted.
		if volume.EmptyDir != nil {
			kept.Volumes = append(kept.Volumes, corev1.Volume{
				Name: volume.Name, VolumeSource: corev1.VolumeSource{EmptyDir: volume.EmptyDir},
			})
		}
	}
	return kept
}

func addProbeTiming(kept, whole []corev1.Container) {
	timing := func(probe, pruned *corev1.Probe) *corev1.Probe {
		if probe == nil {
			return nil
		}
		return &corev1.Probe{
			ProbeHandler:        cmp.Or(pruned, &corev1.Probe{}).ProbeHandler,
			InitialDelaySeconds: probe.InitialDelaySeconds, TimeoutSeconds: probe.TimeoutSeconds, PeriodSeconds: probe.PeriodSeconds,
			SuccessThreshold: probe.SuccessThreshold, FailureThreshold: probe.FailureThreshold,
			TerminationGracePeriodSeconds: probe.TerminationGracePeriodSeconds,
		}
	}
	for i := range kept {
		to, from := &kept[i], &whole[i]
		to.LivenessProbe = timing(from.LivenessProbe, to.LivenessProbe)
		to.ReadinessProbe = timing(from.ReadinessProbe, to.ReadinessProbe)
		to.StartupProbe = timing(from.StartupProbe, to.StartupProbe)
	}
}

// redactPodVolume narrows a volume that prune has kept to what identifies it.
func redactPodVolume(volume corev1.Volume) corev1.Volume {
	kept := volume.VolumeSource
	if volume.Ephemeral != nil {
		kept.Ephemeral = &corev1.EphemeralVolumeSource{}
		if claim := volume.Ephemeral.VolumeClaimTemplate; claim != nil {
			kept.Ephemeral.VolumeClaimTemplate = &corev1.PersistentVolumeClaimTemplate{Spec: redactClaimSpec(&claim.Spec)}
			copyHarmlessMetadata(kept.Ephemeral.VolumeClaimTemplate, claim)
		}
	}
	if disk := volume.ISCSI; disk != nil {
		kept.ISCSI = &corev1.ISCSIVolumeSource{TargetPortal: disk.TargetPortal, IQN: disk.IQN, Lun: disk.Lun, ReadOnly: disk.ReadOnly}
	}
	if disk := volume.RBD; disk != nil {
		kept.RBD = &corev1.RBDVolumeSource{
			CephMonitors: disk.CephMonitors, RBDPool: disk.RBDPool, RBDImage: disk.RBDImage, ReadOnly: disk.ReadOnly,
		}
	}
	return corev1.Volume{Name: volume.Name, VolumeSource: kept}
}

func redactPodCondition(c corev1.PodCondition) corev1.PodCondition {
	kept := corev1.PodCondition{Type: c.Type, Status: c.Status, Reason: c.Reason, LastTransitionTime: c.LastTransitionTime}
	if c.Type == corev1.PodScheduled {
		kept.Message = podstatus.SchedulerMessage.FindString(c.Message)
	}
	return kept
}

func redactContainerStatus(c corev1.ContainerStatus) corev1.ContainerStatus {
	return corev1.ContainerStatus{
		Name: c.Name, Ready: c.Ready, Started: c.Started, RestartCount: c.RestartCount,
		State: redactContainerState(c.State), LastTerminationState: redactContainerState(c.LastTerminationState),
		Resources: c.Resources, AllocatedResources: c.AllocatedResources,
	}
}

// redactContainerState drops the messages, which can be the end of a container's log.
func redactContainerState(state corev1.ContainerState) corev1.ContainerState {
	kept := corev1.ContainerState{Running: state.Running}
	if state.Waiting != nil {
		kept.Waiting = &corev1.ContainerStateWaiting{Reason: state.Waiting.Reason}
		if podstatus.QuotesNoOutput(state.Waiting.Reason) {
			kept.Waiting.Message = podstatus.KnownPhrase(state.Waiting.Message)
		}
	}
	if end := state.Terminated; end != nil {
		kept.Terminated = &corev1.ContainerStateTerminated{
			ExitCode: end.ExitCode, Signal: end.Signal, Reason: end.Reason, StartedAt: end.StartedAt, FinishedAt: end.FinishedAt,
		}
	}
	return kept
}

func redactEvent(event *corev1.Event, _ snapshot.Salt) *corev1.Event {
	killedByProbe := event.Reason == podstatus.ReasonKilling && podstatus.ProbeKill.MatchString(event.Message)
	if event.Type != corev1.EventTypeWarning && !killedByProbe ||
		event.InvolvedObject.Kind != object.Pod && !podstatus.IsFailedCreate(event) {
		return nil
	}
	kept := &corev1.Event{
		Type: event.Type, Reason: event.Reason, InvolvedObject: event.InvolvedObject, Count: event.Count, Series: event.Series,
		FirstTimestamp: event.FirstTimestamp, LastTimestamp: event.LastTimestamp, EventTime: event.EventTime,
		Message: podstatus.FailedProbe.FindString(event.Message),
	}
	if podstatus.IsFailedCreate(event) || podstatus.IsStartFailure(event) {
		kept.Message = podstatus.KnownPhrase(event.Message)
	}
	switch event.Reason {
	case "FailedScheduling":
		kept.Message = podstatus.SchedulerMessage.FindString(event.Message)
	case podstatus.ReasonKilling:
		kept.Message = podstatus.ProbeKill.FindString(event.Message)
	case podstatus.ReasonEvicted:
		kept.Message = podstatus.EvictionCause.FindString(event.Message)
		kept.Source.Host = event.Source.Host
		kept.ReportingInstance = event.ReportingInstance
	}
	return kept
}

// redactNewerEvent saves an events.k8s.io event as one of the core's.
func redactNewerEvent(doc *document.Document, salt snapshot.Salt) ([]byte, error) {
	whole := podstatus.DecodeEvent(doc)
	if whole == nil {
		return nil, notValid(doc)
	}
	kept := redactEvent(whole, salt)
	if kept == nil {
		return nil, nil
	}
	kept.APIVersion, kept.Kind = "v1", object.Event
	copyHarmlessMetadata(kept, whole)
	return object.Encode(kept)
}
