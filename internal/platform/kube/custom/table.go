// Package custom knows which pods an operator makes of a custom resource. It holds the table of such kinds, with a file
// for each operator. It looks at one resource at a time; package operate puts the result among a cluster's objects.
package custom

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-scheduler/berth/internal/input/config"
)

// Kind is one row of the table.
type Kind struct {
	schema.GroupKind
	// Plural is the resource, as RBAC names it. It is empty in a user's row.
	Plural string
	// Operator is what messages call the program that makes the pods.
	Operator string
	expand   func(*reader)
	// row is set if a user wrote it.
	row *config.WorkloadKindSpec
}

func row(group, kind, plural, operator string, expand func(*reader)) Kind {
	return Kind{GroupKind: schema.GroupKind{Group: group, Kind: kind}, Plural: plural, Operator: operator, expand: expand}
}

const (
	monitoring  = "monitoring.coreos.com"
	postgresql  = "postgresql.cnpg.io"
	strimzi     = "kafka.strimzi.io"
	kruise      = "apps.kruise.io"
	prometheus  = "Prometheus Operator"
	kindKafka   = "Kafka"
	kindCluster = "RayCluster"
)

// Kinds are the rows that berth ships.
var Kinds = []Kind{
	row("argoproj.io", "Rollout", "rollouts", "Argo Rollouts", expandRollout),
	row("serving.knative.dev", "Service", "services", "Knative", expandKnativeService),
	row(monitoring, "Prometheus", "prometheuses", prometheus, expandPrometheus),
	row(monitoring, "PrometheusAgent", "prometheusagents", prometheus, expandPrometheusAgent),
	row(monitoring, "Alertmanager", "alertmanagers", prometheus, expandAlertmanager),
	row(monitoring, "ThanosRuler", "thanosrulers", prometheus, expandThanosRuler),
	row(postgresql, "Cluster", "clusters", "CloudNativePG", expandPostgres),
	row(postgresql, "Pooler", "poolers", "CloudNativePG", expandPooler),
	row(strimzi, kindKafka, "kafkas", "Strimzi", expandKafka),
	row(strimzi, "KafkaNodePool", "kafkanodepools", "Strimzi", expandKafkaPool),
	row(strimzi, "KafkaConnect", "kafkaconnects", "Strimzi", expandKafkaConnect),
	row("elasticsearch.k8s.elastic.co", "Elasticsearch", "elasticsearches", "ECK", expandElasticsearch),
	row("kibana.k8s.elastic.co", "Kibana", "kibanas", "ECK", expandKibana),
	row("ray.io", kindCluster, "rayclusters", "KubeRay", expandRayCluster),
	row("ray.io", "RayJob", "rayjobs", "KubeRay", expandRayJob),
	row("ray.io", "RayService", "rayservices", "KubeRay", expandRayService),
	row(kruise, "CloneSet", "clonesets", "OpenKruise", expandCloneSet),
	row(kruise, "StatefulSet", "statefulsets", "OpenKruise", expandKruiseStatefulSet),
	row(kruise, "DaemonSet", "daemonsets", "OpenKruise", expandKruiseDaemonSet),
	row("keda.sh", "ScaledJob", "scaledjobs", "KEDA", expandScaledJob),
}

// Find returns the row of a kind, or nil. A user's row, if own has one, comes before berth's. own may be nil.
func Find(kind schema.GroupKind, own *config.Set) *Kind {
	if own != nil {
		if spec := own.WorkloadKind(kind); spec != nil {
			return &Kind{GroupKind: kind, Operator: "its operator", expand: func(r *reader) { expandRow(r, spec) }, row: spec}
		}
	}
	if at := slices.IndexFunc(Kinds, func(k Kind) bool { return k.GroupKind == kind }); at >= 0 {
		return &Kinds[at]
	}
	return nil
}

// IsShipped reports whether the row is one of berth's own.
func (k *Kind) IsShipped() bool { return k.row == nil }

// IsNamed reports whether one of berth's rows has this name, as object.KindName gives it.
func IsNamed(name string) bool {
	return slices.ContainsFunc(Kinds, func(k Kind) bool { return name == k.Kind || name == k.String() })
}
