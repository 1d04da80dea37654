package kube

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// plannedObject has, of every merged kind, the fields that are worth telling the user about. Snapshots keep them all.
type plannedObject struct {
	Metadata struct {
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
	Spec plannedSpec `json:"spec"`
}

type plannedSpec struct {
	Replicas       int                     `json:"replicas"`
	Parallelism    int                     `json:"parallelism"`
	Paused         bool                    `json:"paused"`
	Suspend        bool                    `json:"suspend"`
	Strategy       plannedStrategy         `json:"strategy"`
	UpdateStrategy plannedStrategy         `json:"updateStrategy"`
	Template       *corev1.PodTemplateSpec `json:"template"`
	JobTemplate    *struct {
		Spec plannedSpec `json:"spec"`
	} `json:"jobTemplate"`

	Hard            corev1.ResourceList `json:"hard"`
	MinAvailable    *intstr.IntOrString `json:"minAvailable"`
	MaxUnavailable  *intstr.IntOrString `json:"maxUnavailable"`
	MinReplicas     int                 `json:"minReplicas"`
	MinReplicaCount int                 `json:"minReplicaCount"`
	MaxReplicaCount int                 `json:"maxReplicaCount"`
}

type plannedStrategy struct {
	Type          string `json:"type"`
	RollingUpdate struct {
		MaxSurge       *intstr.IntOrString `json:"maxSurge"`
		MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
		Partition      int                 `json:"partition"`
	} `json:"rollingUpdate"`
}

// plannedFields returns an object's plannedObject as JSON, less the values that are only the server's defaults.
func plannedFields(kind string, text []byte) []byte {
	var object plannedObject
	_ = json.Unmarshal(text, &object, manifest.Lenient) // what cannot be read is not mentioned
	maps.DeleteFunc(object.Metadata.Labels, func(key, _ string) bool { return kind != "Namespace" || key == corev1.LabelMetadataName })
	object.Spec.dropDefaults()
	planned, _ := json.Marshal(object, sparseJSON)
	return planned
}

func (s *plannedSpec) dropDefaults() {
	for _, count := range []*int{&s.Replicas, &s.Parallelism, &s.MinReplicas} {
		if *count == 1 {
			*count = 0
		}
	}
	s.Strategy.dropDefaults(intstr.FromString("25%"), intstr.FromString("25%"))
	s.UpdateStrategy.dropDefaults(intstr.FromInt32(0), intstr.FromInt32(1))
	if s.JobTemplate != nil {
		s.JobTemplate.Spec.dropDefaults()
	}
	if s.Template != nil {
		pod := prune(&s.Template.ObjectMeta, &s.Template.Spec)
		defaultPodSpec(&pod.Spec)
		maps.DeleteFunc(pod.Labels, func(key, _ string) bool { return slices.Contains(jobLabels, key) })
		s.Template = &corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations}, Spec: pod.Spec}
	}
}

func (s *plannedStrategy) dropDefaults(surge, unavailable intstr.IntOrString) {
	if s.Type == string(appsv1.RollingUpdateDeploymentStrategyType) {
		s.Type = ""
	}
	limits := &s.RollingUpdate
	if valueOr(limits.MaxSurge, surge) == surge {
		limits.MaxSurge = nil
	}
	if valueOr(limits.MaxUnavailable, unavailable) == unavailable {
		limits.MaxUnavailable = nil
	}
}

// noteMerges says what each of the files' objects keeps of the cluster's.
func (b *builder) noteMerges() {
	const mostFields = 6
	for _, m := range b.merges.values {
		add := func(n note.Note) {
			if object.IsWorkload(m.kind) {
				n = n.On(m.subject())
			}
			b.notes.Add(n.About(m.subject()).At(m.at))
		}
		kept := english.Abridge(m.kept, mostFields)
		const unseen = "the inputs do not show which fields of %s came from files, so berth assumes that applying this %s; " +
			"a live read, a new snapshot or kubectl get --show-managed-fields would show it"
		switch {
		case len(m.kept) == 0:
		case m.guessed:
			add(note.ApplyUnknown.New(unseen, m.subject(), "keeps "+kept))
		default:
			add(note.ApplyKeeps.New("%s keeps from the cluster what this file does not set: %s", m.subject(), kept))
		}
		if len(m.removed) > 0 {
			add(note.ApplyUnknown.New(unseen, m.subject(), "removes "+english.Abridge(m.removed, mostFields)))
		}
	}
}

