package kube

import (
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/input/document"
)

func TestALaterPodReplacesTheTextOfAnEarlierOne(t *testing.T) {
	in := NewInputs("", &config.Set{})
	reader := document.Reader{Visit: func(doc *document.Document) error { return in.Add(doc, FromFile) }}
	for _, name := range []string{"earlier", "later"} {
		text := "{apiVersion: v1, kind: Pod, metadata: {name: job}, spec: {containers: [{name: c, image: i, command: [" + name + "]}]}}"
		if err := reader.Read(name, strings.NewReader(text)); err != nil {
			t.Fatal(err)
		}
	}
	scenario := in.Scenario()
	set, err := NewRunnables(in).Set(scenario)
	if err != nil {
		t.Fatal(err)
	}
	w := scenario.Workloads[0]
	if command := set.Pods[w].Containers[0].Command; !slices.Equal(command, []string{"later"}) {
		t.Errorf("it would run %q", command)
	}
	if doc, _ := in.templateDocument(w); doc.Start.File != "later" {
		t.Errorf("an edit would go to %s", doc.Start)
	}
}
