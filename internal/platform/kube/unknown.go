package kube

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
)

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
func (r reading) judgeUnknownFields(unknown []manifest.UnknownField, t reflect.Type, fromServer bool) error {
	settings := r.doc.Kind == kindSchedulerConfig
	named := 0
	for _, field := range unknown {
		name, pointer, key := field.Pointer.LastToken(), string(field.Pointer), judgedField{t, field.Pointer, r.origin, fromServer}
		if r.judged[key] || r.doc.Kind != kindNode && strings.HasPrefix(pointer, "/status/") {
			continue
		}
		hint, matters := field.Guess(settings, fromServer)
		slip := func() error { return field.ErrorIn(r.doc, hint) }
		switch topic := r.doc.Kind + " " + name; {
		case matters && hint != "" && (r.origin == FromFile || settings):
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
