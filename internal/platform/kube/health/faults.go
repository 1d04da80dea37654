package health

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podstatus"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// AddPodFaults gives replicas the faults that the cluster reports, and weighs those against the files.
func (h *Checker) AddPodFaults(w *model.Workload, tree *store.OwnerTree) {
	for i, pod := range tree.Pods {
		replica := &w.Replicas[i]
		if pod.Waiting == nil {
			h.noteSilentScheduler(w, replica)
			continue
		}
		if h.unattachedPods[pod] {
			replica.Fault = h.multiAttachFault(pod)
			replica.Unready, replica.Starting = true, false
			continue
		}
		if pod.Waiting.Creating && replica.Template.Fault != nil {
			replica.Unready = true
		}
		fault, lasting := pod.Waiting.Fault(h.store.StartEvents[object.NewRef(w.Namespace, pod.Name)], h.store.Now)
		switch {
		case fault == nil:
		case fault.Kind == model.Unschedulable:
			fault.FilesMayCure = h.filesMayHelpPlace(replica.Template.Shape, pod)
			fault.IfReplaced = new(note.FailureMayRecur.New(
				"the scheduler refuses its present pods for a cause that berth does not see, and may refuse the new ones too"))
			replica.Fault = fault
		case h.noteCuredByFiles(w, pod.Waiting, fault):
		case !lasting:
			if !replica.Outdated {
				h.notes.AddOnce(w.String(), JustFailing(pod.Name, fault).Of(w.Subject()))
			}
		default:
			fault.IfReplaced = h.outlookOfReplacements(w, tree, pod.Waiting, fault)
			replica.Fault, replica.Unready = fault, true
		}
	}
}

func (h *Checker) noteSilentScheduler(w *model.Workload, replica *model.Replica) {
	shape := replica.Template.Shape
	if replica.Node == "" && !replica.New && shape.Blocked == nil && replica.Created > 0 &&
		h.store.Now-replica.Created >= podstatus.StartingFor {
		h.notes.AddOnce(w.String(), note.SchedulerSilent.New(
			"pod %s has had no node for %d minutes, and its scheduler has not answered; check that one is running",
			replica.Name, (h.store.Now-replica.Created)/60).Of(w.Subject()))
	}
}

// JustFailing is the note on a pod whose fault may well pass.
func JustFailing(pod string, fault *model.Fault) note.Note {
	return note.JustFailing.New("pod %s has only just begun to fail. %s", pod, fault.Cause)
}

// filesMayHelpPlace reports whether the files change something besides nodes and room that the scheduler could have missed.
func (h *Checker) filesMayHelpPlace(shape *model.Shape, pod *store.Pod) bool {
	if shape.Devices != nil && !pod.FromFile && h.store.ChangesDevices() {
		return true
	}
	for _, claim := range shape.Claims {
		if entry, found := h.store.Claims.Get(object.NewRef(shape.Namespace, claim.Name)); found && entry.IsNew() && !pod.FromFile {
			return true
		}
	}
	return len(shape.Claims) > 0 && !pod.FromFile && (store.AnyAdded(h.store.Volumes) || store.AnyAdded(h.store.StorageClasses))
}

// missingObject returns the Secret or the ConfigMap that a message says is not found.
func missingObject(message string) (kind, name string) {
	words := podstatus.MissingConfig.FindStringSubmatch(message)
	switch {
	case words == nil:
		return "", ""
	case strings.EqualFold(words[1], "secret"):
		return object.Secret, words[2]
	}
	return object.ConfigMap, words[2]
}

// noteCuredByFiles says so, and returns true, if the files hold what a pod fails to start without, or may.
func (h *Checker) noteCuredByFiles(w *model.Workload, report *podstatus.Waiting, fault *model.Fault) bool {
	kind, name := missingObject(fault.Quote)
	mayCure := false
	switch {
	case kind != "" && h.store.HasManifest(kind, object.NewRef(w.Namespace, name)):
		h.notes.Add(note.FailureReplaced.New("its pods wait for %s %s, which the files add; berth assumes that they then start",
			kind, name).Of(w.Subject()))
		return true
	case kind != "":
		// These are the usual resources from which an operator makes a Secret.
		mayCure = kind == object.Secret &&
			h.hasManifestOfKind(w.Namespace, "ExternalSecret", "SealedSecret", "Certificate", "VaultStaticSecret")
	case report.Reason == podstatus.ReasonConfigError && (fault.Quote == "" || strings.Contains(fault.Quote, "find key")):
		mayCure = h.hasManifestOfKind(w.Namespace, object.Secret, object.ConfigMap) && !w.RollsOut()
	case slices.Contains(podstatus.PullReasons, report.Reason):
		isPullSecret := func(m store.Manifest) bool { return m.PullSecret && m.Namespace == w.Namespace }
		mayCure = slices.ContainsFunc(h.store.Manifests.Values, isPullSecret) && !w.RollsOut()
	}
	if mayCure {
		h.notes.AddOnce(w.String(), note.FailureMayRecur.New(
			"the files hold a Secret, a ConfigMap or a source of one that may cure this, or may not. %s", fault.Cause).Of(w.Subject()))
	}
	return mayCure
}

