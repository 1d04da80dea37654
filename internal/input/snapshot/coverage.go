package snapshot

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

const coverageKind = "Coverage"

// Coverage says how much of a cluster a live read saw, which its objects alone
// cannot: a kind with no objects may be empty or forbidden. It follows them as one
// more document, so a snapshot is read just as the cluster was.
type Coverage struct {
	ReadAt time.Time `json:"readAt"`
	// ServerVersion is that of a Kubernetes API server, as in 1.34.3, if it told.
	ServerVersion string `json:"serverVersion,omitempty"`
	// APIs are those that a Kubernetes API server serves outside the core group, as in policy/v1 and policy/v1/PodDisruptionBudget.
	APIs []string `json:"apis,omitempty"`
	// Listed holds the kinds that were read in full.
	Listed []string `json:"listed"`
	Gaps   []Gap    `json:"gaps,omitempty"`
	// Unserved holds, as KIND.GROUP, the custom kinds that berth can plan and the cluster does not have.
	Unserved []string `json:"unserved,omitempty"`
}

// Gap is a kind that could not be listed across the cluster.
type Gap struct {
	Kind string `json:"kind"`
	// Reason is in berth's words, since the server's name the user.
	Reason string `json:"reason"`
	// Namespace is set if the kind was read in that one, and in no other.
	Namespace string `json:"namespace,omitempty"`
}

// Document returns the coverage as an item of a snapshot.
func (c Coverage) Document(at model.Source) (*document.Document, error) {
	text, err := json.Marshal(struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Coverage
	}{api.Version, coverageKind, c})
	return &document.Document{Start: at, JSON: text, APIVersion: api.Version, Kind: coverageKind}, err
}

// IsCoverage reports whether a document holds a Coverage.
func IsCoverage(doc *document.Document) bool {
	return doc.APIVersion == api.Version && doc.Kind == coverageKind
}

// ReadCoverage decodes a document for which IsCoverage holds.
func ReadCoverage(doc *document.Document) (c Coverage, err error) {
	if err := json.Unmarshal(doc.JSON, &c); err != nil {
		return c, document.Errorf(doc.Start, "the snapshot's list of kinds is damaged: %v", err)
	}
	return c, nil
}

// Namespace returns the only one whose pods were read, or "" if all were.
func (c Coverage) Namespace() string {
	if at := slices.IndexFunc(c.Gaps, func(gap Gap) bool { return gap.Namespace != "" }); at >= 0 {
		return c.Gaps[at].Namespace
	}
	return ""
}

// Lacks reports whether a kind was not read at all.
func (c Coverage) Lacks(kind string) bool {
	return slices.ContainsFunc(c.Gaps, func(gap Gap) bool { return gap.Kind == kind && gap.Namespace == "" })
}
