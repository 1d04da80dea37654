package edit

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// useTheCommand is how to change a cluster that is known from a snapshot.
const useTheCommand = "use the command that berth why shows"

// lostDriverSettings is the caution for a claim or a class that is known from a snapshot.
const lostDriverSettings = "a snapshot keeps no settings for device drivers, so this is for berth plan -f and a cluster will refuse it"

// changesDeviceObject reports whether an edit is of a claim, a template or a class, and not of the workload's own document.
func changesDeviceObject(edit model.Edit) bool {
	return edit.Devices != nil && edit.Kind != model.EditReplaceClaim && (edit.Devices.Claim.Name != "" || edit.Devices.Class != "")
}

// fixDevices makes edits of which some change a claim, a template or a class. The API server lets nobody change the spec of the
// first two, and other workloads may use them. So the workload gets an edited copy under a new name.
func fixDevices(objects *store.Store, edits []model.Edit) (model.Patch, error) {
	var patches []model.Patch
	var ofWorkload []model.Edit
	for len(edits) > 0 {
		first := edits[0]
		if !changesDeviceObject(first) {
			ofWorkload, edits = append(ofWorkload, first), edits[1:]
			continue
		}
		var same, others []model.Edit
		for _, edit := range edits {
			if changesDeviceObject(edit) && edit.Devices.Claim == first.Devices.Claim && edit.Devices.Class == first.Devices.Class {
				same = append(same, edit)
			} else {
				others = append(others, edit)
			}
		}
		var patch model.Patch
		var err error
		if first.Devices.Class != "" {
			patch, err = editDeviceClass(objects, same)
		} else {
			naming := &model.DeviceEdit{Claim: first.Devices.Claim}
			patch, naming.Replacement, err = copyDeviceClaim(objects, same)
			ofWorkload = append(ofWorkload, model.Edit{Kind: model.EditReplaceClaim, Workload: first.Workload, Devices: naming})
		}
		if err != nil {
			return patch, err
		}
		patches, edits = append(patches, patch), others
	}
	if ofWorkload != nil {
		patch, err := Fix(objects, ofWorkload)
		if err != nil {
			return patch, err
		}
		patches = append(patches, patch)
	}
	return joinPatches(patches), nil
}

// joinPatches gives several patches no command, since that of a workload alone would have it name a claim that does not exist.
func joinPatches(patches []model.Patch) (joined model.Patch) {
	if len(patches) == 1 {
		return patches[0]
	}
	var texts, cautions []string
	for _, patch := range patches {
		texts, joined.Diff = append(texts, patch.Text), joined.Diff+patch.Diff
		joined.ClientSideOnly = joined.ClientSideOnly || patch.ClientSideOnly
		if patch.Caution != "" && !slices.Contains(cautions, patch.Caution) {
			cautions = append(cautions, patch.Caution)
		}
	}
	withoutCommand := strings.NewReplacer(useTheCommand, "make the same change in your own manifests")
	joined.Text = withoutCommand.Replace(strings.Join(texts, "---\n"))
	joined.Caution = withoutCommand.Replace(strings.Join(cautions, "; "))
	return joined
}

func editDeviceClass(objects *store.Store, edits []model.Edit) (model.Patch, error) {
	id := object.NewID(object.DeviceClass, "", edits[0].Devices.Class)
	entry, found := objects.DeviceClasses.Get(id.Ref)
	if !found {
		return model.Patch{}, document.ErrNotEditable
	}
	var e *document.Editor
	file, _ := objects.Manifests.Get(id)
	if file.Doc != nil {
		e = document.Edit(file.Doc)
	} else {
		class := &resourcev1.DeviceClass{Spec: entry.Object.Spec}
		class.APIVersion, class.Kind, class.Name = object.DeviceAPI, id.Kind, id.Name
		class.Labels, class.Annotations = entry.Object.Labels, entry.Object.Annotations
		e = editorOf(class)
		dropServerFields(e)
	}
	before := e.Get("")
	for _, edit := range edits {
		e.Set("/spec"+edit.Devices.Field, edit.Devices.Value)
	}
	patch := model.Patch{Diff: document.Diff(id.Subject().String(), before, e.Get(""))}
	if file.Doc == nil {
		patch.Command = patchCommand(e, id)
	}
	return withText(patch, e, file.Doc == nil && entry.Object.ResourceVersion == "")
}

