package podshape

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	helpers "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/placement"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/platform/kube/schedconfig"
	"github.com/berth-scheduler/berth/internal/platform/kube/storage"
)

// shaper turns one admitted pod into a shape.
type shaper struct {
	*Builder
	podContext
	pod     *corev1.Pod
	asked   placement.Rules
	profile *schedconfig.Profile
	shape   *model.Shape
	notes   []note.Note
	// uncompiled becomes the template's.
	uncompiled bool

	blockedBy storage.Precheck
	// deviceFault is set if a container would not get its devices.
	deviceFault *model.Fault
}

// note takes a message that calls the workload "it".
func (s *shaper) note(kind *note.Kind, format string, args ...any) {
	s.notes = append(s.notes, kind.New(format, args...))
}

// block records the reason for not trying any node that the scheduler would meet first.
func (s *shaper) block(by storage.Precheck, at model.Source, format string, args ...any) {
	s.blockWith(by, &model.Blocker{Reason: fmt.Sprintf(format, args...), Source: at})
}

func (s *shaper) blockWith(by storage.Precheck, blocker *model.Blocker) {
	if s.shape.Blocked == nil || by < s.blockedBy {
		s.shape.Blocked = blocker
		s.blockedBy = by
	}
}

func (s *shaper) build() *model.Shape {
	spec := &s.pod.Spec
	s.chooseProfile()
	s.shape = &model.Shape{
		Namespace: s.pod.Namespace, Labels: s.pod.Labels, Terminating: s.Terminating,
		Priority:    ptr.Deref(spec.Priority, 0),
		Tolerations: keep(&s.parts.tolerations, convert.AppendTolerations(s.parts.tolerations.start(), spec.Tolerations)),
		NodeName:    spec.NodeName, Profile: s.profile.Ranking,
	}
	switch {
	case spec.NodeName != "":
		s.shape.Binding = model.Direct
	case s.Pinned:
		s.shape.Binding = model.Pinned
	}
	s.shape.Preempts = s.profile.Preempts && spec.NodeName == "" &&
		(spec.PreemptionPolicy == nil || *spec.PreemptionPolicy != corev1.PreemptNever)
	if len(spec.SchedulingGates) > 0 {
		s.shape.Blocked = &model.Blocker{
			Reason: "Scheduling is blocked due to non-empty scheduling gates", Gated: true, Source: s.At("/spec/schedulingGates"),
		}
	}
	s.addRequests()
	s.addPorts()
	s.addImages()
	s.addNodeAffinity()
	s.addBlockRules()
	s.addPeerRules()
	if s.shape.Binding != model.Direct {
		s.addSpread()
		s.addVolumes()
		s.blockRefusedClaims()
		s.addFeatures()
	}
	s.addDevices()
	s.addSharedDisks()
	s.noteUnmodelled()
	s.noteUncompiled()
	return s.shape
}

func (s *shaper) chooseProfile() {
	name := cmp.Or(s.pod.Spec.SchedulerName, corev1.DefaultSchedulerName)
	s.profile = s.scheduler.Profiles[name]
	if s.profile == nil {
		s.profile = s.scheduler.Fallback
		if name != corev1.DefaultSchedulerName && name != object.OwnScheduler && s.pod.Spec.NodeName == "" {
			s.note(note.OtherScheduler, "its scheduler is %s, which berth does not know; it is placed as kube-scheduler would place it",
				name)
		}
	}
	s.notes = append(s.notes, s.profile.Notes...)
}

// scoringDefaults stand in, in scores only, for what a container does not request.
var scoringDefaults = corev1.ResourceList{
	corev1.ResourceCPU:    resource.MustParse("100m"),
	corev1.ResourceMemory: resource.MustParse("200Mi"),
}

// addRequests works out the requests that filters test, and the two sets that scores use. Those differ where requests are missing.
func (s *shaper) addRequests() {
	pod, shape := s.pod, s.shape
	resized := statusDiffers(pod) || pod.Status.Resources != nil || helpers.IsPodResizeInfeasible(pod)
	options := helpers.PodResourcesOptions{UseStatusResources: resized, InPlacePodLevelResourcesVerticalScalingEnabled: true}
	requests := soleRequests(&pod.Spec)
	if requests == nil || resized {
		requests = admit.Requests(pod, options)
	}
	podLevel := helpers.IsPodLevelRequestsSet(pod)

	withSlot := append(s.parts.requests.start(), model.Amount{Resource: model.Pods, Value: 1})
	shape.Requests = keep(&s.parts.requests, manifest.AppendResources(withSlot, requests))
	actual := shape.Requests[1:]
	shape.ScoringRequests, shape.IncomingScoringRequests = actual, actual
	if podLevel || resized || omitsRequests(&pod.Spec) {
		options.NonMissingContainerRequests, options.SkipPodLevelResources = scoringDefaults, true
		shape.IncomingScoringRequests = manifest.Resources(admit.Requests(pod, options))
		shape.ScoringRequests = shape.IncomingScoringRequests
	}
	if podLevel {
		options.NonMissingContainerRequests = corev1.ResourceList{}
		options.SkipPodLevelResources = false
		for name, value := range scoringDefaults {
			if _, requested := requests[name]; !requested {
				options.NonMissingContainerRequests[name] = value
			}
		}
		shape.ScoringRequests = manifest.Resources(admit.Requests(pod, options))
	}
	shape.RequestsSource = s.At("/spec/containers/0/resources")
	if podLevel {
		shape.RequestsSource = s.At("/spec/resources")
	}
}

