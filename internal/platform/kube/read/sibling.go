package read

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/input/rawjson"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/inject"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/podstatus"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// Most of a cluster's bytes are healthy pods whose text is that of the pod before, but for a name, a node, some times and some
// addresses. Such a sibling is not decoded. Its text is compared with the first one's, and it is stored as a copy of that.

// firstSibling is a pod that others may be compared with.
type firstSibling struct {
	// stored is set by the Reader.
	stored *store.Pod
}

// sibling is what a pod does not share with the first of its siblings.
type sibling struct {
	first *firstSibling
	// pod is completed by the Reader.
	pod *store.Pod
	// lastTransition is the latest of its conditions'.
	lastTransition int64
}

// podHole is the role of a string in which siblings may differ.
type podHole uint8

const (
	nameHole podHole = iota + 1
	nodeHole
	daemonNodeHole
	createdHole
	startedHole
	transitionHole
	// berth makes no use of the rest in a healthy pod.
	timeHole
	textHole
	tokenHole
	annotationHole
)

var podHoles = sync.OnceValue(func() *rawjson.Paths[podHole] {
	paths := &rawjson.Paths[podHole]{}
	add := func(role podHole, within string, fields ...string) {
		for _, field := range fields {
			paths.Add(within+"/"+field, role)
		}
	}
	add(nameHole, "/metadata", "name")
	add(createdHole, "/metadata", "creationTimestamp")
	add(textHole, "/metadata", "uid", "resourceVersion")
	add(timeHole, "/metadata", "managedFields/*/time")
	add(annotationHole, "/metadata", "annotations/*")
	add(nodeHole, "/spec", "nodeName")
	add(tokenHole, "/spec", "volumes/*/name", "containers/*/volumeMounts/*/name", "initContainers/*/volumeMounts/*/name")
	add(daemonNodeHole, "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution",
		"nodeSelectorTerms/*/matchFields/*/values/*")
	add(startedHole, "/status", "startTime")
	add(transitionHole, "/status", "conditions/*/lastTransitionTime")
	add(textHole, "/status", "hostIP", "podIP", "hostIPs/*/ip", "podIPs/*/ip")
	for _, statuses := range []string{"/status/containerStatuses/*", "/status/initContainerStatuses/*"} {
		add(textHole, statuses, "containerID", "imageID", "state/terminated/containerID", "volumeMounts/*/name")
		add(timeHole, statuses, "state/running/startedAt", "state/terminated/startedAt", "state/terminated/finishedAt")
	}
	return paths
})

// tokenPrefix starts the name of the volume with the service account's token, which ends in a random suffix.
const tokenPrefix = "kube-api-access-"

// networkAnnotations start the keys under which network plugins record each pod's addresses.
var networkAnnotations = []string{"cni.projectcalico.org/", "k8s.v1.cni.cncf.io/", "k8s.ovn.org/"}

type podPattern struct {
	rawjson.Pattern[podHole]
	first *firstSibling
	// owner is the name of the pod's owner, and nil once the holes are made. Many pods have no sibling, so the holes are made
	// only when a later text holds this name.
	owner []byte
	// ownerBefore is the offset up to which a text is searched for that name.
	ownerBefore               int
	isPinned, tokensArePruned bool
}

// maxPatterns allows for siblings that differ by their zone's label.
const maxPatterns = 4

func (p *preparer) matchAnySibling(text []byte) (length int, matched *sibling) {
	for i, pattern := range p.patterns {
		if length, matched := p.matchSibling(pattern, text); length > 0 {
			p.patterns[0], p.patterns[i] = pattern, p.patterns[0]
			return length, matched
		}
	}
	return 0, nil
}

// mayHaveSiblings holds for a pod of which nothing is kept that depends on a hole, but what a sibling has.
func mayHaveSiblings(pod *corev1.Pod) bool {
	// Each of a StatefulSet's pods has its name in a label.
	return object.OwnerOf(pod).Kind != object.StatefulSet && !podspec.OwnsClaims(&pod.Spec) && podstatus.IsHealthy(pod)
}

