package kube

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
)

// addPodFaults gives replicas the faults that the cluster reports, and weighs those against the files.
func (b *builder) addPodFaults(w *model.Workload, f *family) {
	for i, pod := range f.pods {
		replica := &w.Replicas[i]
		if pod.report == nil {
			b.noteSilentScheduler(w, replica)
			continue
		}
		if b.unattachedPods[pod] {
			replica.Fault = b.multiAttachFault(pod)
			replica.Unready, replica.Starting = true, false
			continue
		}
		if pod.report.creating && replica.Template.Fault != nil {
			replica.Unready = true
		}
		fault, lasting := pod.report.fault(b.startEvents[ref{w.Namespace, pod.name}], b.now)
		switch {
		case fault == nil:
		case fault.Kind == model.Unschedulable:
			fault.FilesMayCure = b.filesMayHelpPlace(replica.Template.Shape, pod)
			fault.IfReplaced = new(note.FailureMayRecur.New("the scheduler refuses its present pods for a cause that berth does not see, and may refuse the new ones too"))
			replica.Fault = fault
		case b.noteSupplied(w, pod.report, fault):
		case !lasting:
			if !replica.Outdated {
				b.notes.AddOnce(w.String(), JustFailing(pod.name, fault).Of(w.Subject()))
			}
		default:
			fault.IfReplaced = b.prospectOfSuccessors(w, f, pod.report, fault)
			replica.Fault, replica.Unready = fault, true
		}
	}
}

func (b *builder) noteSilentScheduler(w *model.Workload, replica *model.Replica) {
	shape := replica.Template.Shape
	if replica.Node == "" && !replica.New && shape.Blocked == nil && replica.Created > 0 && b.now-replica.Created >= startingFor {
		b.notes.AddOnce(w.String(), note.SchedulerSilent.New("pod %s has had no node for %d minutes, and its scheduler has not answered; check that one is running",
			replica.Name, (b.now-replica.Created)/60).Of(w.Subject()))
	}
}

// JustFailing is the note on a pod whose fault may well pass.
func JustFailing(pod string, fault *model.Fault) note.Note {
	return note.JustFailing.New("pod %s has only just begun to fail. %s", pod, fault.Cause)
}

// filesMayHelpPlace reports whether the files change something besides nodes and room that the scheduler could have missed.
func (b *builder) filesMayHelpPlace(shape *model.Shape, pod *podEntry) bool {
	for _, claim := range shape.Claims {
		if entry, found := b.claims.get(ref{shape.Namespace, claim.Name}); found && entry.origin == FromFile && entry.live == nil && !pod.intended {
			return true
		}
	}
	return len(shape.Claims) > 0 && !pod.intended && (anyAdded(b.volumes) || anyAdded(b.storageClasses))
}

// anyAdded reports whether the files hold an object that the cluster does not.
func anyAdded[T any](objects store[ref, placed[T]]) bool {
	return slices.ContainsFunc(objects.values, addedByFiles[T])
}

// missingObject returns the Secret or the ConfigMap that a message says is not found.
func missingObject(message string) (kind, name string) {
	words := missingConfig.FindStringSubmatch(message)
	switch {
	case words == nil:
		return "", ""
	case strings.EqualFold(words[1], "secret"):
		return "Secret", words[2]
	}
	return "ConfigMap", words[2]
}

