package redact

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
)

func redactNode(node *corev1.Node, _ snapshot.Salt) *corev1.Node {
	status := &node.Status
	return &corev1.Node{
		Spec: corev1.NodeSpec{
			Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints, PodPreemptionPolicy: node.Spec.PodPreemptionPolicy,
		},
		Status: corev1.NodeStatus{
			Capacity: status.Capacity, Allocatable: status.Allocatable, Images: status.Images, DeclaredFeatures: status.DeclaredFeatures,
			NodeInfo: corev1.NodeSystemInfo{KubeletVersion: status.NodeInfo.KubeletVersion},
			Conditions: redactEach(status.Conditions, func(c corev1.NodeCondition) corev1.NodeCondition {
				return corev1.NodeCondition{
					Type: c.Type, Status: c.Status, Reason: c.Reason,
					LastTransitionTime: c.LastTransitionTime, LastHeartbeatTime: c.LastHeartbeatTime,
				}
			}),
		},
	}
}

func redactNamespace(namespace *corev1.Namespace, _ snapshot.Salt) *corev1.Namespace {
	return &corev1.Namespace{Status: corev1.NamespaceStatus{Phase: namespace.Status.Phase}}
}

func redactService(service *corev1.Service, _ snapshot.Salt) *corev1.Service {
	spec := &service.Spec
	kept := corev1.ServiceSpec{Selector: spec.Selector, Type: spec.Type, AllocateLoadBalancerNodePorts: spec.AllocateLoadBalancerNodePorts}
	if admit.ServiceUsage(spec) != nil {
		// A quota can count these.
		kept.Ports = redactEach(spec.Ports, func(p corev1.ServicePort) corev1.ServicePort {
			return corev1.ServicePort{Port: p.Port, Protocol: p.Protocol, NodePort: p.NodePort}
		})
	}
	return &corev1.Service{Spec: kept}
}

func redactLimitRange(limits *corev1.LimitRange, _ snapshot.Salt) *corev1.LimitRange {
	return &corev1.LimitRange{Spec: limits.Spec}
}

func redactQuota(quota *corev1.ResourceQuota, _ snapshot.Salt) *corev1.ResourceQuota {
	return &corev1.ResourceQuota{Spec: quota.Spec, Status: quota.Status}
}

func redactPriorityClass(class *schedulingv1.PriorityClass, _ snapshot.Salt) *schedulingv1.PriorityClass {
	return &schedulingv1.PriorityClass{Value: class.Value, GlobalDefault: class.GlobalDefault, PreemptionPolicy: class.PreemptionPolicy}
}

func redactRuntimeClass(class *nodev1.RuntimeClass, _ snapshot.Salt) *nodev1.RuntimeClass {
	return &nodev1.RuntimeClass{Handler: class.Handler, Overhead: class.Overhead, Scheduling: class.Scheduling}
}

func redactBudget(budget *policyv1.PodDisruptionBudget, _ snapshot.Salt) *policyv1.PodDisruptionBudget {
	status := &budget.Status
	return &policyv1.PodDisruptionBudget{Spec: budget.Spec, Status: policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: status.ObservedGeneration, DisruptedPods: status.DisruptedPods, DisruptionsAllowed: status.DisruptionsAllowed,
		CurrentHealthy: status.CurrentHealthy, DesiredHealthy: status.DesiredHealthy, ExpectedPods: status.ExpectedPods,
		Conditions: redactEach(status.Conditions, func(c metav1.Condition) metav1.Condition {
			return metav1.Condition{Type: c.Type, Status: c.Status, Reason: c.Reason, LastTransitionTime: c.LastTransitionTime}
		}),
	}}
}

func redactAutoscaler(scaler *autoscalingv2.HorizontalPodAutoscaler, _ snapshot.Salt) *autoscalingv2.HorizontalPodAutoscaler {
	spec := &scaler.Spec
	return &autoscalingv2.HorizontalPodAutoscaler{
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: spec.ScaleTargetRef, MinReplicas: spec.MinReplicas, MaxReplicas: spec.MaxReplicas,
			// Only these two kinds of metric depend on requests.
			Metrics: redactEach(spec.Metrics, func(m autoscalingv2.MetricSpec) autoscalingv2.MetricSpec {
				return autoscalingv2.MetricSpec{Type: m.Type, Resource: m.Resource, ContainerResource: m.ContainerResource}
			}),
		},
		Status: autoscalingv2.HorizontalPodAutoscalerStatus{
			CurrentReplicas: scaler.Status.CurrentReplicas, DesiredReplicas: scaler.Status.DesiredReplicas,
		},
	}
}

// Every field of these, unlike version 2's, is a name or a number.
func redactOlderAutoscaler(scaler *autoscalingv1.HorizontalPodAutoscaler, _ snapshot.Salt) *autoscalingv1.HorizontalPodAutoscaler {
	return &autoscalingv1.HorizontalPodAutoscaler{Spec: scaler.Spec, Status: scaler.Status}
}

func redactWebhooks(config *admissionv1.MutatingWebhookConfiguration, _ snapshot.Salt) *admissionv1.MutatingWebhookConfiguration {
	return &admissionv1.MutatingWebhookConfiguration{
		Webhooks: redactEach(config.Webhooks, func(w admissionv1.MutatingWebhook) admissionv1.MutatingWebhook {
			return admissionv1.MutatingWebhook{
				Name: w.Name, Rules: w.Rules, NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector,
			}
		}),
	}
}
