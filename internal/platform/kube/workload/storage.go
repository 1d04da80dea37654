package workload

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podshape"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// describeStorage says where a controller's pods keep data, as far as their shapes do not.
func (b *builder) describeStorage(w *model.Workload, c *store.Controller) {
	w.HostPath = w.HostPath || c.WritesHostPath
	var templates []corev1.PersistentVolumeClaim
	if c.StatefulSet != nil {
		templates = c.StatefulSet.VolumeClaimTemplates
	}
	for _, volume := range c.Template.Volumes() {
		switch claim := volume.PersistentVolumeClaim; {
		case slices.ContainsFunc(templates, func(t corev1.PersistentVolumeClaim) bool { return t.Name == volume.Name }):
			// A claim template takes the place of a volume of its name.
		case claim != nil:
			ref := object.NewRef(w.Namespace, claim.ClaimName)
			_, shown := b.store.Claims.Get(ref)
			w.UncheckedDisk = w.UncheckedDisk || !shown
			w.HostPath = w.HostPath || b.isHostFolder(ref)
		case podspec.IsInlineDisk(&volume.VolumeSource) && !podspec.IsSharedForReading(&volume.VolumeSource):
			w.UncheckedDisk = true
		}
	}
	for _, template := range templates {
		first := 0
		if ordinals := c.StatefulSet.Ordinals; ordinals != nil {
			first = int(ordinals.Start)
		}
		_, exists := b.store.Claims.Get(object.NewRef(w.Namespace, c.ClaimName(template.Name, strconv.Itoa(first))))
		w.OwnClaims = append(w.OwnClaims, model.OwnClaim{
			Name:    c.ClaimName(template.Name, podshape.AnyOrdinal),
			HasData: exists || template.Spec.DataSource != nil || template.Spec.DataSourceRef != nil,
		})
	}
}