// noteSupplied says so, and returns true, if the files hold what a pod fails to start without, or may.
func (b *builder) noteSupplied(w *model.Workload, report *podReport, fault *model.Fault) bool {
	kind, name := missingObject(fault.Quote)
	mayCure := false
	switch {
	case kind != "" && b.files(kind, ref{w.Namespace, name}):
		b.notes.Add(note.FailureReplaced.New("its pods wait for %s %s, which the files add; berth assumes that they then start", kind, name).Of(w.Subject()))
		return true
	case kind != "":
		// These are the usual resources from which an operator makes a Secret.
		mayCure = kind == "Secret" && b.filesAny(w.Namespace, "ExternalSecret", "SealedSecret", "Certificate", "VaultStaticSecret")
	case report.reason == reasonConfigError && (fault.Quote == "" || strings.Contains(fault.Quote, "find key")):
		mayCure = b.filesAny(w.Namespace, "Secret", "ConfigMap") && !w.RollsOut()
	case slices.Contains(pullReasons, report.reason):
		mayCure = slices.ContainsFunc(b.filed.values, func(o filedObject) bool { return o.pullSecret && o.namespace == w.Namespace }) && !w.RollsOut()
	}
	if mayCure {
		b.notes.AddOnce(w.String(), note.FailureMayRecur.New("the files hold a Secret, a ConfigMap or a source of one that may cure this, or may not. %s", fault.Cause).Of(w.Subject()))
	}
	return mayCure
}

// prospectOfSuccessors judges whether the pods that replace one which does not start will fare better.
func (b *builder) prospectOfSuccessors(w *model.Workload, f *family, report *podReport, fault *model.Fault) *note.Note {
	cured := new(note.FailureReplaced.New("berth assumes that the pods which replace those that fail now will start"))
	doubtful := new(note.FailureMayRecur.New("its new pods may fail as the present ones do. %s", fault.Cause))
	runs := func(current bool) bool {
		for i, pod := range f.pods {
			if pod.node != "" && pod.report == nil && !pod.unready && !pod.variant.terminating && (!current || !w.Replicas[i].Outdated) {
				return true
			}
		}
		return false
	}
	kind, name := missingObject(fault.Quote)
	switch {
	case runs(true):
		return cured
	case w.Template == nil || f.top == nil:
		return doubtful
	case kind != "" && f.top.intended && bytes.Contains(f.top.doc.JSON, []byte(strconv.Quote(name))):
		return new(note.FailureMayRecur.New("its pods fail for want of %s %s, which its file still names", kind, name))
	case slices.Contains(pullReasons, report.reason) && slices.Contains(w.Template.Shape.Images, report.image):
		return doubtful
	case slices.Contains(pullReasons, report.reason) && pullRefused.MatchString(fault.Quote) &&
		slices.ContainsFunc(w.Template.Shape.Images, func(image string) bool { return repositoryOf(image) == repositoryOf(report.image) }):
		return doubtful
	case kind != "" || slices.Contains(pullReasons, report.reason) || report.reason == "" && runs(false):
		return cured
	}
	return doubtful
}

// pullRefused matches the failures that another tag does not cure.
var pullRefused = regexp.MustCompile(`(?i)unauthorized|auth credentials|authorization failed|forbidden|denied|no such host|x509|i/o timeout`)

// repositoryOf takes an image with a tag or a digest.
func repositoryOf(image string) string {
	name, _, _ := strings.Cut(image, "@")
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		return name[:colon]
	}
	return name
}

// tooSmall is a size in bytes that can only be a slip of the unit. No runtime starts a container in it.
const tooSmall = 1 << 20

// limitFault returns the fault of a pod with a limit such as 512m, which is half a byte, or nil.
func limitFault(spec *corev1.PodSpec) *model.Fault {
	judge := func(whose string, limits corev1.ResourceList) *model.Fault {
		for _, name := range []corev1.ResourceName{corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
			if limit := limits[name]; limit.Sign() > 0 && limit.CmpInt64(tooSmall) < 0 && (name == corev1.ResourceMemory || limit.CmpInt64(4096) < 0) {
				return &model.Fault{Kind: model.LimitTooSmall, Cause: fmt.Sprintf(
					"%s has a %s limit of %s, in which nothing runs. The suffix m means thousandths of a byte, and no suffix means bytes; write the unit, as in 512Mi.",
					whose, name, &limit)}
			}
		}
		return nil
	}
	for c := range admit.Containers(spec) {
		if fault := judge("Container "+c.Name, c.Resources.Limits); fault != nil {
			return fault
		}
	}
	if spec.Resources != nil {
		return judge("The pod", spec.Resources.Limits)
	}
	return nil
}
