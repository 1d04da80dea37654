// Package edit makes a fix or a resize in the text of a manifest, and words the kubectl command that does the same.
package edit

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/apply"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/text/shell"
)

// Fix returns the documents that some edits change. They are all for one workload, or all for nodes,
// unless the first is of a count or a budget: each is then for an object of its own.
func Fix(objects *store.Store, edits []model.Edit) (model.Patch, error) {
	switch edit := edits[0]; {
	case len(edits) > 1 && (edit.Kind == model.EditScale || edit.Kind == model.EditBudget):
		return fixEach(objects, edits)
	case slices.ContainsFunc(edits, changesDeviceObject):
		return fixDevices(objects, edits)
	case edit.Kind == model.EditBudget:
		return editBudget(objects, edit.Budget)
	case edit.Kind == model.EditRaiseLimits:
		return raiseLimits(objects, edits)
	case edit.Pool != "":
		return objects.Config.GrowPool(edit)
	case edit.Kind == model.EditCreateAccount:
		return createAccount(edit.Workload, edit.Account)
	case edit.Kind == model.EditQuota:
		return editQuota(objects, edit)
	case edit.Kind == model.EditMinimum:
		return editMinimum(objects, edit)
	case edit.Kind == model.EditStorageClass && objects.HasManifest(object.PersistentVolumeClaim, claimOf(edit)):
		return editClaim(objects, edit)
	case edit.Workload == nil:
		return editNodes(edit)
	}
	w := edits[0].Workload
	e := &templateEditor{store: objects, workload: w}
	name := object.IDOfWorkload(w)
	c, isController := objects.Controllers.Get(name)
	switch {
	case isController && c.Operated != nil:
		return fixResource(e, c, edits)
	case isController && isPutBack(c):
		return model.Patch{}, document.ErrNotEditable
	}
	if pod, isPod := objects.Pods.Get(name.Ref); w.Kind == object.Pod && isPod && pod.Shared != nil && pod.Shared.Doc != nil {
		e.Editor = document.Edit(pod.Shared.Doc)
	} else if isController && c.Kept != nil {
		e.Editor, e.prefix = document.Edit(c.Doc()), c.TemplatePointer
		// Finding the history takes a pass over every controller.
		if slices.ContainsFunc(edits, func(edit model.Edit) bool { return edit.Kind == model.EditRestore }) {
			history := slices.DeleteFunc(slices.Concat(objects.Controllers.Values, objects.Revisions.Values),
				func(other *store.Controller) bool { return other.Owner != c.ID })
			e.previous, _ = store.PreviousRevision(c, history)
		}
	} else {
		return model.Patch{}, document.ErrNotEditable
	}
	dropServerFields(e.Editor)
	hadImages := !e.lacksAnImage()
	before := e.Get("")
	finish := e.editMerged(c)
	// A patch is of the cluster's version, so it does the same as the file only if the file has been applied.
	applied := isController && c.Merge != nil && c.Live.Kept != nil && bytes.Equal(e.Get("/spec"), document.Edit(c.Live.Doc()).Get("/spec"))
	// The later of two entries of a list goes first, so that the earlier keeps its position.
	for _, edit := range slices.Backward(edits) {
		if !e.apply(edit) {
			return model.Patch{}, document.ErrNotEditable
		}
	}
	command := patchCommand(e.Editor, name)
	patch := model.Patch{Caution: finish()}
	patch.Diff = document.Diff(w.String(), before, e.Get(""))
	patch.ClientSideOnly = patch.Caution != ""
	if hadImages && e.lacksAnImage() {
		// The edit is of a container that only the cluster has. A file that named it could create the workload nowhere else.
		return model.Patch{}, document.ErrNotEditable
	}
	advice := useTheCommand
	switch {
	case w.Kind == object.Job && !c.InCluster().FromFile:
		advice = "delete the Job and create it from its own manifest, with the same change"
		patch.Caution = "a Job's template cannot be changed in place: delete the Job, then create this"
		e.dropJobIdentity(c)
		e.Set(object.AnnotationPointer(object.RecreateAnnotation), "true")
	case w.Intended && w.Kind == object.Pod && objects.IsLive(name):
		patch.Caution = "a Pod cannot be changed in place: delete it, then create this"
		e.Set(object.AnnotationPointer(object.RecreateAnnotation), "true")
	case w.Intended:
		patch.Apply = e.applyCommand(c, patch.ClientSideOnly)
		if applied && w.Kind != object.Job {
			patch.Command = command
		}
	case isController:
		patch.Command = command
		e.forClientSideApply(c)
	default:
		patch.Caution = "a Pod cannot be changed in place: delete it, then create this. If it was read from a snapshot, " +
			"it has lost its environment and commands, so make the same change to its own manifest instead"
		e.Set(object.AnnotationPointer(object.RecreateAnnotation), "true")
	}
	if isController && e.Get(e.prefix+fingerprintPointer) != nil {
		patch.Caution = "this is from a snapshot, which keeps no environment, commands or most volumes, " +
			"so it is for berth plan -f and a cluster will refuse it; to change the cluster, " + advice
		e.Set(object.AnnotationPointer(object.PlanningOnlyKey), "made from a snapshot")
	}
	e.markVarying(&patch)
	// Until now it has stood for the annotations that a snapshot leaves out, which a patch of the whole map would wipe.
	e.Remove(e.prefix + fingerprintPointer)
	text, err := e.Text()
	patch.Text = text
	if patch.Caution != "" {
		patch.Text = "# Caution: " + patch.Caution + ".\n" + text
	}
	return patch, err
}

