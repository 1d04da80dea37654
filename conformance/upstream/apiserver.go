package upstream

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/initializer"
	"k8s.io/apiserver/pkg/admission/plugin/resourcequota"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/kubernetes/pkg/apis/core"
	schedulingdefaults "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	evaluators "k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	podregistry "k8s.io/kubernetes/pkg/registry/core/pod"
	"k8s.io/kubernetes/plugin/pkg/admission/defaulttolerationseconds"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"
	"k8s.io/kubernetes/plugin/pkg/admission/priority"
	"k8s.io/kubernetes/plugin/pkg/admission/runtimeclass"
	"k8s.io/utils/clock"
)

// Policies are the objects that admission consults.
type Policies struct {
	PriorityClasses []*schedulingv1.PriorityClass
	RuntimeClasses  []*nodev1.RuntimeClass
	LimitRanges     []*corev1.LimitRange
	// Quotas are all taken to be in the namespace of the pod being created.
	Quotas []corev1.ResourceQuota
}

// APIServer is the part of kube-apiserver that bears on a new pod's placement.
type APIServer struct {
	mutating   admission.MutationInterface
	validating admission.ValidationInterface
	quotas     []corev1.ResourceQuota
}

// NewAPIServer starts the admission plugins, which live until the context ends.
func NewAPIServer(ctx context.Context, policies Policies) (*APIServer, error) {
	objects, err := storedPolicies(policies)
	if err != nil {
		return nil, err
	}
	limits, err := limitranger.NewLimitRanger(nil)
	if err != nil {
		return nil, err
	}
	// This is the server's own order.
	plugins := []admission.Interface{
		limits, priority.NewPlugin(), defaulttolerationseconds.NewDefaultTolerationSeconds(), runtimeclass.NewRuntimeClass(),
	}
	client := fake.NewSimpleClientset(objects...)
	factory := informers.NewSharedInformerFactory(client, 0)
	for _, plugin := range plugins {
		if p, ok := plugin.(initializer.WantsFeatures); ok {
			p.InspectFeatureGates(feature.DefaultFeatureGate)
		}
		if p, ok := plugin.(initializer.WantsExternalKubeClientSet); ok {
			p.SetExternalKubeClientSet(client)
		}
		if p, ok := plugin.(initializer.WantsExternalKubeInformerFactory); ok {
			p.SetExternalKubeInformerFactory(factory)
		}
		if err := admission.ValidateInitialization(plugin); err != nil {
			return nil, err
		}
	}
	factory.StartWithContext(ctx)
	chain := admission.NewChainHandler(plugins...)
	return &APIServer{chain, chain, policies.Quotas}, factory.WaitForCacheSyncWithContext(ctx).AsError()
}

func storedPolicies(policies Policies) (objects []runtime.Object, err error) {
	for _, class := range append(schedulingdefaults.SystemPriorityClasses(), policies.PriorityClasses...) {
		objects = append(objects, class)
	}
	for _, class := range policies.RuntimeClasses {
		objects = append(objects, class)
	}
	for _, limits := range policies.LimitRanges {
		objects = append(objects, limits)
	}
	return objects, StoreAll(objects)
}

// Create returns the pod as the server would store it, and charges the quotas.
func (s *APIServer) Create(ctx context.Context, given *corev1.Pod) (*corev1.Pod, error) {
	internal, err := toInternal(given)
	if err != nil {
		return nil, err
	}
	pod := internal.(*core.Pod)
	rest.FillObjectMetaSystemFields(pod)
	ctx = request.WithRequestInfo(request.WithNamespace(ctx, pod.Namespace), &request.RequestInfo{APIVersion: "v1", Resource: "pods"})
	if err := s.mutating.Admit(ctx, creationOf(pod), nil); err != nil {
		return nil, err
	}
	if err := rest.BeforeCreate(podregistry.Strategy, ctx, pod); err != nil {
		return nil, err
	}
	// These get a copy, as in the server. The quota check can alter what it is given.
	attributes := creationOf(pod.DeepCopy())
	if err := s.validating.Validate(ctx, attributes, nil); err != nil {
		return nil, err
	}
	charged, err := resourcequota.CheckRequest(s.quotas, attributes, evaluators.NewPodEvaluator(nil, clock.RealClock{}), nil)
	if err != nil {
		return nil, err
	}
	s.quotas = charged
	return toServed(pod, given)
}

func creationOf(pod *core.Pod) admission.Attributes {
	return admission.NewAttributesRecord(pod, nil, corev1.SchemeGroupVersion.WithKind("Pod"), pod.Namespace, pod.Name,
		corev1.SchemeGroupVersion.WithResource("pods"), "", admission.Create, nil, false, nil)
}