func editorOf(obj runtime.Object) *document.Editor {
	encoded, _ := object.Encode(obj) // what has been decoded can be encoded
	return document.Edit(&document.Document{JSON: encoded})
}

// withText gives a patch its text, which no cluster will take if it is from a snapshot.
func withText(patch model.Patch, e *document.Editor, fromSnapshot bool) (model.Patch, error) {
	if fromSnapshot {
		patch.Caution, patch.Text = lostDriverSettings, "# Caution: "+lostDriverSettings+".\n"
		e.Set(object.AnnotationPointer(object.PlanningOnlyKey), "made from a snapshot")
	}
	text, err := e.Text()
	patch.Text += text
	return patch, err
}

// copyDeviceClaim returns the copy of a claim or a template that some edits make, and what a pod calls it.
func copyDeviceClaim(objects *store.Store, edits []model.Edit) (model.Patch, model.DeviceClaim, error) {
	w, original := edits[0].Workload, edits[0].Devices.Claim
	spec, fromSnapshot, found := specInForce(objects, w.Namespace, original)
	if !found {
		return model.Patch{}, original, document.ErrNotEditable
	}
	unshares := slices.ContainsFunc(edits, func(edit model.Edit) bool { return edit.Kind == model.EditOwnClaim })
	copied := model.DeviceClaim{Name: unusedClaimName(objects, w, original), Shared: original.Shared && !unshares}
	e, root := editorOf(&resourcev1.ResourceClaimTemplate{Spec: spec}), "/spec/spec"
	if copied.Shared {
		e, root = editorOf(&resourcev1.ResourceClaim{Spec: spec.Spec}), "/spec"
	}
	before := e.Get("")
	for _, edit := range edits {
		changeDeviceClaim(e, root+edit.Devices.Field, edit)
	}
	whole := document.EditText("apiVersion: " + object.DeviceAPI + "\nkind: " + copied.Kind() + "\n")
	whole.Set("/metadata/name", copied.Name)
	// The two must end in the same namespace, whichever one kubectl is told to use.
	if !leavesNamespaceOpen(objects, w) {
		whole.Set("/metadata/namespace", w.Namespace)
	}
	whole.Set("/spec", e.Get("/spec"))
	patch := model.Patch{Diff: document.Diff(fmt.Sprintf("%s, a copy of %s", copied, original.Name), before, e.Get(""))}
	patch, err := withText(patch, whole, fromSnapshot)
	return patch, copied, err
}

func changeDeviceClaim(e *document.Editor, at string, edit model.Edit) {
	//exhaustive:ignore No other kind changes a claim's spec.
	switch edit.Kind {
	case model.EditCorrectDevices:
		e.Set(at, edit.Devices.Value)
	case model.EditRelaxClaim:
		e.Remove(strings.TrimSuffix(at, "/cel/expression"))
	case model.EditFewerDevices:
		e.Set(at+"/count", edit.Amount.Value)
	case model.EditTolerateDevices:
		object.SetSparse(e, at+"/tolerations/-", resourcev1.DeviceToleration{
			Key: edit.Taint.Key, Operator: resourcev1.DeviceTolerationOpEqual, Value: edit.Taint.Value,
			Effect: resourcev1.DeviceTaintEffect(edit.Taint.Effect),
		})
	}
}

// specInForce returns the spec that a claim or a template has once the files have been applied.
// That is the cluster's if a file tries to change its requests.
func specInForce(objects *store.Store, namespace string, c model.DeviceClaim) (
	spec resourcev1.ResourceClaimTemplateSpec, fromSnapshot, found bool,
) {
	var desired, live *resourcev1.ResourceClaimTemplate
	var origin store.Origin
	if name := object.NewRef(namespace, c.Name); c.Shared {
		entry, _ := objects.ResourceClaims.Get(name)
		desired, live, origin = asTemplate(entry.Object), asTemplate(entry.Live), entry.Origin
	} else {
		entry, _ := objects.ResourceClaimTemplates.Get(name)
		desired, live, origin = entry.Object, entry.Live, entry.Origin
	}
	if desired == nil {
		return spec, false, false
	}
	wanted, present := desired.Spec.Spec.Devices, cmp.Or(live, desired).Spec.Spec.Devices
	wanted.Config, present.Config = nil, nil
	if !equality.Semantic.DeepEqual(wanted, present) {
		desired, origin = live, store.FromCluster
	}
	return desired.Spec, origin == store.FromCluster && desired.ResourceVersion == "", true
}