// heldByHand explains a pause or a partition that keeps a file's template from being rolled out, and that is not the file's own.
func (c *controller) heldByHand() string {
	if c.merge == nil || c.live == nil {
		return ""
	}
	kubectl := func(args ...string) string {
		return document.CommandLine(append([]string{"kubectl", "--namespace=" + c.namespace}, args...)...)
	}
	switch {
	case c.rollout.Paused && !c.doc.Has("/spec/paused"):
		return "Its rollout is paused in the cluster, and applying the file does not resume it. To resume it: " +
			kubectl("rollout", "resume", "deployment/"+c.name)
	case c.rollout.Partition > 0 && !c.doc.Has("/spec/updateStrategy/rollingUpdate/partition") && c.fingerprint != c.live.fingerprint:
		return fmt.Sprintf("It has partition %d in the cluster, which applying the file keeps, so the replicas below that are not updated. To update them: %s",
			c.rollout.Partition, kubectl("patch", "statefulset/"+c.name, "-p", `{"spec":{"updateStrategy":{"rollingUpdate":{"partition":0}}}}`))
	}
	return ""
}

// noteSuddenScaleDown finds a fall in the count that the file's author is unlikely to have meant.
func (b *builder) noteSuddenScaleDown(w *model.Workload, c *controller) {
	if c.merge == nil || c.live == nil || c.job != nil || c.kind == kindDaemonSet || len(c.merge.Conflicts) > 0 {
		return
	}
	from, to := c.live.desired(0), c.desired(0)
	if to >= from {
		return
	}
	scaler, autoscaled := b.boundsOf(w)
	cause := ""
	switch {
	case c.replicas == nil:
		cause = "the file no longer sets replicas, so the count is reset"
	case to == 0:
		return // that is how a workload is turned off, autoscaled or not
	case c.merge.Record.ScaledByOthers(to):
		cause = fmt.Sprintf("it has been scaled in the cluster, and the file still says replicas: %d", to)
	case autoscaled && scaler.inCluster:
		cause = fmt.Sprintf("the file says replicas: %d, though an autoscaler sets the count", to)
	default:
		return
	}
	problem := fmt.Sprintf("from %d replicas to %d at once: %s", from, to, cause)
	if autoscaled {
		problem += fmt.Sprintf("; %s can scale it up again only afterwards", scaler.subject())
	}
	w.SuddenScaleDown = &model.SuddenScaleDown{Problem: problem, Source: c.doc.At("/spec/replicas")}
	b.notes.Add(note.SuddenScaleDown.New("applying this cuts it %s", problem).Of(w.Subject()).At(w.SuddenScaleDown.Source))
	if w.Desired > to {
		deleteSurplus(w, to)
	}
}

// deleteSurplus deletes the replicas beyond a count, as their controller does before an autoscaler
// asks for them again. Those that take their place have to be admitted and placed anew.
func deleteSurplus(w *model.Workload, count int) {
	var active []*model.Replica
	for i := range w.Replicas {
		if replica := &w.Replicas[i]; !replica.Template.Shape.Terminating {
			active = append(active, replica)
		}
	}
	if w.Mode == model.Numbered {
		for _, replica := range active {
			replica.Evicted = replica.Ordinal >= w.FirstOrdinal+count
		}
		return
	}
	slices.SortStableFunc(active, func(a, b *model.Replica) int {
		return cmp.Or(model.TrueFirst(a.Node != "", b.Node != ""), model.TrueFirst(!a.Unready, !b.Unready),
			cmp.Compare(b.DeletionCost, a.DeletionCost), cmp.Compare(a.Created, b.Created))
	})
	for _, replica := range active[min(count, len(active)):] {
		replica.Evicted = true
	}
}
