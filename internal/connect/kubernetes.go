package connect

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube"
)

const (
	pageSize = 500 // as in kubectl
	// mostExpiries bounds how often one list is resumed.
	mostExpiries = 5
)

type kubernetes struct {
	name   string
	client *rest.RESTClient
}

func (k *kubernetes) String() string { return k.name }

func (k *kubernetes) Read(ctx context.Context, visit func(*document.Document) error) error {
	// The client would log, unescaped, the errors that it also returns.
	ctx = klog.NewContext(ctx, klog.Logger{})
	var coverage snapshot.Coverage
	for _, kind := range kube.ListedKinds {
		page, err := k.page(ctx, kind, "")
		// Only the first page can make a gap. Half a list would pass for the whole.
		switch reason := gapReason(kind, err); {
		case reason != "" && !kind.Required():
			coverage.Gaps = append(coverage.Gaps, snapshot.Gap{Kind: kind.Kind, Reason: reason})
			continue
		case err != nil:
			return k.explain(kind, err)
		}
		if err := k.readPages(ctx, kind, page, visit); err != nil {
			return err
		}
		coverage.Listed = append(coverage.Listed, kind.Kind)
	}
	return visitCoverage(coverage, visit)
}

func (k *kubernetes) readPages(ctx context.Context, kind kube.ListedKind, page runtime.Object, visit func(*document.Document) error) error {
	for expiries := 0; ; {
		if err := meta.EachListItem(page, func(item runtime.Object) error { return visitItem(kind, item, visit) }); err != nil {
			return err
		}
		next := page.(metav1.ListInterface).GetContinue()
		if next == "" {
			return nil
		}
		var err error
		page, err = k.page(ctx, kind, next)
		for ; apierrors.IsResourceExpired(err) && expiries < mostExpiries; expiries++ {
			// The server offers a token that goes on from the same object in the newest
			// data. Without one the list starts again, and later copies replace earlier ones.
			expired, _ := errors.AsType[*apierrors.StatusError](err)
			page, err = k.page(ctx, kind, expired.ErrStatus.Continue)
		}
		if err != nil {
			return k.explain(kind, err)
		}
	}
}

func (k *kubernetes) page(ctx context.Context, kind kube.ListedKind, token string) (runtime.Object, error) {
	request := resourceOf(kind).locate(k.client.Get(), "").Param("limit", strconv.Itoa(pageSize))
	if token != "" {
		request.Param("continue", token)
	}
	if selector := kind.FieldSelector(); selector != "" {
		request.Param("fieldSelector", selector)
	}
	if kind.NamesOnly() {
		const asMetadata = ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
		request.SetHeader("Accept", runtime.ContentTypeProtobuf+asMetadata+","+runtime.ContentTypeJSON+asMetadata)
	}
	page := kind.EmptyList.DeepCopyObject()
	return page, request.Do(ctx).Into(page)
}

func visitItem(kind kube.ListedKind, item runtime.Object, visit func(*document.Document) error) error {
	item.GetObjectKind().SetGroupVersionKind(schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind))
	object := item.(metav1.Object)
	object.SetManagedFields(kube.KeptManagers(kind.Kind, object))
	if partial, namesOnly := item.(*metav1.PartialObjectMetadata); namesOnly {
		// kubectl's last-applied annotation holds the whole object.
		partial.ObjectMeta = metav1.ObjectMeta{Namespace: partial.Namespace, Name: partial.Name}
	}
	text, err := kube.Encode(item)
	if err != nil {
		return fmt.Errorf("reading %s: %w", kind.Plural, err)
	}
	return visit(&document.Document{Start: kube.LiveSource, JSON: text, APIVersion: kind.APIVersion, Kind: kind.Kind})
}

func resourceOf(kind kube.ListedKind) Resource { return Resource{kind.APIVersion, kind.Plural} }

// permission words what RBAC must grant.
func permission(kind kube.ListedKind) string {
	return fmt.Sprintf("permission to list %s across the cluster", resourceOf(kind))
}

// gapReason is empty unless the server said that it will not list the kind.
func gapReason(kind kube.ListedKind, err error) string {
	switch {
	case apierrors.IsForbidden(err):
		return "no " + permission(kind)
	case apierrors.IsNotFound(err):
		return "the server does not serve them as " + kind.APIVersion
	}
	return ""
}

func (k *kubernetes) explain(kind kube.ListedKind, err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("no answer is possible without %s; %s said: %w", permission(kind), k, err)
	}
	return cannotList(k.name, resourceOf(kind), err)
}

// cannotList words any failure but a lack of permission.
func cannotList(cluster string, resource Resource, err error) error {
	if transport, failed := errors.AsType[*url.Error](err); failed {
		return unavailable("cannot reach %s: %v", cluster, transport.Err)
	}
	if apierrors.IsUnauthorized(err) {
		return unavailable("%s does not accept the credentials; log in again", cluster)
	}
	return unavailable("cannot list the %s of %s: %v", resource.Plural, cluster, err)
}
