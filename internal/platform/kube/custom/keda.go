package custom

import (
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// expandScaledJob takes the pods of all its Jobs for one workload. As with a CronJob, a new one is planned with one Job.
func expandScaledJob(r *reader) {
	const job = "/spec/jobTargetRef"
	if r.raw(job+"/template/spec/containers/0") == nil {
		return
	}
	podsOfJob := r.count(job+"/parallelism", 1)
	podsOfJob = min(podsOfJob, r.count(job+"/completions", podsOfJob))
	most := r.count("/spec/maxReplicaCount", 100)
	least := min(most, r.count("/spec/minReplicaCount", 0))

	g := r.add("", object.Deployment, r.withinLimit("/spec/minReplicaCount", least*podsOfJob))
	g.Scaling = &Scaling{Initial: podsOfJob, Most: new(min(most*podsOfJob, model.MaxReplicas))}
	if r.text(object.AnnotationPointer(object.KedaPaused)) == "true" {
		g.Count, g.Scaling = 0, &Scaling{Stopped: true}
	}
	g.Exact, g.Unscalable, g.FixedCount = true, true, true
	g.Owners = []object.ID{r.ID}
	g.takeTemplate(r, job+"/template")
	g.label("scaledjob.keda.sh/name", r.Name)
	// By default a change deletes the Jobs that are running.
	g.Rollout = model.Rollout{Strategy: model.Recreate}
	if r.text("/spec/rollout/strategy") == "gradual" || r.text("/spec/rolloutStrategy") == "gradual" {
		g.replaceOnlyDeleted()
	}
	r.ignore("/spec/triggers")
}