func asTemplate(claim *resourcev1.ResourceClaim) *resourcev1.ResourceClaimTemplate {
	if claim == nil {
		return nil
	}
	return &resourcev1.ResourceClaimTemplate{ObjectMeta: claim.ObjectMeta, Spec: resourcev1.ResourceClaimTemplateSpec{Spec: claim.Spec}}
}

// unusedClaimName has the workload's name in it, so that the fixes for two workloads never make different objects of one name.
func unusedClaimName(objects *store.Store, w *model.Workload, original model.DeviceClaim) string {
	stem := original.Name + "-" + w.Name
	for name, number := stem, 2; ; number++ {
		_, isClaim := objects.ResourceClaims.Get(object.NewRef(w.Namespace, name))
		_, isTemplate := objects.ResourceClaimTemplates.Get(object.NewRef(w.Namespace, name))
		if !isClaim && !isTemplate {
			return name
		}
		name = stem + "-" + strconv.Itoa(number)
	}
}

// leavesNamespaceOpen reports whether a workload's own document names no namespace.
func leavesNamespaceOpen(objects *store.Store, w *model.Workload) bool {
	const namespace = "/metadata/namespace"
	id := object.IDOfWorkload(w)
	if c, found := objects.Controllers.Get(id); found {
		if c.Operated != nil {
			c = c.Operated.Source
		}
		return c.Kept != nil && !c.Doc().Has(namespace)
	}
	pod, found := objects.Pods.Get(id.Ref)
	return found && pod.Shared != nil && pod.Shared.Doc != nil && !pod.Shared.Doc.Has(namespace)
}

func claimField(c model.DeviceClaim) string {
	if c.Shared {
		return "resourceClaimName"
	}
	return "resourceClaimTemplateName"
}

func (e *templateEditor) deviceClaims() (entries []corev1.PodResourceClaim) {
	_ = json.Unmarshal(e.Get(e.prefix+"/spec/resourceClaims"), &entries) // it may have none
	return entries
}

// replaceDeviceClaim keeps the names of the pod's own entries, by which its containers know them.
func (e *templateEditor) replaceDeviceClaim(edit *model.DeviceEdit) (replaced bool) {
	for i, entry := range e.deviceClaims() {
		name := entry.ResourceClaimTemplateName
		if edit.Claim.Shared {
			name = entry.ResourceClaimName
		}
		if ptr.Deref(name, "") != edit.Claim.Name {
			continue
		}
		at := fmt.Sprintf("%s/spec/resourceClaims/%d/", e.prefix, i)
		e.Set(at+claimField(edit.Replacement), edit.Replacement.Name)
		if edit.Claim.Shared != edit.Replacement.Shared {
			e.Remove(at + claimField(edit.Claim))
		}
		replaced = true
	}
	return replaced
}

// restoreDeviceClaims is refused if the entries have other names, since the containers would then name some that are gone.
func (e *templateEditor) restoreDeviceClaims() bool {
	earlier := e.previous.Template.View().Spec.ResourceClaims
	if len(earlier) == 0 || !slices.EqualFunc(earlier, e.deviceClaims(), func(a, b corev1.PodResourceClaim) bool { return a.Name == b.Name }) {
		return false
	}
	object.SetSparse(e.Editor, e.prefix+"/spec/resourceClaims", earlier)
	return true
}

// lowerExtendedResource is refused unless just one container asks for the resource. Its request, if written, must equal its limit.
func (e *templateEditor) lowerExtendedResource(amount model.Amount) bool {
	token, asking := "/"+strings.ReplaceAll(string(amount.Resource), "/", "~1"), 0
	e.eachContainer(func(pointer, _ string, _ bool) {
		limit, request := pointer+"/resources/limits"+token, pointer+"/resources/requests"+token
		if e.Get(limit) == nil {
			return
		}
		asking++
		e.Set(limit, amount.Value)
		if e.Get(request) != nil {
			e.Set(request, amount.Value)
		}
	})
	return asking == 1
}
