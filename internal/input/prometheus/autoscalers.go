package prometheus

import (
	"cmp"
	"context"
	"slices"

	prom "github.com/prometheus/common/model"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// readAutoscalers finds the HorizontalPodAutoscalers that kube-state-metrics recorded,
// since the inputs may hold a workload without its autoscaler.
func (r *namespaceReader) readAutoscalers(ctx context.Context, namespace string) error {
	const label = "horizontalpodautoscaler"
	q := query{what: "autoscalers", by: label, shardBy: label, scope: []string{matcher("namespace", "=", namespace)}}

	targets := map[prom.LabelValue]*api.WorkloadHistory{}
	q.text = `max by ($by, scaletargetref_kind, scaletargetref_name) (max_over_time(kube_horizontalpodautoscaler_info{$scope}[$range]))`
	err := r.run(ctx, q, func(labels prom.Metric, _ int, _ float64) {
		w := r.owners.workloads[object{string(labels["scaletargetref_kind"]), string(labels["scaletargetref_name"])}]
		if workload := r.histories[w]; workload != nil {
			targets[labels[label]] = workload
		}
	})
	if err != nil || len(targets) == 0 {
		return err
	}

	q.text = `max by ($by, metric_name, metric_target_type)` +
		` (max_over_time(kube_horizontalpodautoscaler_spec_target_metric{$scope,metric_name=~"cpu|memory"}[$range]))`
	err = r.run(ctx, q, func(labels prom.Metric, _ int, value float64) {
		scaler := api.RecordedAutoscaler{Name: "HorizontalPodAutoscaler " + string(labels[label]), Resource: string(labels["metric_name"])}
		if labels["metric_target_type"] == "utilization" {
			scaler.Utilization = int(min(value, 1e6))
		} else {
			scaler.Amount = int64(min(value*float64(max(model.Resource(scaler.Resource).PerCore(), 1)), model.MaxAmount))
		}
		if workload := targets[labels[label]]; workload != nil && !slices.Contains(workload.Autoscalers, scaler) {
			workload.Autoscalers = append(workload.Autoscalers, scaler)
		}
	})
	for _, workload := range targets {
		slices.SortFunc(workload.Autoscalers, func(a, b api.RecordedAutoscaler) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Amount, b.Amount))
		})
	}
	return err
}
