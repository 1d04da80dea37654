// Package client reads a live swarm through the Docker Engine API, and finds the local Engine for up.
package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/containerd/errdefs"
	api "github.com/moby/moby/api/types/swarm"
	moby "github.com/moby/moby/client"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/live"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/text/english"
)

type swarm struct {
	name    string
	client  *moby.Client
	overSSH bool
}

func (s *swarm) String() string { return s.name }

// Read takes each list whole, as Docker has no paging.
func (s *swarm) Read(ctx context.Context, visit func(*document.Document) error) error {
	// Closing only ends idle connections, and with them any ssh process.
	defer func() { _ = s.client.Close() }()
	if err := s.ping(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, live.ListTimeout)
	defer cancel()
	nodes, err := s.client.NodeList(ctx, moby.NodeListOptions{})
	if err != nil {
		return s.explain("nodes", err)
	}
	services, err := s.client.ServiceList(ctx, moby.ServiceListOptions{})
	if err != nil {
		return s.explain("services", err)
	}
	tasks, err := s.client.TaskList(ctx, moby.TaskListOptions{})
	if err != nil {
		return s.explain("tasks", err)
	}
	// Docker lists services by their random IDs, and `docker service ls` by name.
	slices.SortFunc(services.Items, func(a, b api.Service) int { return english.CompareNames(a.Spec.Name, b.Spec.Name) })
	if err := visitEach(nodes.Items, visit); err != nil {
		return err
	}
	if err := visitEach(services.Items, visit); err != nil {
		return err
	}
	if err := visitEach(tasks.Items, visit); err != nil {
		return err
	}
	return live.VisitCoverage(snapshot.Coverage{Listed: []string{"Node", "Service", "Task"}}, visit)
}

func (s *swarm) ping(ctx context.Context) error {
	// ssh has a timeout of its own, and may be waiting for a passphrase.
	if !s.overSSH {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, live.ConnectTimeout)
		defer cancel()
	}
	_, err := s.client.Ping(ctx, moby.PingOptions{NegotiateAPIVersion: true})
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return live.Unavailable("cannot reach %s: no answer within %s", s, live.ConnectTimeout)
	case err != nil:
		return live.Unavailable("cannot reach %s: %v", s, err)
	}
	return nil
}

func (s *swarm) explain(collection string, err error) error {
	switch {
	case errdefs.IsUnavailable(err):
		return live.Unavailable("%s cannot list %s: it must be a manager of a working swarm, so choose one with -H; it said: %v",
			s, collection, err)
	case errdefs.IsPermissionDenied(err) || errdefs.IsUnauthorized(err):
		return fmt.Errorf("no answer is possible without permission to GET /%s; %s said: %w", collection, s, err)
	}
	return live.Unavailable("cannot list the %s of %s: %v", collection, s, err)
}

func visitEach[T api.Node | api.Service | api.Task](objects []T, visit func(*document.Document) error) error {
	for i := range objects {
		text, err := json.Marshal(&objects[i])
		if err != nil {
			return err
		}
		if err := visit(&document.Document{Start: live.Source, JSON: text}); err != nil {
			return err
		}
	}
	return nil
}