var fingerprintPointer = object.AnnotationPointer(snapshot.FingerprintKey)

// patchCommand makes the changes so far in the cluster.
func patchCommand(e *document.Editor, id object.ID) string {
	// An Operation holds only JSON and text.
	operations, _ := json.Marshal(e.Operations, jsontext.AllowInvalidUTF8(true))
	words := []string{"kubectl"}
	if id.Namespace != "" {
		words = append(words, "--namespace="+id.Namespace)
	}
	return shell.CommandLine(append(words, "patch", strings.ToLower(id.Kind)+"/"+id.Name, "--type=json", "-p", string(operations))...)
}

// applyCommand deploys the workload's own file, in the way in which it was deployed before.
func (e *templateEditor) applyCommand(c *store.Controller, clientSideOnly bool) string {
	w := e.workload
	if w.Source.File == document.StdinName {
		return ""
	}
	words := []string{"kubectl"}
	if e.Get("/metadata/namespace") == nil {
		words = append(words, "--namespace="+w.Namespace)
	}
	words = append(words, "apply")
	if c != nil && c.Merge != nil && c.Merge.Record.Method == apply.ServerSide && !clientSideOnly {
		words = append(words, "--server-side")
	}
	return shell.CommandLine(append(words, "-f", w.Source.File)...)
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
func (e *templateEditor) dropJobIdentity(c *store.Controller) {
	if c.FromFile || ptr.Deref(c.Job.Spec.ManualSelector, false) {
		return
	}
	e.Remove("/spec/selector")
	for _, key := range object.JobLabels {
		for _, labels := range []string{"/metadata/labels", e.prefix + "/metadata/labels"} {
			e.Remove(string(jsontext.Pointer(labels).AppendToken(key)))
		}
	}
}

func dropServerFields(e *document.Editor) {
	for _, pointer := range []string{
		"/status", "/metadata/uid", "/metadata/resourceVersion", "/metadata/creationTimestamp",
		"/metadata/generation", "/metadata/managedFields",
		object.AnnotationPointer(corev1.LastAppliedConfigAnnotation), object.AnnotationPointer("deployment.kubernetes.io/revision"),
		object.AnnotationPointer(apply.RecordAnnotation),
	} {
		e.Remove(pointer)
	}
	e.Operations = nil
}

// editMerged has the changes made to the object that applying the file gives, since a rule at fault may
// have been set by hand. The function that it returns carries them into the file, and returns a caution or "".
func (e *templateEditor) editMerged(c *store.Controller) (finish func() string) {
	if c == nil || c.Merge == nil {
		return func() string { return "" }
	}
	file := e.Editor
	e.Editor = document.Edit(c.Merge.Document())
	return func() string {
		wanted := e.Get("")
		e.Editor = file
		if c.Merge.Carry(wanted, file) {
			return "apply this with plain kubectl apply: it changes a field that the file did not set, " +
				"which server-side apply does not allow"
		}
		return ""
	}
}

// forClientSideApply makes an edited copy of the cluster's object do under `kubectl apply` what its patch command does.
func (e *templateEditor) forClientSideApply(c *store.Controller) {
	e.nullRemovedFields()
	if apply.IsServerSide(c.Doc().JSON) {
		e.Set(object.AnnotationPointer(apply.MethodAnnotation), apply.AskClientSide)
	}
}

// createAccount is the fix for a missing ServiceAccount.
func createAccount(w *model.Workload, name string) (model.Patch, error) {
	account := &corev1.ServiceAccount{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: object.ServiceAccount},
		ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: name},
	}
	text, err := object.EncodeYAML([]runtime.Object{account})
	command := shell.CommandLine("kubectl", "--namespace="+w.Namespace, "create", "serviceaccount", name)
	return model.Patch{Text: text, Command: command}, err
}

// markVarying keeps from a cluster a document that has stand-ins for a chart's random values.
func (e *templateEditor) markVarying(patch *model.Patch) {
	if document.HoldsVarying(e.Get("")) {
		patch.Caution = document.Varying + " stands for values that differ on every render, " +
			"so this is for berth plan -f and a cluster will refuse it"
		e.Set(object.AnnotationPointer(object.PlanningOnlyKey), "made from a chart with random values")
	}
}
