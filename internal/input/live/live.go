// Package live is what the clients of Kubernetes and of Docker share: both hand on a running
// cluster's objects as documents, as if they came from a file.
package live

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
)

// Cluster is a live cluster that has been found in the user's settings, but not yet contacted.
type Cluster interface {
	// String names it, without credentials.
	String() string
	// Read visits its objects, and then a snapshot.Coverage. It sends only GET and HEAD requests.
	Read(ctx context.Context, visit func(*document.Document) error) error
}

// Namespaced is a Cluster in which a user may have rights to one namespace only.
type Namespaced interface {
	// OrOnly returns the cluster with another namespace than its settings' to read if it may not read them all.
	OrOnly(namespace string) Cluster
}

// Source stands in for the file and line of an object that was read from a cluster.
var Source = model.Source{File: document.LiveName}

// ErrUnavailable matches the errors that mean there is no cluster to read, as
// opposed to one that answered with a refusal.
var ErrUnavailable = errors.New("no cluster is available")

type unavailableError struct{ message string }

func (e unavailableError) Error() string { return e.message }

func (unavailableError) Is(target error) bool { return target == ErrUnavailable }

// Unavailable returns an error that matches ErrUnavailable, and holds no credentials.
func Unavailable(format string, args ...any) error {
	return unavailableError{WithoutCredentials(fmt.Sprintf(format, args...))}
}

const (
	// ConnectTimeout ends the wait for a host that drops packets, as behind a VPN that is down.
	ConnectTimeout = 5 * time.Second
	// ListTimeout is above the minute that an API server allows itself.
	ListTimeout = 2 * time.Minute
)

var userInfo = regexp.MustCompile(`//[^/\s]*@`)

// WithoutCredentials drops the user and password from every URL in a text.
func WithoutCredentials(text string) string { return userInfo.ReplaceAllString(text, "//") }

// VisitCoverage ends a read with the document that says what was read, and when.
func VisitCoverage(coverage snapshot.Coverage, visit func(*document.Document) error) error {
	coverage.ReadAt = time.Now().UTC().Truncate(time.Second)
	doc, err := coverage.Document(Source)
	if err != nil {
		return err
	}
	return visit(doc)
}
