package kube

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/source"
	"github.com/berth-scheduler/berth/internal/spelling"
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

// judgeUnknownFields refuses a slip that would change the answer, and lets the
// fields of newer Kubernetes versions through.
func (r reading) judgeUnknownFields(t reflect.Type, fromServer bool) error {
	authored := r.origin == FromFile && !fromServer
	own := r.doc.APIVersion == ownAPIVersion
	settings := own || r.doc.Kind == kindSchedulerConfig
	for _, field := range unknownFields(r.doc.JSON, t) {
		name, pointer := field.pointer.LastToken(), string(field.pointer)
		if r.doc.Kind != kindNode && strings.HasPrefix(pointer, "/status/") {
			continue
		}
		inTree := settings || slices.ContainsFunc(slices.Collect(field.pointer.Parent().Tokens()), func(token string) bool {
			return slices.Contains(placementTrees, token)
		})
		meant := spelling.Nearest(name, field.siblings())
		hint, matters := spelling.Hint(name, field.siblings()), inTree || bearsOnPlacement(meant)
		if meant == "" && !fromServer && (inTree || bearsOnPlacement(name)) {
			if home, found := field.home(); found {
				hint, matters = "; it belongs at "+source.FieldPath(home), true
			}
		}
		slip := r.errorAt(pointer, "unknown field %q%s", name, hint)
		topic := r.doc.Kind + " " + name
		switch {
		case own || matters && hint != "" && (r.origin == FromFile || settings):
			return slip
		case matters && hint != "":
			r.warnings.AddOnce(topic, slip.Error())
		case matters:
			r.notModelled.AddOnce(topic, fmt.Sprintf("%v, perhaps from a newer Kubernetes; it is ignored", slip))
		case authored:
			r.warnings.AddOnce(topic, fmt.Sprintf("%v (ignored here; kubectl's strict validation refuses unknown fields)", slip))
		}
	}
	return nil
}
