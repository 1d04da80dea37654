package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/berth-scheduler/berth/internal/input/live"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// API is a lasting connection to a Kubernetes API server. It does not limit its own rate.
type API struct {
	name   string
	config *rest.Config
	client *rest.RESTClient
}

// Resource is a kind of object as the server's paths name it.
type Resource struct{ APIVersion, Plural string }

// ResourceOf returns the resource of a kind in the table.
func ResourceOf(kind *object.Kind) Resource { return Resource{kind.APIVersion, kind.Plural} }

// The resources that the scheduler writes.
var (
	Pods         = ResourceOf(object.Named(object.Pod))
	Claims       = ResourceOf(object.Named(object.PersistentVolumeClaim))
	Volumes      = ResourceOf(object.Named(object.PersistentVolume))
	events       = ResourceOf(object.Named(object.NewerEvent))
	deviceClaims = ResourceOf(object.Named(object.ResourceClaim))
	leases       = Resource{"coordination.k8s.io/v1", "leases"}
)

var namespaces = ResourceOf(object.Named(object.Namespace))

func (r Resource) String() string {
	return schema.GroupResource{Group: schema.FromAPIVersionAndKind(r.APIVersion, "").Group, Resource: r.Plural}.String()
}

// Connect finds a cluster as Kubernetes does, and does not contact it yet.
func Connect(kubeconfig, contextName string) (*API, error) {
	config, name, err := findKubernetes(kubeconfig, contextName)
	if errors.Is(err, errNotConfigured) {
		return nil, live.Unavailable("no Kubernetes cluster is configured; choose one with --kubeconfig or --context")
	}
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, batchv1.AddToScheme, storagev1.AddToScheme,
		policyv1.AddToScheme, eventsv1.AddToScheme, coordinationv1.AddToScheme, resourcev1.AddToScheme)
	if err := groups.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config.ContentType, config.QPS = runtime.ContentTypeProtobuf, -1
	client, err := restClient(config, name, scheme)
	if err != nil {
		return nil, err
	}
	return &API{name: name, config: config, client: client}, nil
}

func (a *API) String() string { return a.name }

func (r Resource) locate(request *rest.Request, namespace string) *rest.Request {
	root := "/apis"
	if r.APIVersion == "v1" {
		root = "/api"
	}
	return request.AbsPath(root, r.APIVersion).NamespaceIfScoped(namespace, namespace != "").Resource(r.Plural)
}

// send tells the server the context's deadline, so that it gives up when the caller does.
func send(ctx context.Context, request *rest.Request) rest.Result {
	if deadline, set := ctx.Deadline(); set {
		request.Param("timeout", max(time.Until(deadline), time.Millisecond).Truncate(time.Millisecond).String())
	}
	return request.Do(ctx)
}

// ErrNotServed says that a cluster lacks a resource, or that version of it.
var ErrNotServed = errors.New("a resource is not served")

// Probe says why a resource cannot be listed and watched, if it cannot. With permission
// only to list it, Watch would read the whole of it again every few seconds.
func (a *API) Probe(ctx context.Context, resource Resource) error {
	ctx, cancel := context.WithTimeout(ctx, live.ListTimeout)
	defer cancel()
	err := a.tryWatch(ctx, resource)
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err):
		return fmt.Errorf("it needs permission to list and watch %s across the cluster, as the roles in deploy/ give; %s said: %w",
			resource, a, err)
	case apierrors.IsNotFound(err):
		return fmt.Errorf("%w: %w", ErrNotServed, cannotList(a.name, resource, err))
	}
	return cannotList(a.name, resource, err)
}

func (a *API) tryWatch(ctx context.Context, resource Resource) error {
	page, err := resource.locate(a.client.Get(), "").Param("limit", "1").Do(ctx).Get()
	if err != nil {
		return err
	}
	// With no version the server would first wait for its cache, for up to 3 seconds, and then send every object.
	version, err := meta.NewAccessor().ResourceVersion(page)
	if err != nil {
		return err
	}
	stream, err := resource.locate(a.client.Get(), "").Param("watch", "true").Param("resourceVersion", version).Watch(ctx)
	if err == nil {
		stream.Stop()
	}
	return err
}

// Ping makes the smallest read that needs the server's storage, and no right that a scheduler lacks.
func (a *API) Ping(ctx context.Context) error {
	return send(ctx, namespaces.locate(a.client.Get(), "").Param("limit", "1")).Error()
}

// Bind gives a pod its node.
func (a *API) Bind(ctx context.Context, binding *corev1.Binding) error {
	return send(ctx, Pods.locate(a.client.Post(), binding.Namespace).Name(binding.Name).SubResource("binding").Body(binding)).Error()
}

// Patch applies a strategic merge patch to an object or, for a pod, to its status.
func (a *API) Patch(ctx context.Context, resource Resource, name types.NamespacedName, patch []byte) error {
	request := resource.locate(a.client.Patch(types.StrategicMergePatchType), name.Namespace).Name(name.Name)
	if resource == Pods {
		request.SubResource("status")
	}
	return send(ctx, request.Body(patch)).Error()
}

// DeletePod deletes a pod with its own grace period, and never a successor of the same name.
func (a *API) DeletePod(ctx context.Context, name types.NamespacedName, uid types.UID) error {
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid}}
	return send(ctx, Pods.locate(a.client.Delete(), name.Namespace).Name(name.Name).Body(options)).Error()
}

// CreateDeviceClaim creates a ResourceClaim.
func (a *API) CreateDeviceClaim(ctx context.Context, claim *resourcev1.ResourceClaim) error {
	return send(ctx, deviceClaims.locate(a.client.Post(), claim.Namespace).Body(claim)).Error()
}

// PatchDeviceClaim applies a JSON merge patch to a ResourceClaim, or to a subresource of it.
func (a *API) PatchDeviceClaim(ctx context.Context, name types.NamespacedName, patch []byte, subresource ...string) error {
	request := deviceClaims.locate(a.client.Patch(types.MergePatchType), name.Namespace).Name(name.Name)
	return send(ctx, request.SubResource(subresource...).Body(patch)).Error()
}

// CreateEvent records an event.
func (a *API) CreateEvent(ctx context.Context, event *eventsv1.Event) error {
	return send(ctx, events.locate(a.client.Post(), event.Namespace).Body(event)).Error()
}

// Lease reads a lease.
func (a *API) Lease(ctx context.Context, name types.NamespacedName) (*coordinationv1.Lease, error) {
	lease := &coordinationv1.Lease{}
	return lease, send(ctx, leases.locate(a.client.Get(), name.Namespace).Name(name.Name)).Into(lease)
}

// PutLease creates a lease that has no version, and else replaces exactly that version.
func (a *API) PutLease(ctx context.Context, lease *coordinationv1.Lease) (*coordinationv1.Lease, error) {
	request := leases.locate(a.client.Post(), lease.Namespace)
	if lease.ResourceVersion != "" {
		request = leases.locate(a.client.Put(), lease.Namespace).Name(lease.Name)
	}
	written := &coordinationv1.Lease{}
	return written, send(ctx, request.Body(lease)).Into(written)
}
