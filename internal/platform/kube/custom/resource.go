package custom

import (
	"cmp"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/apply"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// Key names a resource. Kinds of one name in different groups, such as Cluster, are common.
type Key struct {
	Group string
	object.ID
}

// Resource is a custom resource of any kind. It never changes, and goroutines may share it.
type Resource struct {
	Key
	Meta metav1.ObjectMeta
	// Doc is the object as it was written.
	Doc      *document.Document
	FromFile bool
	// Order is its position among the inputs.
	Order int
	// Live is the cluster's version of a file's resource, and Merge is how the two combine. Either may be nil.
	Live  *Resource
	Merge *apply.Result

	// expanded saves doing the work again each time that a fix is proved.
	expanded atomic.Pointer[Expansion]
}

// NewResource takes a document that the caller no longer uses. previous is the last resource of its key, or nil.
func NewResource(key Key, doc *document.Document, fromFile bool, order int, previous *Resource) *Resource {
	r := &Resource{Key: key, Doc: doc, FromFile: fromFile, Order: order}
	_ = json.Unmarshal(doc.Value("/metadata"), &r.Meta, manifest.Lenient) // what cannot be read counts as absent
	r.Meta.Namespace, r.Meta.ManagedFields = key.Namespace, nil
	if fromFile && previous != nil && !previous.InCluster().FromFile {
		r.Live = previous.InCluster()
		r.Merge, _ = apply.Merge(r.Live.Doc.JSON, doc.JSON, nil) // with no Go type there is no list that cannot be merged
	}
	return r
}

// InCluster returns the version that holds the resource's status.
func (r *Resource) InCluster() *Resource { return cmp.Or(r.Live, r) }

// GroupKind is the key of its row in the table.
func (r *Resource) GroupKind() schema.GroupKind { return object.GroupKindOf(r.Doc) }

// Owner returns what controls the resource, or the zero ID.
func (r *Resource) Owner() object.ID { return object.OwnerOf(&r.InCluster().Meta) }

// Applied returns the resource as the cluster will hold it.
func (r *Resource) Applied() *document.Document {
	if r.Merge == nil {
		return r.Doc
	}
	return &document.Document{Start: r.Doc.Start, JSON: r.Merge.JSON}
}

// Expansion is what an operator makes of one resource. It must not be changed.
type Expansion struct {
	// Groups is empty if the resource lacks what its pods are made from.
	Groups []*Group
	Gaps   []Gap
	// Uses names another object from which its pods take fields, or is zero.
	Uses Key
	// Paused is set if the operator has been told to leave the pods alone.
	Paused bool
	// StartsAnew is set if a change to any group's pods starts all the groups again, beside the old ones.
	StartsAnew bool
	// Fields are all that was read, and so all that a snapshot needs.
	Fields []Field
	// Err is a value that cannot be used.
	Err error

	kind *Kind
}

// Gap is a field that would change the answer, and that the table does not follow.
type Gap struct {
	Pointer string
	// Effect is a clause, such as "starts pods of its own".
	Effect string
	When   Occasion
}

// Occasion says when a gap matters.
type Occasion uint8

const (
	// Always is whenever the resource needs pods.
	Always Occasion = iota
	// OnUpdate is only when running pods are replaced.
	OnUpdate
	// UnlessSeen is unless running pods show what the field does.
	UnlessSeen
)

// Field is one value of a resource, decoded. Its type says how much of it is safe to save.
type Field struct {
	Pointer string
	Value   any
}

// Expand returns the resource's groups of pods, without what they take from another object.
func (r *Resource) Expand(kind *Kind) *Expansion {
	if known := r.expanded.Load(); known != nil && known.kind.row == kind.row {
		return known
	}
	e := r.ExpandUsing(kind, nil)
	r.expanded.Store(e)
	return e
}

// ExpandUsing is Expand with the pods of the object that Expansion.Uses names.
func (r *Resource) ExpandUsing(kind *Kind, used *Group) *Expansion {
	e := r.expand(kind, r.Applied(), used)
	if e.Err != nil && r.Merge != nil {
		// Only the file itself has lines to point at.
		e.Err = cmp.Or(r.expand(kind, r.Doc, used).Err, e.Err)
	}
	return e
}

func (r *Resource) expand(kind *Kind, doc *document.Document, used *Group) *Expansion {
	in := newReader(r, doc, used)
	in.kind = kind
	kind.expand(in)
	in.findUnreadFields()
	for _, g := range in.Groups {
		g.complete(in)
	}
	return in.Expansion
}
