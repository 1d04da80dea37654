//go:build integration

package rig

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"testing"
	"time"
)

// swarmQuiet outlasts the scheduler's longest pause between passes, which is a second.
// The text of its first pass over a pending task is incomplete.
const swarmQuiet = 1500 * time.Millisecond

// Task is a task that Swarm means to run.
type Task struct {
	ID, Service string
	// Node is a hostname. A task has none while it is pending, unless its service is global.
	Node string
	// State is "running" or "pending" once the Swarm has settled.
	State string
	// Error is the pending text, such as "no suitable node (insufficient resources on 3 nodes)".
	Error string
}

// Tasks lists a service's tasks, less those that were shut down. The name includes the stack's.
func (s *Swarm) Tasks(t testing.TB, service string) []Task {
	t.Helper()
	state, err := s.readState(t.Context())
	check(t, err)
	var tasks []Task
	for _, task := range state.tasks {
		if name := state.serviceName(task.ServiceID); name == service && task.wanted() {
			tasks = append(tasks, Task{task.ID, name, state.hostname(task.NodeID), task.Status.State, task.Status.Err})
		}
	}
	return tasks
}

// Running counts a service's running tasks by node.
func (s *Swarm) Running(t testing.TB, service string) map[string]int {
	t.Helper()
	counts := map[string]int{}
	for _, task := range s.Tasks(t, service) {
		if task.State == "running" {
			counts[task.Node]++
		}
	}
	return counts
}

// Settle waits until every task runs, has ended or is pending with a reason, and nothing
// changes any more. It does not outwait the delay between the steps of an update.
func (s *Swarm) Settle(t testing.TB) {
	t.Helper()
	check(t, pollUntilStill("the Swarm to settle", swarmQuiet, func() (string, error) {
		if err := s.daemons.alive(); err != nil {
			return "", err
		}
		state, err := s.readState(t.Context())
		if err != nil {
			return "", err
		}
		s.killLeftovers(state)
		return fmt.Sprint(state.tasks), state.unfinished()
	}))
}

// killLeftovers ends the tasks of removed jobs, which Docker 20.10 leaves running.
func (s *Swarm) killLeftovers(state *swarmState) {
	for _, task := range state.tasks {
		for _, e := range s.nodes {
			if state.leftover(task) && task.Status.State == "running" && e.Name == state.hostname(task.NodeID) {
				// It may be dead since the last round. If it is not, Settle says so.
				_ = e.run("kill", task.Status.ContainerStatus.ContainerID)
			}
		}
	}
}

// swarmState is the part of the Engine API's answers that the rig reads. The client
// cannot list the tasks of a removed service, which still hold their reservations.
type swarmState struct {
	nodes []struct {
		ID          string
		Description struct{ Hostname string }
	}
	services []struct {
		ID   string
		Spec struct{ Name string }
	}
	tasks []apiTask
}

type apiTask struct {
	ID, ServiceID, NodeID, DesiredState string
	Status                              struct {
		State, Err      string
		ContainerStatus struct{ ContainerID string }
	}
}

func (s *Swarm) readState(ctx context.Context) (*swarmState, error) {
	client := &http.Client{Timeout: patience, Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", s.manager().socket())
		},
	}}
	defer client.CloseIdleConnections()
	var state swarmState
	err := errors.Join(
		list(ctx, client, "nodes", &state.nodes),
		list(ctx, client, "services", &state.services),
		list(ctx, client, "tasks", &state.tasks),
	)
	slices.SortFunc(state.tasks, func(a, b apiTask) int { return cmp.Compare(a.ID, b.ID) })
	return &state, err
}

func list[Item any](ctx context.Context, client *http.Client, collection string, items *[]Item) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://localhost/v1.41/"+collection, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("listing %s: %s", collection, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(items)
}

func (s *swarmState) unfinished() error {
	for _, task := range s.tasks {
		if s.leftover(task) && slices.Contains([]string{"pending", "failed", "rejected"}, task.Status.State) {
			continue
		}
		if service := s.serviceName(task.ServiceID); service == "" || !task.settled() {
			return fmt.Errorf("a task of service %q is under way: %+v", service, task)
		}
	}
	return nil
}

func (s *swarmState) leftover(task apiTask) bool {
	return task.DesiredState == "complete" && s.serviceName(task.ServiceID) == ""
}

// wanted allows for a job's tasks, which are meant to complete.
func (t apiTask) wanted() bool { return t.DesiredState == "running" || t.DesiredState == "complete" }

func (t apiTask) settled() bool {
	switch t.Status.State {
	case "running":
		return t.wanted()
	case "pending":
		return t.Status.Err != ""
	case "complete", "shutdown", "failed", "rejected":
		return t.DesiredState != "running" && t.DesiredState != "remove"
	default:
		return false
	}
}

func (s *swarmState) serviceName(id string) string {
	for _, service := range s.services {
		if service.ID == id {
			return service.Spec.Name
		}
	}
	return ""
}

func (s *swarmState) hostname(id string) string {
	for _, node := range s.nodes {
		if node.ID == id {
			return node.Description.Hostname
		}
	}
	return ""
}
