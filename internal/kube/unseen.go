package kube

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	admissionv1 "k8s.io/api/admissionregistration/v1"
)

// foreignObject is the little that is read of a kind which berth does not model.
type foreignObject struct {
	Metadata struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"metadata"`
	Spec     jsontext.Value `json:"spec"`
	Webhooks []struct {
		Rules []admissionv1.RuleWithOperations `json:"rules"`
	} `json:"webhooks"`
}

// operatorKinds make pods without saying so in any of podMakingFields.
var operatorKinds = strings.Fields(`Prometheus PrometheusAgent Alertmanager ThanosRuler Kafka KafkaNodePool
	KafkaConnect Elasticsearch Kibana RabbitmqCluster OpenTelemetryCollector Jaeger HelmRelease HelmChart
	Application ApplicationSet Workflow CronWorkflow PipelineRun TaskRun VirtualMachine VirtualMachineInstance
	SparkApplication IstioOperator CephCluster Gateway`)

// podMakingFields are how custom resources usually ask for pods.
var podMakingFields = strings.Fields(`containers podTemplate podSpec replicas replicaCount instances jobTemplate nodeSets`)

// noteUnseenPods says so when an object that berth does not model adds pods or
// changes them. Other objects pass quietly.
func (r reading) noteUnseenPods() {
	effect := r.unseenEffect()
	if effect == nil {
		return
	}
	var object foreignObject
	if json.Unmarshal(r.doc.JSON, &object, jsontext.AllowDuplicateNames(true)) != nil {
		return
	}
	if what := effect(&object); what != "" {
		name := ref{object.Metadata.Namespace, object.Metadata.Name}
		r.notModelled.Add(fmt.Sprintf("%s %s (%s) %s", r.doc.Kind, name, r.doc.Start, what))
	}
}

func (r reading) unseenEffect() func(*foreignObject) string {
	always := func(what string) func(*foreignObject) string { return func(*foreignObject) string { return what } }
	group := groupOf(r.doc.APIVersion)
	switch kind := r.doc.Kind; {
	case kind == "HorizontalPodAutoscaler" || kind == "ScaledObject":
		return always("may change its target's replica count; the count in the inputs is planned")
	case kind == "VerticalPodAutoscaler":
		return always("may change its target's requests; those in the inputs are planned")
	case kind == "MutatingAdmissionPolicy":
		return always("may change new pods")
	case kind == "MutatingWebhookConfiguration":
		return func(object *foreignObject) string {
			if object.mutatesPods() {
				return "may change new pods, for instance by adding sidecars"
			}
			return ""
		}
	case kind == "NodePool" && group == "karpenter.sh":
		return always("may add nodes")
	case kind == "Kustomization" && group == "kustomize.config.k8s.io":
		return always("is not applied; render it with `kubectl kustomize DIR | berth plan -f -`")
	case kind == "CustomResourceDefinition" || !custom(r.doc.APIVersion) || r.origin == FromCluster:
		// The pods that an operator has made in the cluster are listed as pods.
		return nil
	}
	return func(object *foreignObject) string {
		if slices.Contains(operatorKinds, r.doc.Kind) && group != "networking.istio.io" || object.asksForPods() {
			return "may make pods through its operator; they are not in this plan"
		}
		return ""
	}
}

func (o *foreignObject) mutatesPods() bool {
	for _, webhook := range o.Webhooks {
		for _, rule := range webhook.Rules {
			if slices.ContainsFunc(rule.Resources, func(r string) bool { return r == "pods" || r == "*" || r == "*/*" }) {
				return true
			}
		}
	}
	return false
}

func (o *foreignObject) asksForPods() bool {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(o.Spec), jsontext.AllowDuplicateNames(true))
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
