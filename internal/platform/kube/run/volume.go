package run

import (
	"cmp"
	"io/fs"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

func (r *runnable) addVolumes() {
	// A StatefulSet's claim takes the place of a volume of the same name, so it comes first.
	if r.controller != nil && r.controller.StatefulSet != nil {
		for _, claim := range r.controller.StatefulSet.VolumeClaimTemplates {
			r.result.Volumes = append(r.result.Volumes, spec.Volume{
				Name: claim.Name, Kind: spec.OwnClaim, Source: r.controller.ClaimName(claim.Name, ""),
			})
		}
	}
	for _, given := range r.written.Spec.Volumes {
		v := spec.Volume{Name: given.Name}
		switch {
		case given.EmptyDir != nil:
			v.SizeLimit = manifest.Amount(corev1.ResourceEphemeralStorage, *cmp.Or(given.EmptyDir.SizeLimit, &resource.Quantity{}))
			if given.EmptyDir.Medium == corev1.StorageMediumMemory {
				v.Kind = spec.InMemory
			}
		case given.Ephemeral != nil:
		case given.HostPath != nil:
			v.Kind = spec.HostPath
			v.Source = given.HostPath.Path
			v.Create = *given.HostPath.Type == corev1.HostPathDirectoryOrCreate
		case given.PersistentVolumeClaim != nil:
			v.Kind, v.Source = spec.Claim, given.PersistentVolumeClaim.ClaimName
		case given.ConfigMap != nil:
			from := given.ConfigMap
			r.project(&v, object.ConfigMap, from.Name, from.Items, from.Optional, *from.DefaultMode)
		case given.Secret != nil:
			from := given.Secret
			r.project(&v, object.Secret, from.SecretName, from.Items, from.Optional, *from.DefaultMode)
		case given.Projected != nil:
			for _, from := range given.Projected.Sources {
				switch mode := *given.Projected.DefaultMode; {
				case from.ConfigMap != nil:
					r.project(&v, object.ConfigMap, from.ConfigMap.Name, from.ConfigMap.Items, from.ConfigMap.Optional, mode)
				case from.Secret != nil:
					r.project(&v, object.Secret, from.Secret.Name, from.Secret.Items, from.Secret.Optional, mode)
				default:
					r.lacks("projections other than of ConfigMaps and Secrets")
				}
			}
		default:
			r.lacks("volumes of a driver, an image or the downward API, which are not mounted")
			continue
		}
		r.result.Volumes = append(r.result.Volumes, v)
	}
}

// project adds a ConfigMap's or Secret's keys to a volume, as files.
func (r *runnable) project(v *spec.Volume, kind, name string, items []corev1.KeyToPath, optional *bool, mode int32) {
	v.Kind = spec.InMemory
	if len(items) == 0 {
		for _, key := range slices.Sorted(maps.Keys(r.keys(kind, name, optional, &r.obstacle))) {
			items = append(items, corev1.KeyToPath{Key: key, Path: key})
		}
	}
	for _, item := range items {
		if content, found := r.key(kind, name, item.Key, optional, &r.obstacle); found {
			v.Files = append(v.Files, spec.File{Path: item.Path, Content: content, Mode: fs.FileMode(*cmp.Or(item.Mode, &mode)).Perm()})
		}
	}
}
