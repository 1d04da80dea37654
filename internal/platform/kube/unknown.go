package kube

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// placementTrees bear on placement in every part, and placementFields as a whole.
var (
	placementTrees = strings.Fields(`affinity nodeAffinity podAffinity podAntiAffinity tolerations
		topologySpreadConstraints resources selector taints limits scopeSelector overhead scheduling
		schedulingGates strategy updateStrategy ordinals allowedTopologies persistentVolumeClaim`)
	placementFields = strings.Fields(`metadata name namespace labels ownerReferences spec template jobTemplate
		replicas parallelism completions suspend podManagementPolicy volumeClaimTemplates containers
		initContainers restartPolicy requests ports hostPort hostIP containerPort protocol hostNetwork nodeName
		nodeSelector priority priorityClassName preemptionPolicy runtimeClassName schedulerName volumes
		activeDeadlineSeconds unschedulable status allocatable capacity hard scopes value globalDefault
		volumeName storageClassName volumeBindingMode accessModes`)
)

func bearsOnPlacement(name string) bool {
	return slices.Contains(placementFields, name) || slices.Contains(placementTrees, name)
}

// judgedField is all that the verdict on an unknown field depends on.
type judgedField struct {
	within     reflect.Type
	pointer    jsontext.Pointer
	origin     Origin
	fromServer bool
}

// maxNamedFields bounds the unknown fields that are named for one document, as finding each one's line is a search.
const maxNamedFields = 100

// judgeUnknownFields refuses a slip that would change the answer, and lets the
// fields of newer Kubernetes versions through.
func (r reading) judgeUnknownFields(t reflect.Type, fromServer bool) error {
	own := r.doc.APIVersion == model.APIVersion
	settings := own || r.doc.Kind == kindSchedulerConfig
	named := 0
	for _, field := range unknownFields(r.doc.JSON, t) {
		name, pointer, key := field.pointer.LastToken(), string(field.pointer), judgedField{t, field.pointer, r.origin, fromServer}
		if r.judged[key] || r.doc.Kind != kindNode && strings.HasPrefix(pointer, "/status/") {
			continue
		}
		hint, matters := field.weigh(settings, fromServer)
		slip := func() error { return r.errorAt(pointer, "unknown field %q%s", name, hint) }
		switch topic := r.doc.Kind + " " + name; {
		case own || matters && hint != "" && (r.origin == FromFile || settings):
			return slip()
		case named == maxNamedFields:
			continue
		case r.origin == FromFile && !fromServer && !settings && (hint != "" || r.knowsEveryField()):
			r.refuse(fmt.Sprintf("kubectl's strict validation stops at %v", slip()))
			// Each document that has it is refused.
			named++
			continue
		case matters && hint == "" && (r.origin == FromFile && !fromServer || settings):
			r.notes.AddOnce(topic, note.UnknownPlacementField.New("%v, perhaps from a newer Kubernetes; it is ignored", slip()))
		case matters && hint != "":
			r.notes.AddOnce(topic, note.MisspeltField.New("%v", slip()))
		case matters || r.origin == FromFile && !fromServer:
			r.notes.AddOnce(topic, note.UnknownField.New("%v; it is ignored here, and kubectl refuses it unless the cluster is newer than berth and has it", slip()))
		}
		r.judged[key], named = true, named+1
	}
	return nil
}

// knowsEveryField reports whether the cluster is no newer than berth's own API types.
func (in *Inputs) knowsEveryField() bool {
	version := in.versions.ofCluster()
	return version.Known() && version.Minor <= release.NewestMinor
}

// weigh guesses what was meant, and says whether the field could bear on placement. In settings, all do.
func (f unknownField) weigh(inSettings, fromServer bool) (hint string, matters bool) {
	inTree := inSettings || slices.ContainsFunc(slices.Collect(f.pointer.Parent().Tokens()), func(token string) bool {
		return slices.Contains(placementTrees, token)
	})
	name, siblings := f.pointer.LastToken(), f.siblings()
	meant := spelling.Nearest(name, siblings)
	if meant == "" && !fromServer && (inTree || bearsOnPlacement(name)) {
		if home, found := f.home(); found {
			return "; it belongs at " + document.FieldPath(home), true
		}
	}
	return spelling.Hint(name, siblings), inTree || bearsOnPlacement(meant)
}
