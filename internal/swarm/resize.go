package swarm

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/cli/opts"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/admit"
	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/sizing"
	"github.com/berth-scheduler/berth/internal/snapshot"
	"github.com/berth-scheduler/berth/internal/source"
)

// Targets describes some of the scenario's workloads for resizing.
func (in *Inputs) Targets(workloads []*model.Workload) []sizing.Target {
	targets := make([]sizing.Target, len(workloads))
	for i, w := range workloads {
		if targets[i].Workload = w; w.Template != nil {
			targets[i].Containers = w.Template.Containers
		} else {
			targets[i].Containers, targets[i].Fixed = w.Replicas[0].Template.Containers, "the inputs hold its tasks but not the service"
		}
	}
	return targets
}

// setting is one of a service's four values, by its names in a stack, in the API and in `docker service update`.
type setting struct {
	inStack, inAPI, flag string
	resource             model.Resource
	amount               int64
}

func settingsOf(values sizing.Values) []setting {
	const stack, api = "/deploy/resources/", "/Spec/TaskTemplate/Resources/"
	cpu := func(text string) int64 { return admit.AmountOf(model.CPU, text) * 1e6 }
	memory := func(text string) int64 { return admit.AmountOf(model.Memory, text) }
	return []setting{
		{stack + "reservations/cpus", api + "Reservations/NanoCPUs", "--reserve-cpu=", model.NanoCPU, cpu(values.Requests.CPU)},
		{stack + "reservations/memory", api + "Reservations/MemoryBytes", "--reserve-memory=", model.Memory, memory(values.Requests.Memory)},
		{stack + "limits/memory", api + "Limits/MemoryBytes", "--limit-memory=", model.Memory, memory(values.Limits.Memory)},
		{stack + "limits/cpus", api + "Limits/NanoCPUs", "--limit-cpu=", model.NanoCPU, cpu(values.Limits.CPU)},
	}
}

// text is the amount as Docker takes it, where M is 2^20.
func (s setting) text() string {
	switch {
	case s.resource == model.NanoCPU:
		return s.resource.Format(s.amount)
	case s.amount%(1<<30) == 0:
		return strconv.FormatInt(s.amount>>30, 10) + "G"
	case s.amount%(1<<20) == 0:
		return strconv.FormatInt(s.amount>>20, 10) + "M"
	}
	return strconv.FormatInt(s.amount, 10)
}

func (s setting) isWritten(text string) bool {
	if s.resource == model.NanoCPU {
		nanos, err := opts.ParseCPUs(text)
		return err == nil && nanos == s.amount
	}
	var size opts.MemBytes
	return size.Set(text) == nil && size.Value() == s.amount
}

// Resize makes a change in the editors that open gives for a service's documents. For one
// that is only in the swarm, it returns the command that makes it there.
func (in *Inputs) Resize(w *model.Workload, changes []sizing.Change, open func(*source.Document) (*source.Editor, error)) (patch sizing.Patch, err error) {
	settings := settingsOf(changes[0].Values)
	if w.Intended {
		patch.Notes, err = in.resizeInStack(servicePointer(strings.TrimPrefix(w.Name, in.scoped(""))), settings, open)
		return patch, err
	}
	i := slices.IndexFunc(in.services, func(s *service) bool { return s.name == w.Name })
	if i < 0 {
		return patch, nil
	}
	e, err := open(in.services[i].doc)
	if err != nil {
		return patch, err
	}
	e.Remove("/UpdateStatus")
	e.Remove("/PreviousSpec")
	// With its fingerprint, a snapshot's service would pass for unchanged.
	e.Remove(string(jsontext.Pointer("/Spec/TaskTemplate/ContainerSpec/Labels").AppendToken(snapshot.FingerprintKey)))
	words := []string{"docker", "service", "update"}
	for _, s := range settings {
		e.Set(s.inAPI, s.amount)
		words = append(words, s.flag+s.text())
	}
	patch.Command = source.CommandLine(append(words, "--", w.Name)...)
	return patch, nil
}

func (in *Inputs) resizeInStack(service string, settings []setting, open func(*source.Document) (*source.Editor, error)) (notes []string, err error) {
	for _, s := range settings {
		pointer := service + s.inStack
		files := in.filesWith(pointer)
		if s.amount > 0 {
			// The last file that sets it counts. Failing that, it goes beside what is most like it.
			for parent := jsontext.Pointer(pointer); len(files) == 0; parent = parent.Parent() {
				files = in.filesWith(string(parent))
			}
			files = files[len(files)-1:]
		}
		for _, doc := range files {
			e, err := open(doc)
			if err != nil {
				return nil, err
			}
			now := strings.Trim(string(e.Get(pointer)), `"`)
			if use := variableUse.FindStringSubmatch(now); use != nil && use[1] != "" {
				notes = append(notes, fmt.Sprintf("%s takes its value from the variable %s, which the edit does away with", doc.At(pointer), use[1]))
			}
			if s.amount == 0 {
				e.Remove(pointer)
			} else if !s.isWritten(now) {
				e.Set(pointer, s.text())
			}
		}
	}
	return notes, nil
}

func (in *Inputs) filesWith(pointer string) (docs []*source.Document) {
	at := jsontext.Pointer(pointer)
	for _, file := range in.stackFiles {
		if pointer == "" || file.doc.Has(string(at)) {
			docs = append(docs, file.doc)
		}
	}
	return docs
}
