package kube

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/apply"
)

// Edit returns the documents that some edits change. They are all for one workload, or all for nodes.
func (in *Inputs) Edit(edits []model.Edit) (model.Patch, error) {
	switch edit := edits[0]; {
	case edit.Pool != "":
		return in.own.GrowPool(edit)
	case edit.Kind == model.EditCreateAccount:
		return createAccount(edit.Workload, edit.Account)
	case edit.Workload == nil:
		return editNodes(edit)
	}
	w := edits[0].Workload
	e := &templateEditor{inputs: in, workload: w}
	name := refOfWorkload(w)
	c, isController := in.controllers.get(name)
	if pod, isPod := in.pods.get(name.ref); w.Kind == kindPod && isPod && pod.variant != nil && pod.variant.doc != nil {
		e.Editor = document.Edit(pod.variant.doc)
	} else if isController && c.doc != nil {
		e.Editor, e.prefix = document.Edit(c.doc), c.templatePointer
		history := slices.DeleteFunc(slices.Concat(in.controllers.values, in.revisions.values), func(other *controller) bool { return other.owner != c.ownerRef })
		e.earlier, _ = earlierOf(c, history)
	} else {
		return model.Patch{}, document.ErrNotEditable
	}
	e.dropServerFields()
	finish := e.editMerged(c)
	// The later of two entries of a list goes first, so that the earlier keeps its position.
	for _, edit := range slices.Backward(edits) {
		if !e.apply(edit) {
			return model.Patch{}, document.ErrNotEditable
		}
	}
	patch := model.Patch{Caution: finish()}
	advice := "use the command that berth why shows"
	switch {
	case w.Kind == kindJob && !c.inCluster().intended:
		advice = "delete the Job and create it from its own manifest, with the same change"
		patch.Caution = "a Job's template cannot be changed in place: delete the Job, then create this"
		e.dropJobIdentity(c)
		e.Set(annotationPointer(recreateAnnotation), "true")
	case w.Intended && w.Kind == kindPod && in.liveObjects[name] != nil:
		patch.Caution = "a Pod cannot be changed in place: delete it, then create this"
		e.Set(annotationPointer(recreateAnnotation), "true")
	case w.Intended:
	case isController:
		patch.Command = e.patchCommand()
		e.forClientSideApply(c)
	default:
		patch.Caution = "a Pod cannot be changed in place: delete it, then create this. If it was read from a snapshot, " +
			"it has lost its environment and commands, so make the same change to its own manifest instead"
		e.Set(annotationPointer(recreateAnnotation), "true")
	}
	if isController && e.Get(e.prefix+fingerprintPointer) != nil {
		patch.Caution = "this is from a snapshot, which keeps no environment, commands or most volumes, so it is for berth plan -f and a cluster " +
			"will refuse it; to change the cluster, " + advice
		e.Set(annotationPointer(planningOnlyKey), "made from a snapshot")
	}
	// Until now it has stood for the annotations that a snapshot leaves out, which a patch of the whole map would wipe.
	e.Remove(e.prefix + fingerprintPointer)
	text, err := e.Text()
	patch.Text = text
	if patch.Caution != "" {
		patch.Text = "# Caution: " + patch.Caution + ".\n" + text
	}
	return patch, err
}

// planningOnlyKey marks a document that would do harm in a cluster. Its spaces make it
// an invalid annotation, which the API server refuses, and quotes.
const planningOnlyKey = "berth/for planning only"

var fingerprintPointer = annotationPointer(snapshot.FingerprintKey)

func annotationPointer(key string) string {
	return string(jsontext.Pointer("/metadata/annotations").AppendToken(key))
}

// patchCommand makes the changes so far in the cluster.
func (e *templateEditor) patchCommand() string {
	// An Operation holds only JSON and text.
	operations, _ := json.Marshal(e.Operations, jsontext.AllowInvalidUTF8(true))
	w := e.workload
	return document.CommandLine("kubectl", "--namespace="+w.Namespace, "patch", strings.ToLower(w.Kind)+"/"+w.Name, "--type=json", "-p", string(operations))
}

// nullRemovedFields writes null where a field was removed. `kubectl apply` leaves an
// absent field alone unless an earlier apply set it.
func (e *templateEditor) nullRemovedFields() {
	for _, operation := range slices.Clone(e.Operations) {
		if _, notIndex := strconv.Atoi(jsontext.Pointer(operation.Path).LastToken()); operation.Op == "remove" && notIndex != nil {
			e.Set(operation.Path, nil)
		}
	}
}

// dropJobIdentity removes what the server derived from a Job's UID, and would refuse in a new Job.
func (e *templateEditor) dropJobIdentity(c *controller) {
	if manual := c.job.spec.ManualSelector; c.intended || manual != nil && *manual {
		return
	}
	e.Remove("/spec/selector")
	for _, key := range jobLabels {
		for _, labels := range []string{"/metadata/labels", e.prefix + "/metadata/labels"} {
			e.Remove(string(jsontext.Pointer(labels).AppendToken(key)))
		}
	}
}

func (e *templateEditor) dropServerFields() {
	for _, pointer := range []string{
		"/status", "/metadata/uid", "/metadata/resourceVersion", "/metadata/creationTimestamp", "/metadata/generation", "/metadata/managedFields",
		annotationPointer(corev1.LastAppliedConfigAnnotation), annotationPointer("deployment.kubernetes.io/revision"),
		annotationPointer(apply.RecordAnnotation),
	} {
		e.Remove(pointer)
	}
	e.Operations = nil
}