// outlookOfReplacements judges whether the pods that replace one which does not start will fare better.
func (h *Checker) outlookOfReplacements(
	w *model.Workload, tree *store.OwnerTree, report *podstatus.Waiting, fault *model.Fault,
) *note.Note {
	cured := new(note.FailureReplaced.New("berth assumes that the pods which replace those that fail now will start"))
	doubtful := new(note.FailureMayRecur.New("its new pods may fail as the present ones do. %s", fault.Cause))
	runs := func(current bool) bool {
		for i, pod := range tree.Pods {
			if pod.Node != "" && pod.Waiting == nil && !pod.Unready && !pod.Shared.Terminating && (!current || !w.Replicas[i].Outdated) {
				return true
			}
		}
		return false
	}
	kind, name := missingObject(fault.Quote)
	switch {
	case runs(true):
		return cured
	case w.Template == nil || tree.Root == nil:
		return doubtful
	case kind != "" && tree.Root.FromFile && bytes.Contains(tree.Root.Doc().JSON, []byte(strconv.Quote(name))):
		return new(note.FailureMayRecur.New("its pods fail for want of %s %s, which its file still names", kind, name))
	case slices.Contains(podstatus.PullReasons, report.Reason) && slices.Contains(w.Template.Shape.Images, report.Image):
		return doubtful
	case slices.Contains(podstatus.PullReasons, report.Reason) && pullRefused.MatchString(fault.Quote) &&
		slices.ContainsFunc(w.Template.Shape.Images, func(image string) bool { return repositoryOf(image) == repositoryOf(report.Image) }):
		return doubtful
	case kind != "" || slices.Contains(podstatus.PullReasons, report.Reason) || report.Reason == "" && runs(false):
		return cured
	}
	return doubtful
}

// pullRefused matches the failures that another tag does not cure.
var pullRefused = regexp.MustCompile(
	`(?i)unauthorized|auth credentials|authorization failed|forbidden|denied|no such host|x509|i/o timeout`)

// repositoryOf takes an image with a tag or a digest.
func repositoryOf(image string) string {
	name, _, _ := strings.Cut(image, "@")
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		return name[:colon]
	}
	return name
}

// findUnattachedPods works out, from the pods that have started, which node has each shared disk now.
func (h *Checker) findUnattachedPods(trees []*store.OwnerTree) {
	if len(h.store.Claims.Values) == 0 {
		return
	}
	var pods []*store.Pod
	for _, tree := range trees {
		for _, pod := range tree.Pods {
			mayAttach := pod.Node != "" && !pod.Shared.Terminating && len(pod.Shared.Pruned.Volumes()) > 0
			if mayAttach && len(h.shapes.PodTemplate(pod).Shape.SharedDisks) > 0 {
				pods = append(pods, pod)
			}
		}
	}
	// Where none has started, the oldest asked for the disk first.
	slices.SortStableFunc(pods, func(p, q *store.Pod) int {
		return cmp.Or(model.TrueFirst(p.Mounted(), q.Mounted()), cmp.Compare(p.Created, q.Created))
	})
	attachedTo := map[*model.Claim]string{}
	h.unattachedPods = map[*store.Pod]bool{}
	for _, pod := range pods {
		for _, claim := range h.shapes.PodTemplate(pod).Shape.SharedDisks {
			switch node := attachedTo[claim]; {
			case node == "":
				attachedTo[claim] = pod.Node
			case node == pod.Node || !claim.SingleNode:
			case pod.Mounted():
				// Pods run with it on two nodes, and the cluster's word outranks the model.
				claim.SingleNode = false
			default:
				h.unattachedPods[pod] = true
			}
		}
	}
}

// multiAttachFault keeps what the cluster says of an unattached pod. The plan finds the cause, and whether it lasts.
func (h *Checker) multiAttachFault(pod *store.Pod) *model.Fault {
	fault := &model.Fault{Kind: model.MultiAttach}
	if reported, _ := pod.Waiting.Fault(h.store.StartEvents[object.NewRef(pod.Shared.Namespace, pod.Name)], h.store.Now); reported != nil {
		fault.Quote, fault.Seconds = reported.Quote, reported.Seconds
	}
	return fault
}
