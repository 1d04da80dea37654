//go:build integration

package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	api "github.com/moby/moby/api/types/swarm"
	"github.com/moby/moby/client"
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
		if name := state.serviceName(task.ServiceID); name == service && wanted(task) {
			tasks = append(tasks, Task{task.ID, name, state.hostname(task.NodeID), string(task.Status.State), task.Status.Err})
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
		return state.fingerprint(), state.unfinished()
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

// swarmState comes from the Engine's API, since the docker command cannot list the
// tasks of a removed service, which still hold their reservations.
type swarmState struct {
	nodes    []api.Node
	services []api.Service
	tasks    []api.Task
}

func (s *Swarm) readState(ctx context.Context) (*swarmState, error) {
	manager, err := client.New(client.WithHost(s.Host()), client.WithTimeout(patience))
	if err != nil {
		return nil, err
	}
	nodes, nodesErr := manager.NodeList(ctx, client.NodeListOptions{})
	services, servicesErr := manager.ServiceList(ctx, client.ServiceListOptions{})
	tasks, tasksErr := manager.TaskList(ctx, client.TaskListOptions{})
	slices.SortFunc(tasks.Items, func(a, b api.Task) int { return cmp.Compare(a.ID, b.ID) })
	return &swarmState{nodes.Items, services.Items, tasks.Items}, errors.Join(nodesErr, servicesErr, tasksErr, manager.Close())
}

// fingerprint leaves out versions and times, which can move while nothing happens.
func (s *swarmState) fingerprint() string {
	var lines strings.Builder
	for _, task := range s.tasks {
		fmt.Fprintln(&lines, task.ID, task.NodeID, task.DesiredState, task.Status.State, task.Status.Err)
	}
	return lines.String()
}

func (s *swarmState) unfinished() error {
	for _, task := range s.tasks {
		if s.leftover(task) && slices.Contains([]api.TaskState{"pending", "failed", "rejected"}, task.Status.State) {
			continue
		}
		if service := s.serviceName(task.ServiceID); service == "" || !settled(task) {
			return fmt.Errorf("a task of service %q is meant to be %s, and is under way: %+v", service, task.DesiredState, task.Status)
		}
	}
	return nil
}

func (s *swarmState) leftover(task api.Task) bool {
	return task.DesiredState == "complete" && s.serviceName(task.ServiceID) == ""
}

// wanted allows for a job's tasks, which are meant to complete.
func wanted(t api.Task) bool { return t.DesiredState == "running" || t.DesiredState == "complete" }

func settled(t api.Task) bool {
	switch t.Status.State {
	case "running":
		return wanted(t)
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
