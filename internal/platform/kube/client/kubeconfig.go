package client

import (
	"cmp"
	"fmt"
	"net"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // the one auth-provider that kubectl still has
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth-scheduler/berth/internal/input/live"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

var errNotConfigured = live.Unavailable("no Kubernetes cluster is configured (choose one with --kubeconfig or --context, " +
	"or a swarm with --swarm or -H)")

// Find locates a cluster as kubectl does. Either argument may be empty.
func Find(kubeconfig, contextName string) (live.Cluster, error) {
	config, name, err := findKubernetes(kubeconfig, contextName)
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	scheme.AddKnownTypes(metav1.SchemeGroupVersion, &metav1.PartialObjectMetadataList{})
	for _, kind := range object.Kinds {
		if kind.Listing == object.Listed {
			scheme.AddKnownTypeWithName(schema.FromAPIVersionAndKind(kind.APIVersion, kind.Name+"List"), kind.EmptyList)
		}
	}
	// One request is in flight at a time, so the rate is a ceiling that is seldom met.
	config.QPS = 100
	config.Burst = 200
	config.Timeout = live.ListTimeout
	client, err := restClient(config, name, scheme)
	if err != nil {
		return nil, err
	}
	// With no namespace in the settings it is "default", as for kubectl.
	namespace, _, _ := loaderOf(kubeconfig, contextName).Namespace()
	return &kubernetes{name: name, client: client, fallback: cmp.Or(namespace, metav1.NamespaceDefault)}, nil
}

func loaderOf(kubeconfig, contextName string) clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	// Migration would write to the user's home, and the warning would repeat our error.
	rules.ExplicitPath = kubeconfig
	rules.MigrationRules = nil
	rules.WarnIfAllMissing = false
	// With no ClusterDefaults among the overrides, there is no fallback to localhost:8080.
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: contextName})
}

// findKubernetes also finds the cluster that the program runs in. The name holds no credentials.
func findKubernetes(kubeconfig, contextName string) (config *rest.Config, name string, err error) {
	loader := loaderOf(kubeconfig, contextName)
	config, err = loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errNotConfigured
	}
	if err != nil {
		return nil, "", live.Unavailable("cannot use the kubeconfig: %v", err)
	}
	name = "Kubernetes at " + live.WithoutCredentials(config.Host)
	if file, err := loader.RawConfig(); err == nil && cmp.Or(contextName, file.CurrentContext) != "" {
		name += fmt.Sprintf(" (context %s)", cmp.Or(contextName, file.CurrentContext))
	}
	return config, name, nil
}

// restClient completes the config for the kinds of a scheme. The typed clientset would
// register every API group at each start of the program.
func restClient(config *rest.Config, name string, scheme *runtime.Scheme) (*rest.RESTClient, error) {
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.GroupVersion = &schema.GroupVersion{Version: "v1"}
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.UserAgent, config.WarningHandler = "berth", rest.NoWarnings{}
	config.Dial = (&net.Dialer{Timeout: live.ConnectTimeout}).DialContext
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, live.Unavailable("cannot use the settings for %s: %v", name, err)
	}
	return client, nil
}
