package kube

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/rawjson"
	"github.com/berth-scheduler/berth/internal/platform"
	"github.com/berth-scheduler/berth/internal/platform/kube/custom"
	"github.com/berth-scheduler/berth/internal/platform/kube/devices"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podshape"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// Written returns a digest of each object of the files.
func (p *Platform) Written() map[api.Object]uint64 {
	written := map[api.Object]uint64{}
	for _, manifest := range p.objects.Manifests.Values {
		written[api.Object{Kind: manifest.Kind, Namespace: manifest.Namespace, Name: manifest.Name}] = rawjson.Digest(manifest.JSON)
	}
	for _, c := range p.objects.Controllers.Values {
		// A custom resource with several groups of pods has a workload for each, under another name than its own.
		if c.Operated != nil && c.Operated.Resource.FromFile && c.ID != c.Operated.Resource.ID {
			digest := fnv.New64a()
			fmt.Fprint(digest, c.Operated.Group.Identity.Whole, c.Operated.Group.Count, c.Operated.Group.Rollout.Unavailable)
			written[api.Object{Kind: c.Kind, Namespace: c.Namespace, Name: c.Name}] = digest.Sum64()
		}
	}
	return written
}

// Deployed returns the controller, the pods and the device claims that a dump would hold once a new workload of the files
// ran on these nodes. A Job or a bare Pod gives none, since it does not run for good.
func (p *Platform) Deployed(placed platform.Placed) (documents []jsontext.Value, err error) {
	w := placed.Workload
	c, found := p.objects.Controllers.Get(object.IDOfWorkload(w))
	if !found || c.Live != nil || c.Job != nil {
		return nil, nil
	}
	controller, err := asApplied(c)
	if err != nil {
		return nil, err
	}
	documents = append(documents, controller)
	admission := p.built().shapes.Clone()
	inCluster := *c
	inCluster.FromFile = false
	written := map[string]bool{}
	for i, node := range placed.Nodes {
		pod := podOf(&inCluster, w, i)
		admission.NewTemplate(c, pod, nil)
		pod.Spec.NodeName = node
		pod.Status.Phase = corev1.PodRunning
		objects := []runtime.Object{pod}
		for _, claim := range devices.ClaimsHeldBy(pod, w.Template.Shape.Devices, placed.Devices[i]) {
			if !written[claim.Name] {
				objects, written[claim.Name] = append(objects, claim), true
			}
		}
		for _, obj := range objects {
			text, err := object.Encode(obj)
			if err != nil {
				return nil, err
			}
			documents = append(documents, text)
		}
	}
	return documents, nil
}

// asApplied returns a controller's document with its namespace, and with kubectl's record of what was applied.
func asApplied(c *store.Controller) (jsontext.Value, error) {
	var applied struct {
		APIVersion string            `json:"apiVersion"`
		Kind       string            `json:"kind"`
		Metadata   metav1.ObjectMeta `json:"metadata"`
		Spec       jsontext.Value    `json:"spec"`
	}
	doc := c.Doc()
	if c.Operated != nil {
		doc = c.Operated.Resource.Doc
	}
	if err := json.Unmarshal(doc.JSON, &applied, jsontext.AllowDuplicateNames(true)); err != nil {
		return nil, fmt.Errorf("%s: %w", c.At, err)
	}
	applied.APIVersion, applied.Kind = doc.APIVersion, doc.Kind
	if c.Operated == nil {
		applied.APIVersion = object.Named(c.Kind).APIVersion
	}
	applied.Metadata.Namespace = c.Namespace
	record, err := json.Marshal(applied, object.Sparse)
	if err != nil {
		return nil, err
	}
	applied.Metadata.Annotations = object.WithKey(applied.Metadata.Annotations, corev1.LastAppliedConfigAnnotation, string(record))
	return json.Marshal(applied, object.Sparse)
}

// podOf returns the pod that a controller sends for one of its replicas, counted from 0.
func podOf(c *store.Controller, w *model.Workload, replica int) *corev1.Pod {
	pod := c.NewPod()
	pod.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: object.Pod}
	pod.Namespace = c.Namespace
	if c.Operated != nil {
		return asOperatedPod(pod, c, w.FirstOrdinal+replica)
	}
	owner := metav1.OwnerReference{APIVersion: object.Named(c.Kind).APIVersion, Kind: c.Kind, Name: c.Name, Controller: new(true)}
	number := strconv.Itoa(w.FirstOrdinal + replica)
	labels := map[string]string{}
	switch c.Kind {
	case object.Deployment:
		owner.Kind = object.ReplicaSet
		owner.Name += "-" + c.TemplateHash()
		labels[appsv1.DefaultDeploymentUniqueLabelKey] = c.TemplateHash()
	case object.StatefulSet:
		labels[appsv1.ControllerRevisionHashLabelKey] = c.TemplateHash()
		labels[appsv1.StatefulSetPodNameLabel] = c.Name + "-" + number
		labels[appsv1.PodIndexLabel] = number
	case object.DaemonSet:
		labels[appsv1.ControllerRevisionHashLabelKey] = c.TemplateHash()
		podshape.AddDaemonTolerations(pod)
	}
	for key, value := range labels {
		pod.Labels = object.WithKey(pod.Labels, key, value)
	}
	pod.Name = cmp.Or(labels[appsv1.StatefulSetPodNameLabel], owner.Name+"-"+number)
	pod.OwnerReferences = []metav1.OwnerReference{owner}
	return pod
}

// asOperatedPod completes a pod of a custom resource.
func asOperatedPod(pod *corev1.Pod, c *store.Controller, ordinal int) *corev1.Pod {
	owner := custom.MadeUpOwner(c.ID)
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: api.Version, Kind: owner.Kind, Name: owner.Name, Controller: new(true)}}
	pod.Name = c.Operated.PodName(ordinal)
	if key := c.Operated.Group.RevisionKey; key != "" {
		pod.Labels = object.WithKey(pod.Labels, key, c.TemplateHash())
	}
	if c.ActsAs() == object.DaemonSet {
		podshape.AddDaemonTolerations(pod)
	}
	return pod
}
