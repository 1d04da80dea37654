package read

import (
	"github.com/go-json-experiment/json"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podsecurity"
	"github.com/berth-scheduler/berth/internal/platform/kube/schedconfig"
)

func (r documentReader) addSecurityConfig() error {
	var config podsecurity.Config
	if err := json.Unmarshal(r.doc.JSON, &config, manifest.Lenient); err != nil {
		return document.Errorf(r.doc.Start, "this is not a valid %s: %v", object.PodSecurityConfiguration, err)
	}
	if err := config.Validate(); err != nil {
		return r.errorAt("/defaults", "%v", err)
	}
	r.store.PodSecurity = config
	return nil
}

func (r documentReader) addSchedulerConfig() (err error) {
	r.store.Scheduler, err = schedconfig.Parse(r.doc, func(doc *document.Document, target any) error {
		part := r
		part.doc = doc
		return part.decode(target, func() bool { return false })
	})
	return err
}
