package read

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podstatus"
)

// addEvent keeps the warnings about pods and their controllers. One that cannot be read is passed over.
func (r documentReader) addEvent() {
	event := podstatus.DecodeEvent(r.doc)
	if event == nil {
		return
	}
	kept, telling := podstatus.PodEventOf(event)
	r.store.ObserveTime(kept.Last)
	pod := object.NewRef(cmp.Or(event.InvolvedObject.Namespace, event.Namespace, metav1.NamespaceDefault), event.InvolvedObject.Name)
	owner := object.ID{Kind: podstatus.InvolvedKind(event), Ref: pod}
	switch {
	case podstatus.IsFailedCreate(event) && kept.Last >= r.store.OwnerEvents[owner].Last:
		r.store.OwnerEvents[owner] = podstatus.WarningOf(event)
	case podstatus.IsStartFailure(event):
		r.store.StartEvents[pod] = append(slices.Clip(r.store.StartEvents[pod]), podstatus.WarningOf(event))
	}
	if !telling || podstatus.InvolvedKind(event) != object.Pod {
		return
	}
	r.store.PodEvents[pod] = append(slices.Clip(r.store.PodEvents[pod]), kept)
}