// statusDiffers reports whether the kubelet gives some container other requests than its spec has.
func statusDiffers(pod *corev1.Pod) bool {
	if len(pod.Status.ContainerStatuses) > 0 && pod.Status.AllocatedResources != nil {
		return true
	}
	for c := range admit.Containers(&pod.Spec) {
		differs := func(list corev1.ResourceList) bool {
			return !maps.EqualFunc(list, c.Resources.Requests, resource.Quantity.Equal)
		}
		for i := range pod.Status.ContainerStatuses {
			status := &pod.Status.ContainerStatuses[i]
			if status.Name == c.Name && (status.Resources != nil && differs(status.Resources.Requests) ||
				status.AllocatedResources != nil && differs(status.AllocatedResources)) {
				return true
			}
		}
	}
	return false
}

// soleRequests returns the requests of a pod that has one container and nothing to add to them, and else nil.
func soleRequests(spec *corev1.PodSpec) corev1.ResourceList {
	if len(spec.Containers) != 1 || len(spec.InitContainers) > 0 || spec.Overhead != nil || spec.Resources != nil {
		return nil
	}
	return spec.Containers[0].Resources.Requests
}

func omitsRequests(spec *corev1.PodSpec) bool {
	for c := range admit.Containers(spec) {
		_, cpu := c.Resources.Requests[corev1.ResourceCPU]
		if _, memory := c.Resources.Requests[corev1.ResourceMemory]; !cpu || !memory {
			return true
		}
	}
	return false
}

func (s *shaper) addPorts() {
	add := func(list string, i int, c *corev1.Container) {
		for j, port := range c.Ports {
			if port.HostPort <= 0 {
				continue
			}
			if port.HostIP == "0.0.0.0" {
				port.HostIP = ""
			}
			s.shape.Ports = append(s.shape.Ports, model.HostPort{
				Protocol: string(port.Protocol), IP: port.HostIP, Port: port.HostPort, Source: s.At("/spec/%s/%d/ports/%d", list, i, j),
			})
		}
	}
	for i := range s.pod.Spec.InitContainers {
		if c := &s.pod.Spec.InitContainers[i]; podspec.IsSidecar(c) {
			add("initContainers", i-s.injected.InitBefore, c)
		}
	}
	if len(s.shape.Ports) > 0 && !s.version.Has(release.SidecarHostPorts) {
		s.note(note.SidecarPortNotCounted,
			"%s does not count the host port %d of its sidecar, so two pods that use that port can land on one node",
			s.version.Model(), s.shape.Ports[0].Port)
		s.shape.Ports = nil
	}
	for i := range s.pod.Spec.Containers {
		add("containers", i, &s.pod.Spec.Containers[i])
	}
}

func (s *shaper) addImages() {
	images := s.parts.images.start()
	for c := range admit.Containers(&s.pod.Spec) {
		// A new pod's images are compared with those of its siblings, whose sidecars may be of another version.
		if !s.IsNew || !slices.Contains(s.injected.Containers, c.Name) {
			images = append(images, podspec.WithTag(c.Image))
		}
	}
	for _, volume := range s.pod.Spec.Volumes {
		if volume.Image != nil {
			images = append(images, podspec.WithTag(volume.Image.Reference))
		}
	}
	s.shape.Images = keep(&s.parts.images, images)
}

// addFeatures requires the node features that the pod's spec implies.
func (s *shaper) addFeatures() {
	var needed model.Term
	need := func(feature string, implied bool) {
		if implied {
			needed = append(needed, model.Requirement{Attribute: model.Fact(feature), Operator: model.Exists})
		}
	}
	spec := &s.pod.Spec
	need("UserNamespacesHostNetworkSupport", spec.HostNetwork && spec.HostUsers != nil && !*spec.HostUsers)
	for c := range admit.Containers(spec) {
		need("VolumeBindMountOptions", len(c.VolumeMounts) > 0)
		need("RestartAllContainersOnContainerExits", slices.ContainsFunc(c.RestartPolicyRules, func(rule corev1.ContainerRestartRule) bool {
			return rule.Action == corev1.ContainerRestartRuleActionRestartAllContainers
		}))
	}
	if needed != nil && s.version.Has(release.NodeDeclaredFeatures) {
		s.shape.NodeRules = append(s.shape.NodeRules, model.NodeRule{
			Kind: model.RuleNodeFeature, AnyOf: []model.Term{needed}, Source: s.At("/spec"),
		})
	}
}
