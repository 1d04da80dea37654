package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
)

const (
	clusterFile   = "cluster.json"
	workloadsFile = "workloads.json"
)

// inputs are a scenario's files as kube-scheduler would come to see them.
type inputs struct {
	objects []runtime.Object // all but the waiting pods
	bound   int
	waiting []*corev1.Pod
}

// readInputs keeps only the first of the waiting pods.
func readInputs(dir string, pods int) (*inputs, error) {
	in := &inputs{}
	for _, name := range []string{clusterFile, workloadsFile} {
		if err := in.readList(filepath.Join(dir, name)); err != nil {
			return nil, err
		}
	}
	if len(in.waiting) == 0 {
		return nil, fmt.Errorf("%s holds no Deployment or waiting pod", dir)
	}
	in.waiting = append([]*corev1.Pod(nil), in.waiting[:min(pods, len(in.waiting))]...)
	for _, pod := range in.waiting {
		if len(pod.Spec.ResourceClaims) > 0 {
			in.objects = append(in.objects, generateClaim(pod))
		}
	}
	return in, nil
}

func (in *inputs) readList(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var list struct{ Items []json.RawMessage }
	if err := json.Unmarshal(text, &list); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, item := range list.Items {
		object, err := runtime.Decode(legacyscheme.Codecs.UniversalDeserializer(), item)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		in.add(object)
	}
	return nil
}

func (in *inputs) add(object runtime.Object) {
	legacyscheme.Scheme.Default(object)
	switch object := object.(type) {
	case *appsv1.Deployment:
		// Default spreading finds a pod's peers through its ReplicaSet.
		set := &appsv1.ReplicaSet{ObjectMeta: object.ObjectMeta, Spec: appsv1.ReplicaSetSpec{Selector: object.Spec.Selector, Template: object.Spec.Template}}
		in.add(set)
		for i := range int(*object.Spec.Replicas) {
			in.add(podOf(set, i))
		}
	case *corev1.Pod:
		object.UID = types.UID(object.Namespace + "/" + object.Name)
		if object.Spec.NodeName == "" {
			in.waiting = append(in.waiting, object)
			return
		}
		in.bound++
		in.objects = append(in.objects, object)
	default:
		in.objects = append(in.objects, object)
	}
}