// prunesTokens reports whether pruning drops every volume and mount that is named like the token's.
func prunesTokens(spec *corev1.PodSpec) bool {
	for c := range admit.Containers(spec) {
		if slices.ContainsFunc(c.VolumeMounts, func(mount corev1.VolumeMount) bool { return len(mount.BindMountOptions) > 0 }) {
			return false
		}
	}
	return !slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool {
		return strings.HasPrefix(v.Name, tokenPrefix) && v.VolumeSource != corev1.VolumeSource{Projected: v.Projected}
	})
}

func (p *preparer) addPattern(text []byte, pod *corev1.Pod) *firstSibling {
	pattern := &podPattern{}
	if len(p.patterns) == maxPatterns {
		pattern, p.patterns = p.patterns[maxPatterns-1], p.patterns[:maxPatterns-1]
	}
	p.patterns = slices.Insert(p.patterns, 0, pattern)
	pattern.Reset(text)
	pattern.first, pattern.owner = &firstSibling{}, []byte(object.OwnerOf(pod).Name)
	// A sibling has it at about the same place.
	pattern.ownerBefore = bytes.Index(text, pattern.owner) + len(pattern.owner) + 256
	pattern.isPinned, pattern.tokensArePruned = podspec.DaemonNode(pod) != "", prunesTokens(&pod.Spec)
	return pattern.first
}

func (p *podPattern) isHole(role podHole, name, content []byte) bool {
	switch role {
	case daemonNodeHole:
		return p.isPinned
	case tokenHole:
		return p.tokensArePruned && bytes.HasPrefix(content, []byte(tokenPrefix))
	case annotationHole:
		key := string(name)
		return slices.ContainsFunc(networkAnnotations, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) &&
			!inject.Reads(key, "true")
	}
	return true
}

func (p *preparer) matchSibling(pattern *podPattern, text []byte) (length int, matched *sibling) {
	if pattern.owner != nil {
		if !bytes.Contains(text[:min(len(text), pattern.ownerBefore)], pattern.owner) {
			return 0, nil
		}
		pattern.owner = nil
		pattern.MakeHoles(podHoles(), pattern.isHole)
	}
	var name, node, daemonNode []byte
	var created, started metav1.Time
	var lastTransition int64
	length = pattern.Match(text, func(role podHole, content []byte) (ok bool) {
		switch role {
		case nameHole:
			name = content
		case nodeHole:
			node = content
		case daemonNodeHole:
			daemonNode = content
		case createdHole:
			created, ok = p.parseTime(content)
			return ok
		case startedHole:
			started, ok = p.parseTime(content)
			return ok && !started.IsZero()
		case transitionHole, timeHole:
			parsed, ok := p.parseTime(content)
			if role == transitionHole {
				lastTransition = max(lastTransition, podstatus.Seconds(parsed))
			}
			return ok
		}
		return len(content) > 0
	})
	if length == rawjson.Invalid {
		return 0, nil
	}
	matched = spareSiblings.get()
	*matched = sibling{first: pattern.first, lastTransition: lastTransition, pod: &store.Pod{
		Name: string(name), Node: p.nodeNames.ofBytes(node), DaemonNode: p.nodeNames.ofBytes(daemonNode),
		Created: created.Unix(), Started: podstatus.Seconds(started),
	}}
	return length, matched
}

// parseTime remembers the last time, since a pod has a dozen and few of them differ.
func (p *preparer) parseTime(content []byte) (parsed metav1.Time, ok bool) {
	if len(content) > 0 && bytes.Equal(content, p.lastTimeText) {
		return p.lastTime, true
	}
	parsed, ok = manifest.ParseTime(content)
	if ok {
		p.lastTime, p.lastTimeText = parsed, append(p.lastTimeText[:0], content...)
	}
	return parsed, ok
}

// addSibling returns false if the first of the siblings has not been read from the same file.
func (r documentReader) addSibling(s *sibling) bool {
	first := s.first.stored
	if first == nil || first.File != r.doc.Start.File {
		return false
	}
	r.store.Added++
	s.pod.Shared, s.pod.PodDetails = first.Shared, first.PodDetails
	r.recordPod(s.pod, first.Shared.Namespace, s.lastTransition)
	return true
}
