package dryrun

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// servedAPIs is what the cluster serves outside the core group, with what the files define.
type servedAPIs struct {
	// versionsOf holds the API versions of each kind.
	versionsOf map[schema.GroupKind][]string
	// unlisted holds the API versions whose kinds are not known, as when an extension's own server is down.
	unlisted []string
}

// findServedAPIs returns nil unless a live read has listed them.
func findServedAPIs(objects *store.Store) *servedAPIs {
	if len(objects.ServedAPIs) == 0 {
		return nil
	}
	apis := slices.Clone(objects.ServedAPIs)
	for _, obj := range objects.Manifests.Values {
		switch obj.Kind {
		case "CustomResourceDefinition":
			apis = append(apis, object.APIsDefinedBy(&document.Document{JSON: obj.JSON})...)
		case "APIService":
			version, group, _ := strings.Cut(obj.Name, ".")
			apis = append(apis, group+"/"+version)
		}
	}
	served, listed := &servedAPIs{versionsOf: map[schema.GroupKind][]string{}}, map[string]bool{}
	for _, api := range apis {
		group, rest, _ := strings.Cut(api, "/")
		version, kind, hasKind := strings.Cut(rest, "/")
		if !hasKind {
			served.unlisted = append(served.unlisted, api)
			continue
		}
		key, apiVersion := schema.GroupKind{Group: group, Kind: kind}, group+"/"+version
		listed[apiVersion] = true
		if !slices.Contains(served.versionsOf[key], apiVersion) {
			served.versionsOf[key] = append(served.versionsOf[key], apiVersion)
		}
	}
	served.unlisted = slices.DeleteFunc(served.unlisted, func(apiVersion string) bool { return listed[apiVersion] })
	return served
}

// LacksKind reports whether the cluster is known to serve a kind in no version, once the files have been applied.
func (d *Result) LacksKind(kind schema.GroupKind) bool {
	mayHaveIt := func(apiVersion string) bool { return object.GroupOf(apiVersion) == kind.Group }
	return d.served != nil && d.served.versionsOf[kind] == nil && !slices.ContainsFunc(d.served.unlisted, mayHaveIt)
}

// LacksAPI is LacksKind for one version.
func (d *Result) LacksAPI(apiVersion, kind string) bool {
	key := schema.GroupKind{Group: object.GroupOf(apiVersion), Kind: kind}
	return d.served != nil && key.Group != "" &&
		!slices.Contains(d.served.versionsOf[key], apiVersion) && !slices.Contains(d.served.unlisted, apiVersion)
}

// servedRefusal refuses an object for which kubectl would find no API.
func (d *Result) servedRefusal(obj store.Manifest) string {
	apiVersion, kind := obj.Type.APIVersion, obj.Type.Kind
	// A Kustomization is meant for kustomize, and has a gap of its own.
	if !d.LacksAPI(apiVersion, kind) || obj.Group == object.KustomizeGroup {
		return ""
	}
	refusal := fmt.Sprintf("the cluster does not serve %s in %s", kind, apiVersion)
	switch others := d.served.versionsOf[schema.GroupKind{Group: obj.Group, Kind: kind}]; {
	case others != nil:
		return refusal + "; use " + others[0]
	case object.IsBuiltIn(apiVersion):
		return refusal
	}
	return refusal + "; install its CustomResourceDefinition first, or add that to the files"
}
