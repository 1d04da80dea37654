// Package connect reads live clusters, and hands on their objects as if they came
// from a file. A Cluster sends only GET and HEAD requests. An API is the scheduler's
// lasting connection to Kubernetes, and can write.
package connect

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube"
)

// Cluster is a live cluster that has been found in the user's settings, but not yet contacted.
type Cluster interface {
	// String names it, without credentials.
	String() string
	// Read visits its objects, and then a snapshot.Coverage.
	Read(ctx context.Context, visit func(*document.Document) error) error
}

// ErrUnavailable matches the errors that mean there is no cluster to read, as
// opposed to one that answered with a refusal.
var ErrUnavailable = errors.New("no cluster is available")

type unavailableError struct{ message string }

func (e unavailableError) Error() string { return e.message }

func (unavailableError) Is(target error) bool { return target == ErrUnavailable }

func unavailable(format string, args ...any) error {
	return unavailableError{withoutCredentials(fmt.Sprintf(format, args...))}
}

const (
	// connectTimeout ends the wait for a host that drops packets, as behind a VPN that is down.
	connectTimeout = 5 * time.Second
	// listTimeout is above the minute that an API server allows itself.
	listTimeout = 2 * time.Minute
)

var userInfo = regexp.MustCompile(`//[^/\s]*@`)

// withoutCredentials drops the user and password from every URL in a text.
func withoutCredentials(text string) string { return userInfo.ReplaceAllString(text, "//") }

func visitCoverage(coverage snapshot.Coverage, visit func(*document.Document) error) error {
	coverage.ReadAt = time.Now().UTC().Truncate(time.Second)
	doc, err := coverage.Document(kube.LiveSource)
	if err != nil {
		return err
	}
	return visit(doc)
}
