package prometheus

import (
	"cmp"
	"context"
	"slices"

	prom "github.com/prometheus/common/model"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
)

// readAutoscalers finds those that kube-state-metrics recorded, since the inputs may hold a workload without its autoscaler.
func (r *reading) readAutoscalers(ctx context.Context, namespace string) error {
	const label = "horizontalpodautoscaler"
	q := query{what: "autoscalers", by: label, shardBy: label, scope: []string{matcher("namespace", "=", namespace)}}

	targets := map[prom.LabelValue]*Record{}
	q.text = `max by ($by, scaletargetref_kind, scaletargetref_name) (max_over_time(kube_horizontalpodautoscaler_info{$scope}[$range]))`
	err := r.ask(ctx, q, func(labels prom.Metric, _ int, _ float64) {
		w := r.family.workloads[object{string(labels["scaletargetref_kind"]), string(labels["scaletargetref_name"])}]
		if record := r.records[w]; record != nil {
			targets[labels[label]] = record
		}
	})
	if err != nil || len(targets) == 0 {
		return err
	}

	q.text = `max by ($by, metric_name, metric_target_type)` +
		` (max_over_time(kube_horizontalpodautoscaler_spec_target_metric{$scope,metric_name=~"cpu|memory"}[$range]))`
	err = r.ask(ctx, q, func(labels prom.Metric, _ int, value float64) {
		scaler := sizing.Autoscaler{Name: "HorizontalPodAutoscaler " + string(labels[label]), Resource: model.Resource(labels["metric_name"])}
		if labels["metric_target_type"] == "utilization" {
			scaler.Utilization = int(min(value, 1e6))
		} else {
			scaler.Amount = int64(min(value*float64(max(scaler.Resource.PerCore(), 1)), model.MaxAmount))
		}
		if record := targets[labels[label]]; record != nil && !slices.Contains(record.Autoscalers, scaler) {
			record.Autoscalers = append(record.Autoscalers, scaler)
		}
	})
	for _, record := range targets {
		slices.SortFunc(record.Autoscalers, func(a, b sizing.Autoscaler) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Amount, b.Amount))
		})
	}
	return err
}
