// Package client talks to a Kubernetes API server. Find gives a cluster that is read once, and never written to.
// Connect gives the scheduler's lasting connection, which watches and writes.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/live"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/nodescaler"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/read"
)

const (
	pageSize = 500 // as in kubectl
	// mostExpiries bounds how often one list is resumed.
	mostExpiries = 5
)

// pauses are the waits before each further try of a request that has failed in passing.
var pauses = []time.Duration{200 * time.Millisecond, 600 * time.Millisecond, 1200 * time.Millisecond}

type kubernetes struct {
	name   string
	client *rest.RESTClient
	// fallback is the namespace to read if the user may not list pods across the cluster.
	fallback string
}

func (k *kubernetes) String() string { return k.name }

func (k *kubernetes) Read(ctx context.Context, visit func(*document.Document) error) error {
	// The client would log, unescaped, the errors that it also returns.
	ctx = klog.NewContext(ctx, klog.Logger{})
	r := &liveRead{kubernetes: k, visit: visit, owners: map[schema.GroupKind]bool{}}
	for _, kind := range object.Kinds {
		if kind.Listing == object.Listed || kind.Listing == object.ListedByName {
			if err := r.readKind(ctx, kind); err != nil {
				return err
			}
		}
	}
	if err := r.readAddOns(ctx); err != nil {
		return err
	}
	r.coverage.ServerVersion = k.serverVersion(ctx)
	return live.VisitCoverage(r.coverage, visit)
}

// liveRead is one read of a cluster.
type liveRead struct {
	*kubernetes
	visit    func(*document.Document) error
	coverage snapshot.Coverage
	// owners holds the kinds that own any of the objects read so far.
	owners map[schema.GroupKind]bool
	// namespace is set once the read has had to narrow itself to the fallback.
	namespace string
}

// readKind visits the objects of a kind in the table, or records a gap.
func (r *liveRead) readKind(ctx context.Context, kind *object.Kind) error {
	if kind.Name == object.Namespace && r.namespace != "" {
		return r.readOwnNamespace(ctx, kind)
	}
	// Half a list would pass for the whole. Pods are too many to hold back, but without them the read fails anyway.
	// The rest are held packed, as a cluster's ReplicaSets alone can take more memory than all that is kept of them.
	var held []*document.Kept
	var packer document.Packer
	var visitErr error
	err := r.list(ctx, kind, func(docs []*document.Document, first bool) error {
		if kind.NeededFor == object.AnyAnswer {
			visitErr = r.visitAll(docs)
			return visitErr
		}
		if first {
			held = nil
		}
		for _, doc := range docs {
			held = append(held, packer.Pack(doc))
		}
		return nil
	})
	switch reason := gapReason(kind, err, r.namespaceOf(kind)); {
	case visitErr != nil:
		return visitErr
	case err == nil && r.namespaceOf(kind) != "":
		r.coverNamespace(kind)
		return r.visitHeld(held)
	case err == nil:
		r.coverage.Listed = append(r.coverage.Listed, kind.Name)
		return r.visitHeld(held)
	case ctx.Err() != nil:
		return ctx.Err()
	case apierrors.IsForbidden(err) && kind.Name == object.Pod && r.namespace == "":
		r.namespace = r.fallback
		return r.readKind(ctx, kind)
	case reason != "" && kind.NeededFor != object.AnyAnswer, apierrors.IsForbidden(err) && kind.Name == object.Node:
		r.coverage.Gaps = append(r.coverage.Gaps, snapshot.Gap{Kind: kind.Name, Reason: reason})
		return nil
	case apierrors.IsForbidden(err):
		return fmt.Errorf("no answer is possible without %s or in namespace %s; if yours is another, name it with -n. %s said: %w",
			permission(kind, ""), r.namespace, r.name, err)
	}
	return cannotList(r.name, ResourceOf(kind), err)
}

// visitAll lets go of each document once it has been visited.
func (r *liveRead) visitAll(docs []*document.Document) error {
	for i, doc := range docs {
		docs[i] = nil
		if err := r.visit(doc); err != nil {
			return err
		}
	}
	return nil
}

// visitHeld is visitAll for packed documents.
func (r *liveRead) visitHeld(held []*document.Kept) error {
	for i, kept := range held {
		held[i] = nil
		if err := r.visit(kept.Open()); err != nil {
			return err
		}
	}
	return nil
}

// list hands on a kind's objects a page at a time. The first page comes again if the list has to start again.
func (r *liveRead) list(ctx context.Context, kind *object.Kind, take func(docs []*document.Document, first bool) error) error {
	for token, expiries := "", 0; ; {
		var docs []*document.Document
		var next string
		err := retrying(ctx, func() (err error) {
			docs, next, err = r.page(ctx, kind, token)
			return err
		})
		failure, isStatus := errors.AsType[*apierrors.StatusError](err)
		if isStatus && apierrors.IsResourceExpired(err) && expiries < mostExpiries {
			// The server offers a token that goes on from the same object in the newest data. Without one the list starts again.
			token = failure.ErrStatus.Continue
			expiries++
			continue
		}
		if err == nil {
			err = take(docs, token == "")
		}
		if err != nil || next == "" {
			return err
		}
		token = next
	}
}

