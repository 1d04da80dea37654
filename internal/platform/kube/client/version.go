package client

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"

	"github.com/berth-scheduler/berth/internal/platform/kube/release"
)

// serverVersion returns the version that the API server behaves as, with no vendor's suffix.
// It returns "" if the server does not tell, and then the kubelets' versions serve.
func (k *kubernetes) serverVersion(ctx context.Context) string {
	text, err := k.client.Get().AbsPath("/version").SetHeader("Accept", runtime.ContentTypeJSON).DoRaw(ctx)
	var info version.Info
	if err != nil || json.Unmarshal(text, &info) != nil {
		return ""
	}
	found := release.ParseVersion(info.GitVersion)
	// During an upgrade a server can keep the feature gates of the release before.
	emulated := release.ParseVersion(info.EmulationMajor + "." + info.EmulationMinor)
	if emulated.Known() && emulated.Minor != found.Minor {
		found = emulated
	}
	if !found.Known() {
		return ""
	}
	return found.String()
}
