package explain

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// injectedRequest is the part of a replica's request that goes to injected sidecars.
func injectedRequest(template *model.Template, resource model.Resource) (sum int64) {
	for _, c := range template.Containers {
		if c.Injected && !c.Init {
			sum += c.Request(resource)
		}
	}
	return sum
}

// injectedOrigins names the injected sidecars that request a resource.
func injectedOrigins(template *model.Template, resource model.Resource) (origins []string) {
	for _, c := range template.Containers {
		if request := c.Request(resource); c.Injected && !c.Init && request > 0 {
			origins = append(origins, english.Sentence("of the request, %s %s is for container %s, which is injected and not in the manifest",
				resource.Readable(request), resource.Name(), c.Name))
		}
	}
	return origins
}

// injectedContainers names them all, since admission may refuse an init container as well as a sidecar.
func injectedContainers(template *model.Template) (sentences []string) {
	for _, c := range template.Containers {
		if c.Injected {
			sentences = append(sentences, english.Sentence("container %s is injected, and counts although the manifest does not show it", c.Name))
		}
	}
	return sentences
}

// requestOrigins says where a request came from, if not from where one would look.
// With no resource it covers them all.
func requestOrigins(template *model.Template, resource model.Resource) (origins []string) {
	for _, origin := range template.RequestOrigins {
		if resource == "" || slices.Contains(origin.Resources, resource) {
			origins = append(origins, english.Sentence("the request is not written in the manifest: %s", origin.Alteration))
		}
	}
	if init := template.SetByInit[resource]; init != "" {
		origins = append(origins, english.Sentence("the request is that of init container %s, which needs more than the others together", init))
	}
	return origins
}
