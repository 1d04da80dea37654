package config

import (
	"cmp"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/nodepool"
)

// WritePools returns NodePool documents. version is empty unless they have to state one.
func (s *Set) WritePools(pools []model.PoolDescription, version string) (string, error) {
	type metadata struct {
		Name string `json:"name"`
	}
	type nodePool struct {
		APIVersion string       `json:"apiVersion"`
		Kind       string       `json:"kind"`
		Metadata   metadata     `json:"metadata"`
		Spec       NodePoolSpec `json:"spec"`
	}
	var documents []string
	for _, pool := range pools {
		spec := specOf(pool)
		spec.Version, spec.Devices = version, s.Devices()[pool.Like.Devices].Groups
		text, err := yaml.Marshal(nodePool{api.Version, KindNodePool, metadata{pool.Name}, spec})
		if err != nil {
			return "", err
		}
		documents = append(documents, string(text))
	}
	return strings.Join(documents, "---\n"), nil
}

// specOf leaves out what a NodePool has by default.
func specOf(pool model.PoolDescription) NodePoolSpec {
	like := pool.Like
	spec := NodePoolSpec{
		Count: &pool.Count, Zones: pool.Zones, Price: like.Price.Optional(), Allocatable: corev1.ResourceList{}, Labels: map[string]string{},
	}
	for _, amount := range like.Allocatable {
		name, size := corev1.ResourceName(amount.Resource.Name()), resource.MustParse(amount.Resource.Format(amount.Value))
		if usual, has := defaultAllocatable()[name]; !has || !usual.Equal(size) {
			spec.Allocatable[name] = size
		}
	}
	// A Swarm node has these as facts.
	spec.Labels[corev1.LabelArchStable] = nodepool.ArchOf(like)
	spec.Labels[corev1.LabelOSStable] = cmp.Or(like.Facts["node.platform.os"], "linux")
	maps.Copy(spec.Labels, like.Labels)
	usual := withKubeletLabels(nil)
	maps.DeleteFunc(spec.Labels, func(key, value string) bool {
		return key == model.BetaOSLabel || key == model.BetaArchLabel || value != "" && usual[key] == value
	})
	for _, taint := range like.Taints {
		spec.Taints = append(spec.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
	}
	if like.Manager {
		spec.Role = "manager"
	}
	return spec
}
