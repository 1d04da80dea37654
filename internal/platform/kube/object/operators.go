package object

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/apply"
)

// operatorKinds make pods without saying so in any of podMakingFields.
var operatorKinds = strings.Fields(`Prometheus PrometheusAgent Alertmanager ThanosRuler Kafka KafkaNodePool
	KafkaConnect Elasticsearch Kibana RabbitmqCluster OpenTelemetryCollector Jaeger HelmRelease HelmChart
	Application ApplicationSet Kustomization Workflow CronWorkflow PipelineRun TaskRun VirtualMachine VirtualMachineInstance
	SparkApplication IstioOperator CephCluster Rollout InferenceService Grafana Keycloak Redis RedisCluster
	WorkloadSpread SidecarSet UnitedDeployment KafkaMirrorMaker2 KafkaBridge ResourceSet`)

// installingGroups have kinds with common names, such as Subscription, that install software.
var installingGroups = []string{"operator.tigera.io", "operators.coreos.com"}

// podMakingFields are how custom resources usually ask for pods.
var podMakingFields = strings.Fields(`containers podTemplate podSpec replicas replicaCount instances numberOfInstances
	jobTemplate jobTargetRef nodeSets members size clusterSize requests image imageName`)

// podlessGroups make no pods that last, though policies among them describe pods.
var podlessGroups = strings.Fields(`cert-manager.io external-secrets.io kyverno.io gatekeeper.sh networking.istio.io security.istio.io
	telemetry.istio.io gateway.networking.k8s.io snapshot.storage.k8s.io traefik.io traefik.containo.us cilium.io projectcalico.org
	karpenter.k8s.aws metallb.io bitnami.com secrets-store.csi.x-k8s.io source.toolkit.fluxcd.io image.toolkit.fluxcd.io route.openshift.io
	cnrm.cloud.google.com services.k8s.aws upbound.io azure.com jetstream.nats.io`)

// podlessKinds make none either, in groups where other kinds do.
var podlessKinds = strings.Fields(
	`ServiceMonitor PodMonitor PrometheusRule Probe AlertmanagerConfig TriggerAuthentication KafkaTopic KafkaUser
	AppProject AnalysisTemplate WorkflowTemplate ClusterWorkflowTemplate Task Pipeline GrafanaDashboard Instrumentation`)

// MakesNoPods reports whether a custom resource is of a kind that is known to make no lasting pods.
func MakesNoPods(doc *document.Document) bool {
	return slices.Contains(podlessKinds, doc.Kind) || slices.ContainsFunc(podlessGroups, func(group string) bool {
		return strings.HasSuffix("."+GroupOf(doc.APIVersion), "."+group)
	})
}

// PointsAtManifests reports whether a document is one with which Flux, Argo CD or k3s deploys what is kept elsewhere.
func PointsAtManifests(doc *document.Document) bool {
	group := GroupOf(doc.APIVersion)
	return slices.Contains([]string{"helm.toolkit.fluxcd.io", "kustomize.toolkit.fluxcd.io", "helm.cattle.io"}, group) ||
		group == "argoproj.io" && (doc.Kind == "Application" || doc.Kind == "ApplicationSet")
}

// MakesPodsByOperator reports whether a document is a custom resource that shows signs of making pods.
func MakesPodsByOperator(doc *document.Document) bool {
	return IsOperatorKind(doc.APIVersion, doc.Kind, false) ||
		IsOperatorKind(doc.APIVersion, doc.Kind, true) &&
			(asksForPods(doc.Value("/spec")) || doc.Has(AnnotationPointer(apply.RecordAnnotation)))
}

func asksForPods(spec jsontext.Value) bool {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(spec), jsontext.AllowDuplicateNames(true))
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return false
		}
		within, read := decoder.StackIndex(decoder.StackDepth())
		if isName := within == '{' && read%2 == 1; isName && token.Kind() == '"' && slices.Contains(podMakingFields, token.String()) {
			return true
		}
	}
}

// IsOperatorKind reports whether a kind is a custom resource's that may make pods, going by its name
// and by whether its objects show signs of that.
func IsOperatorKind(apiVersion, kind string, showsSigns bool) bool {
	doc := &document.Document{APIVersion: apiVersion, Kind: kind}
	return !IsBuiltIn(apiVersion) && !MakesNoPods(doc) && Find(apiVersion, kind) == nil && apiVersion != api.Version &&
		(showsSigns || slices.Contains(operatorKinds, kind) || slices.Contains(installingGroups, GroupOf(apiVersion)))
}