// retrying tries a request again while it fails in passing.
func retrying(ctx context.Context, request func() error) error {
	err := request()
	for _, pause := range pauses {
		if !worthRetrying(err) {
			break
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
			err = request()
		}
	}
	return err
}

// worthRetrying leaves out what client-go has tried ten times already: an answer that says when to
// try again, and a connection that was cut before any answer. That leaves other faults of the server, and half an answer.
func worthRetrying(err error) bool {
	if failure, isStatus := errors.AsType[*apierrors.StatusError](err); isStatus {
		_, retried := apierrors.SuggestsClientDelay(err)
		return !retried && (failure.ErrStatus.Code >= http.StatusInternalServerError || apierrors.IsTooManyRequests(err))
	}
	_, unanswered := errors.AsType[*url.Error](err)
	return err != nil && !unanswered && !errors.Is(err, context.DeadlineExceeded)
}

func (r *liveRead) page(ctx context.Context, kind *object.Kind, token string) (docs []*document.Document, next string, err error) {
	request := ResourceOf(kind).locate(r.client.Get(), r.namespaceOf(kind)).Param("limit", strconv.Itoa(pageSize))
	if token != "" {
		request.Param("continue", token)
	}
	if kind.FieldSelector != "" {
		request.Param("fieldSelector", kind.FieldSelector)
	}
	var page runtime.Object
	switch {
	case kind.EmptyList == nil:
		return r.untypedPage(ctx, kind, request)
	case kind.Listing == object.ListedByName:
		const asMetadata = ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
		request.SetHeader("Accept", runtime.ContentTypeProtobuf+asMetadata+","+runtime.ContentTypeJSON+asMetadata)
		page = &metav1.PartialObjectMetadataList{}
	default:
		page = kind.EmptyList.DeepCopyObject()
	}
	if err := request.Do(ctx).Into(page); err != nil {
		return nil, "", err
	}
	err = meta.EachListItem(page, func(item runtime.Object) error {
		item.GetObjectKind().SetGroupVersionKind(schema.FromAPIVersionAndKind(kind.APIVersion, kind.Name))
		about := item.(metav1.Object)
		about.SetManagedFields(read.KeptManagers(kind.Name, about))
		r.noteOwner(about)
		if partial, namesOnly := item.(*metav1.PartialObjectMetadata); namesOnly {
			// kubectl's last-applied annotation holds the whole object.
			partial.ObjectMeta = metav1.ObjectMeta{Namespace: partial.Namespace, Name: partial.Name}
		}
		if kind.Name == object.ConfigMap && about.GetName() == nodescaler.StatusName {
			item = cmp.Or(r.autoscalerStatus(ctx, kind, about.GetNamespace()), item)
		}
		text, err := object.Encode(item)
		docs = append(docs, liveDocument(kind, text))
		return err
	})
	return docs, page.(metav1.ListInterface).GetContinue(), err
}

func liveDocument(kind *object.Kind, text []byte) *document.Document {
	return &document.Document{Start: live.Source, JSON: text, APIVersion: kind.APIVersion, Kind: kind.GroupKind().Kind}
}

// permission words what RBAC must grant.
func permission(kind *object.Kind, namespace string) string {
	if namespace != "" {
		return fmt.Sprintf("permission to list %s in namespace %s", kind.Resource(), namespace)
	}
	return fmt.Sprintf("permission to list %s across the cluster", kind.Resource())
}

// gapReason is empty if the failure is not of one kind alone: the server cannot be reached, or does not accept the user.
func gapReason(kind *object.Kind, err error, namespace string) string {
	failure, isStatus := errors.AsType[*apierrors.StatusError](err)
	transport, unanswered := errors.AsType[*url.Error](err)
	switch {
	case err == nil, apierrors.IsUnauthorized(err), unanswered && !utilnet.IsProbableEOF(transport) &&
		!utilnet.IsConnectionReset(transport):
		return ""
	case apierrors.IsForbidden(err):
		return "no " + permission(kind, namespace)
	case apierrors.IsNotFound(err):
		return "the server does not serve them as " + kind.APIVersion
	case isStatus:
		return fmt.Sprintf("the server keeps answering %d %s", failure.ErrStatus.Code, http.StatusText(int(failure.ErrStatus.Code)))
	}
	return "the server's answer keeps breaking off"
}

// cannotList words any failure but a lack of permission.
func cannotList(cluster string, resource Resource, err error) error {
	if transport, failed := errors.AsType[*url.Error](err); failed {
		return live.Unavailable("cannot reach %s: %v", cluster, transport.Err)
	}
	if apierrors.IsUnauthorized(err) {
		return live.Unavailable("%s does not accept the credentials; log in again", cluster)
	}
	return live.Unavailable("cannot list the %s of %s: %v", resource.Plural, cluster, err)
}
