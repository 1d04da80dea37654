package workload

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/text/shell"
)

// pausedInCluster explains a pause or a partition that keeps a file's template from being rolled out, and that is not the file's own.
func pausedInCluster(c *store.Controller) string {
	if c.Merge == nil || c.Live == nil {
		return ""
	}
	kubectl := func(args ...string) string {
		return shell.CommandLine(append([]string{"kubectl", "--namespace=" + c.Namespace}, args...)...)
	}
	switch {
	case c.Rollout().Paused && !c.Doc().Has("/spec/paused"):
		return "Its rollout is paused in the cluster, and applying the file does not resume it. To resume it: " +
			kubectl("rollout", "resume", "deployment/"+c.Name)
	case c.Rollout().Partition > 0 && !c.Doc().Has("/spec/updateStrategy/rollingUpdate/partition"):
		return fmt.Sprintf("It has partition %d in the cluster, which applying the file keeps, "+
			"so the replicas below that are not updated. To update them: %s",
			c.Rollout().Partition, kubectl("patch", "statefulset/"+c.Name, "-p",
				`{"spec":{"updateStrategy":{"rollingUpdate":{"partition":0}}}}`))
	}
	return ""
}

func (b *builder) noteUnknownStrategy(w *model.Workload, c *store.Controller) {
	if c.UnknownStrategy != "" {
		b.notes.Add(note.UnknownStrategy.New("%s", c.UnknownStrategy).Of(w.Subject()).At(c.Rollout().Source))
	}
}

// noteUpdateOrder says so if a rollout depends on a version that the inputs do not tell.
func (b *builder) noteUpdateOrder(w *model.Workload) {
	if b.version.Number.Known() || b.store.WithoutAPIServer || w.InOrder || w.Rollout.Strategy != model.Rolling || !w.RollsOut() {
		return
	}
	if slices.ContainsFunc(w.Replicas, func(r model.Replica) bool { return r.Outdated && (r.Unready || r.Node == "") }) {
		b.notes.Add(note.VersionAssumed.New("%s, so berth assumes that its unavailable pods are replaced first; before %s a StatefulSet "+
			"starts with its highest ordinal, and fewer pods stay available",
			store.VersionNotTold, release.Since(release.UnavailableUpdatedFirst).MinorOnly(),
		).Of(w.Subject()))
	}
}
