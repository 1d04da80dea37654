package upstream

import (
	"cmp"
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime"
	gates "k8s.io/apiserver/pkg/util/feature"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/validation"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
)

// loadConfig goes through JSON, since it is decoding that gives plugin arguments
// their types and defaults.
func loadConfig(given *configv1.KubeSchedulerConfiguration) (*config.KubeSchedulerConfiguration, error) {
	versioned := *cmp.Or(given, &configv1.KubeSchedulerConfiguration{})
	versioned.SetGroupVersionKind(configv1.SchemeGroupVersion.WithKind("KubeSchedulerConfiguration"))
	text, err := json.Marshal(&versioned)
	if err != nil {
		return nil, err
	}
	loaded := &config.KubeSchedulerConfiguration{}
	if err := runtime.DecodeInto(scheme.Codecs.UniversalDecoder(), text, loaded); err != nil {
		return nil, err
	}
	loaded.APIVersion = versioned.APIVersion
	return loaded, validation.ValidateKubeSchedulerConfiguration(loaded)
}

func defaultFeatures() feature.Features {
	return feature.NewSchedulerFeaturesFromGates(gates.DefaultFeatureGate)
}
