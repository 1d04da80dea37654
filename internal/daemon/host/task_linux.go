package host

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/daemon/host/driver"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// task fills in what a container's spec leaves open until its replica is placed.
func (w *worker) task(c *spec.Container) *driver.Task {
	r := w.replica
	task := &driver.Task{Replica: w.target, Container: c, Ports: w.ports, OOMScoreAdj: w.oomScore(c)}
	fields := map[spec.Field]string{
		spec.ReplicaName: r.Name, spec.ReplicaID: r.ID, spec.NodeName: r.Node, spec.Ordinal: strconv.Itoa(r.Ordinal),
	}
	values := map[string]string{}
	fill := func(text string) string {
		if !c.Expands {
			return text
		}
		return expand(text, values)
	}
	for _, variable := range c.Env {
		value := variable.Value
		if variable.Field != "" {
			value = fields[variable.Field]
		} else if !variable.Literal {
			value = fill(value)
		}
		values[variable.Name] = value
		task.Env = append(task.Env, variable.Name+"="+value)
	}
	for _, word := range c.Command {
		task.Command = append(task.Command, fill(word))
	}
	for _, word := range c.Args {
		task.Args = append(task.Args, fill(word))
	}
	return task
}

// checkStartable says why a task cannot start, where that is known without trying.
func checkStartable(task *driver.Task) error {
	if task.Container.Obstacle != "" {
		return errors.New(task.Container.Obstacle)
	}
	// runc would refuse it too, and print the value.
	for _, variable := range task.Env {
		if name, value, _ := strings.Cut(variable, "="); strings.Contains(value, "\x00") {
			return fmt.Errorf("its variable %s holds a zero byte, which no environment can", name)
		}
	}
	return nil
}

// unexpanded has a runtime's error quote the command as it was written, since $(NAME) may stand for a secret.
func unexpanded(err error, task *driver.Task) error {
	message := err.Error()
	written := slices.Concat(task.Container.Command, task.Container.Args)
	// Only the program is ever quoted.
	if run := slices.Concat(task.Command, task.Args); len(run) > 0 && run[0] != written[0] && run[0] != "" {
		message = strings.NewReplacer(strconv.Quote(run[0]), strconv.Quote(written[0]), run[0], written[0],
			filepath.Clean(run[0]), written[0]).Replace(message)
	}
	return errors.New(message)
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand replaces $(NAME) as Kubernetes does: $$ is one dollar, and an unknown name stays as it is.
func expand(text string, values map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, known := values[match[2:len(match)-1]]; known {
			return value
		}
		return match
	})
}

func (w *worker) oomScore(c *spec.Container) int {
	// The priority of system-node-critical.
	if w.replica.Reservation.Priority > model.CriticalPriority {
		return spec.OOMScoreAdj(spec.Guaranteed, 0, 0)
	}
	request := c.Requests.Memory
	if c.Role == spec.Sidecar {
		// A sidecar is not killed before the containers that it serves.
		smallest := w.nodeMemory
		for _, other := range w.target.Pod.Containers {
			if other.Role == spec.Main {
				smallest = min(smallest, other.Requests.Memory)
			}
		}
		request = max(request, smallest)
	}
	return spec.OOMScoreAdj(w.replica.QoS, request, w.nodeMemory)
}
