package load

import (
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube"
)

// NewPodShaper returns a function that turns a pod into a template in the terms of the cluster's Scenario, with
// its claims resolved. A pod that no API server has stored is admitted first: it gets defaults, a LimitRange's
// requests and its priority, and if it would be refused the template's Rejection says why.
//
// Pods that placement cannot tell apart get the same template, which must not be changed. The function changes neither
// the pod nor the cluster. It is for one goroutine, and a cluster may have any number of them.
func (c *Cluster) NewPodShaper() (func(*corev1.Pod) (*model.Template, error), error) {
	kubernetes, ok := c.Platform.(*kube.Platform)
	if !ok {
		return nil, errors.New("the inputs are for Docker Swarm, which has no pods")
	}
	shape := kubernetes.NewPodShaper()
	return func(pod *corev1.Pod) (*model.Template, error) {
		if pod == nil || pod.Name == "" {
			return nil, errors.New("the pod has no metadata.name")
		}
		return shape(pod), nil
	}, nil
}
