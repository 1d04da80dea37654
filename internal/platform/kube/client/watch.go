package client

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/berth-scheduler/berth/internal/input/contact"
	"github.com/berth-scheduler/berth/internal/input/live"
)

// Change is an object's new state, or nil if it has gone.
type Change[V any] struct {
	Name  types.NamespacedName
	Value *V
}

// Subscription follows the objects of type T, of which it keeps only a V each.
type Subscription[T, V any] struct {
	Resource Resource
	// Fields is a field selector, or empty for every object.
	Fields string
	// Digest may change the object. It returns nil for one that is of no interest.
	Digest func(*T) *V
	// Deliver gets the whole state first, even if that is nothing, and then each change.
	// After a break in the watch it gets all that was missed in one call.
	Deliver func([]Change[V])
	// Failed is told of each request that fails. The watch goes on.
	Failed func(error)
	// Opened, if set, is told each time that the server accepts the watch.
	Opened func()
	// Contact, if set, is told whenever the watch stops delivering, and when it has caught up.
	Contact *contact.Tracker
}

// Watch serves a subscription until the context ends. The first state is at least as new as the call.
func Watch[T, V any](ctx context.Context, api *API, s Subscription[T, V]) {
	request := func(options metav1.ListOptions) *rest.Request {
		options.FieldSelector = s.Fields
		return s.Resource.locate(api.client.Get(), "").VersionedParams(&options, metav1.ParameterCodec)
	}
	open := func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		options.Watch = true
		return request(options).Watch(ctx)
	}
	if s.Contact != nil {
		open = s.supervise(open)
	}
	noted := func(err error) error {
		if err != nil && ctx.Err() == nil {
			s.Failed(err)
		}
		return err
	}
	r := &relay[T, V]{Subscription: s}
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			list, err := r.list(ctx, request)
			return list, noted(err)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			stream, err := open(ctx, options)
			if err == nil && s.Opened != nil {
				s.Opened()
			}
			if options.SendInitialEvents != nil {
				return stream, err // a server that cannot stream a list says so, and is then asked for a plain one
			}
			return stream, noted(err)
		},
	}
	cache.NewReflectorWithOptions(source, new(T), r, cache.ReflectorOptions{
		Name: s.Resource.Plural,
		// With the default, pods would wait up to a minute after the server is back.
		Backoff: &wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Jitter: 1, Steps: 5, Cap: 4 * time.Second},
	}).RunWithContext(ctx)
}

// relay stands where an informer has its cache, and keeps only versions.
type relay[T, V any] struct {
	Subscription[T, V]
	versions map[types.NamespacedName]string
}

// list digests each page as it comes. The reflector would hold every object whole, and
// accept any cached state, which may lack a previous leader's last bindings.
func (r *relay[T, V]) list(ctx context.Context, request func(metav1.ListOptions) *rest.Request) (runtime.Object, error) {
	all := &internalversion.List{}
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := request(options).Timeout(live.ListTimeout).Do(ctx).Get()
		if err == nil {
			err = meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
				all.Items = append(all.Items, r.digest(item))
				return nil
			})
		}
		if err != nil {
			return nil, err
		}
		position := page.(metav1.ListInterface)
		all.ResourceVersion, options.Continue = position.GetResourceVersion(), position.GetContinue()
		if options.Continue == "" {
			return all, nil
		}
	}
}

// digested is what the reflector holds of an object until its list is whole.
type digested[V any] struct {
	metav1.PartialObjectMetadata
	value *V
}

func (d *digested[V]) name() types.NamespacedName {
	return types.NamespacedName{Namespace: d.Namespace, Name: d.Name}
}

func (r *relay[T, V]) digest(object any) *digested[V] {
	if done, already := object.(*digested[V]); already {
		return done
	}
	about := object.(metav1.Object)
	about.SetManagedFields(nil)
	identity := metav1.ObjectMeta{Namespace: about.GetNamespace(), Name: about.GetName(), ResourceVersion: about.GetResourceVersion()}
	return &digested[V]{metav1.PartialObjectMetadata{ObjectMeta: identity}, r.Digest(object.(*T))}
}

func (r *relay[T, V]) Transformer() cache.TransformFunc {
	return func(object any) (any, error) { return r.digest(object), nil }
}

func (r *relay[T, V]) Add(object any) error { return r.Update(object) }

func (r *relay[T, V]) Update(object any) error {
	d := r.digest(object)
	r.versions[d.name()] = d.ResourceVersion
	r.Deliver([]Change[V]{{d.name(), d.value}})
	return nil
}

func (r *relay[T, V]) Delete(object any) error {
	about := object.(metav1.Object)
	name := types.NamespacedName{Namespace: about.GetNamespace(), Name: about.GetName()}
	delete(r.versions, name)
	r.Deliver([]Change[V]{{Name: name}})
	return nil
}

func (r *relay[T, V]) Replace(objects []any, _ string) error {
	var changes []Change[V]
	versions := make(map[types.NamespacedName]string, len(objects))
	for _, object := range objects {
		d := r.digest(object)
		versions[d.name()] = d.ResourceVersion
		if r.versions[d.name()] != d.ResourceVersion {
			changes = append(changes, Change[V]{d.name(), d.value})
		}
	}
	for name := range r.versions {
		if _, remains := versions[name]; !remains {
			changes = append(changes, Change[V]{Name: name})
		}
	}
	r.versions = versions
	r.Deliver(changes)
	return nil
}

func (*relay[T, V]) Resync() error { return nil }
