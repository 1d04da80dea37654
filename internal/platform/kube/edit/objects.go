package edit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/apply"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// openObject returns an editor of an object that makes no pods: of its file, or else of the cluster's version, or else nil.
func openObject(objects *store.Store, id object.ID) (e *document.Editor, inCluster bool) {
	if file, _ := objects.Manifests.Get(id); file.Doc != nil {
		return document.Edit(file.Doc), false
	}
	live := &document.Document{JSON: objects.LiveJSON(id)}
	if live.JSON == nil {
		return nil, false
	}
	e = document.Edit(live)
	if apply.RecordOf(live.JSON, nil).Method == apply.ServerSide {
		e.Set(object.AnnotationPointer(apply.MethodAnnotation), apply.AskClientSide)
	}
	dropServerFields(e)
	return e, true
}

func editQuota(objects *store.Store, edit model.Edit) (patch model.Patch, err error) {
	id := object.NewID(object.ResourceQuota, edit.Workload.Namespace, edit.Quota)
	e, inCluster := openObject(objects, id)
	if e == nil {
		return patch, document.ErrNotEditable
	}
	before := e.Get("")
	for _, limit := range edit.Limits {
		e.Set(string(jsontext.Pointer("/spec/hard").AppendToken(limit.Name)), limit.Resource.Format(limit.Hard))
	}
	patch.Diff = document.Diff(id.Subject().String(), before, e.Get(""))
	if inCluster {
		patch.Command = patchCommand(e, id)
		e.Set(object.AnnotationPointer(object.AppliedFirstAnnotation), "true")
	}
	patch.Text, err = e.Text()
	return patch, err
}

// editMinimum changes only an autoscaler of the files. The cluster's has raised the count already, and a snapshot lacks its metrics.
func editMinimum(objects *store.Store, edit model.Edit) (patch model.Patch, err error) {
	scalers := objects.PodAutoscalers.Values
	at := slices.IndexFunc(scalers, func(scaler store.PodAutoscaler) bool {
		return scaler.FromFile && scaler.Subject().String() == edit.Workload.RaisedBy
	})
	if at < 0 {
		return patch, document.ErrNotEditable
	}
	e, _ := openObject(objects, scalers[at].ID)
	if e == nil {
		return patch, document.ErrNotEditable
	}
	field := "/spec/minReplicas"
	if scalers[at].Kind == object.ScaledObject {
		field = "/spec/minReplicaCount"
	}
	before := e.Get("")
	e.Set(field, edit.Amount.Value)
	patch.Diff = document.Diff(edit.Workload.RaisedBy, before, e.Get(""))
	patch.Text, err = e.Text()
	return patch, err
}

func claimOf(edit model.Edit) object.Ref { return object.NewRef(edit.Workload.Namespace, edit.Claim) }

// editClaim sets the class of a claim that the files hold.
func editClaim(objects *store.Store, edit model.Edit) (patch model.Patch, err error) {
	id := object.ID{Kind: object.PersistentVolumeClaim, Ref: claimOf(edit)}
	e, _ := openObject(objects, id)
	before := e.Get("")
	e.Set("/spec/storageClassName", edit.Class)
	patch.Diff = document.Diff(id.Subject().String(), before, e.Get(""))
	patch.Text, err = e.Text()
	return patch, err
}

// setClaimTemplateClass sets the class in the template that a claim is made from: a StatefulSet's, or an ephemeral volume's.
func (e *templateEditor) setClaimTemplateClass(edit model.Edit) bool {
	// text returns "" for what is absent.
	text := func(pointer string) string { return strings.Trim(string(e.Get(pointer)), `"`) }
	for i := 0; e.Get(fmt.Sprint("/spec/volumeClaimTemplates/", i)) != nil; i++ {
		template := fmt.Sprint("/spec/volumeClaimTemplates/", i)
		if strings.HasPrefix(edit.Claim, text(template+"/metadata/name")+"-"+e.workload.Name+"-") {
			e.Set(template+"/spec/storageClassName", edit.Class)
			return true
		}
	}
	for i := 0; e.Get(fmt.Sprint(e.prefix, "/spec/volumes/", i)) != nil; i++ {
		volume := fmt.Sprint(e.prefix, "/spec/volumes/", i)
		if e.Get(volume+"/ephemeral") != nil && strings.HasSuffix(edit.Claim, "-"+text(volume+"/name")) {
			e.Set(volume+"/ephemeral/volumeClaimTemplate/spec/storageClassName", edit.Class)
			return true
		}
	}
	return false
}
