package client

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	discoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/custom"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// readAddOns reads the kinds that only some clusters serve. It asks which those are, since a user with no right to
// list a kind is refused whether or not the cluster has it.
func (r *liveRead) readAddOns(ctx context.Context) error {
	served, err := r.discover(ctx)
	for _, kind := range object.Kinds {
		if kind.Listing != object.ListedIfServed {
			continue
		}
		if err != nil {
			r.coverage.Gaps = append(r.coverage.Gaps, snapshot.Gap{
				Kind: kind.Name, Reason: "the server does not say whether it serves them",
			})
		}
		if i := slices.IndexFunc(served, func(other *object.Kind) bool { return other.Name == kind.Name }); i >= 0 {
			asServed := *kind
			asServed.APIVersion = served[i].APIVersion
			if asServed.APIVersion != kind.APIVersion {
				asServed.EmptyList = nil
			}
			if kind.HasOlderDeviceForm(asServed.APIVersion) {
				r.coverage.Gaps = append(r.coverage.Gaps, snapshot.Gap{
					Kind: kind.Name, Reason: "the server serves them only as " + asServed.APIVersion,
				})
				continue
			}
			if err := r.readKind(ctx, &asServed); err != nil {
				return err
			}
		}
	}
	for _, known := range custom.Kinds {
		at := slices.IndexFunc(served, func(kind *object.Kind) bool { return kind.GroupKind() == known.GroupKind })
		if at < 0 && len(served) > 0 {
			r.coverage.Unserved = append(r.coverage.Unserved, known.String())
		}
		if at < 0 {
			continue
		}
		if err := r.readKind(ctx, served[at]); err != nil {
			return err
		}
	}
	return r.readOperatorKinds(ctx, slices.DeleteFunc(served, func(kind *object.Kind) bool { return custom.Find(kind.GroupKind(), nil) != nil }))
}

// readOperatorKinds reads the other custom resources that make pods, so that a file can be seen to leave one unchanged. A cluster may serve
// hundreds of kinds, so it lists those that are known to make pods, those that own something already read, and their owners in turn.
func (r *liveRead) readOperatorKinds(ctx context.Context, served []*object.Kind) error {
	for {
		i := slices.IndexFunc(served, func(kind *object.Kind) bool {
			return object.IsOperatorKind(kind.APIVersion, kind.GroupKind().Kind, r.owners[kind.GroupKind()])
		})
		if i < 0 {
			return ctx.Err()
		}
		var found []*document.Document
		// A failure leaves no gap of its own. Each such resource among the files is a gap until it is seen to be unchanged.
		_ = r.list(ctx, served[i], func(docs []*document.Document, _ bool) error {
			found = append(found, docs...)
			return nil
		})
		if err := r.visitAll(found); err != nil {
			return err
		}
		served = slices.Delete(served, i, i+1)
	}
}

func (r *liveRead) noteOwner(owned metav1.Object) {
	if owner := metav1.GetControllerOfNoCopy(owned); owner != nil {
		r.owners[schema.GroupKind{Group: object.GroupOf(owner.APIVersion), Kind: owner.Kind}] = true
	}
}

// discover returns each kind that the server can list outside the core group, in the version that it prefers.
// It records all that the server serves there in the coverage.
func (r *liveRead) discover(ctx context.Context) (served []*object.Kind, err error) {
	// A server older than 1.30 answers with a list of groups, which has no items.
	const accepted = runtime.ContentTypeJSON + ";g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList," + runtime.ContentTypeJSON
	var groups discoveryv2.APIGroupDiscoveryList
	err = retrying(ctx, func() error {
		return getJSON(ctx, r.client.Get().AbsPath("/apis").SetHeader("Accept", accepted), &groups)
	})
	seen := map[schema.GroupKind]bool{}
	for _, group := range groups.Items {
		for _, version := range group.Versions {
			apiVersion := group.Name + "/" + version.Version
			r.coverage.APIs = append(r.coverage.APIs, apiVersion)
			for _, resource := range version.Resources {
				if resource.ResponseKind != nil {
					r.coverage.APIs = append(r.coverage.APIs, apiVersion+"/"+resource.ResponseKind.Kind)
				}
				if resource.ResponseKind == nil || !slices.Contains(resource.Verbs, "list") {
					continue
				}
				kind := &object.Kind{
					Name: object.KindName(apiVersion, resource.ResponseKind.Kind), APIVersion: apiVersion, Plural: resource.Resource,
					Namespaced: resource.Scope == discoveryv2.ScopeNamespace,
				}
				if !seen[kind.GroupKind()] {
					seen[kind.GroupKind()] = true
					served = append(served, kind)
				}
			}
		}
	}
	return served, err
}

// untypedPage reads a page of a kind for which berth has no Go type.
func (r *liveRead) untypedPage(
	ctx context.Context, kind *object.Kind, request *rest.Request,
) (docs []*document.Document, next string, err error) {
	var page struct {
		Metadata metav1.ListMeta  `json:"metadata"`
		Items    []jsontext.Value `json:"items"`
	}
	if err := getJSON(ctx, request.SetHeader("Accept", runtime.ContentTypeJSON), &page); err != nil {
		return nil, "", err
	}
	for _, item := range page.Items {
		var about metav1.PartialObjectMetadata
		if err := json.Unmarshal(item, &about); err != nil {
			return nil, "", err
		}
		r.noteOwner(&about)
		docs = append(docs, liveDocument(kind, item))
	}
	return docs, page.Metadata.Continue, nil
}

func getJSON(ctx context.Context, request *rest.Request, target any) error {
	result := request.Do(ctx)
	text, err := result.Raw()
	if err != nil {
		return result.Error() // only this has the server's own status
	}
	return json.Unmarshal(text, target)
}
