//go:build integration

package integration

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/integration/rig"
)

func TestKubernetesRollsOutAsPredicted(t *testing.T) {
	covered := coverage{}
	forSeeds(t, 3, func(t *testing.T, d dice) {
		cluster := emptyKubernetes(t)
		var originals, changed, retried []app
		for i, s := range slices.Concat(styles, styles) {
			a := randomApp(d, fmt.Sprint("app-", i), s, pick(d, obstacles...))
			cluster.CreateNodes(t, a.nodes()...)
			originals, changed = append(originals, a), append(changed, a.changed(d))
		}
		applyMany(t, cluster, writeApps(t, originals, app.surroundings))
		cluster.Settle(t)
		// Only after a create does an apply that omits the replicas leave them as they are.
		cluster.Kubectl(t, "create", "--validate=false", "--filename", writeApps(t, originals, app.manifest))
		cluster.Settle(t)

		endings, dump := rollOut(t, cluster, cluster.Dump(t, "json"), changed)
		for i, a := range changed {
			covered.add(a.obstacle, a.kind+" "+endings[i].State)
			if next := a.retried(d, originals[i]); endings[i].State == stuck {
				retried = append(retried, next)
			}
		}
		endings, _ = rollOut(t, cluster, dump, retried)
		for i, a := range retried {
			covered.add(a.kind + " retried, " + endings[i].State)
		}
	})
	covered.expect(t, append([]string{
		"Deployment stuck", "Deployment complete", "StatefulSet stuck", "StatefulSet complete", "DaemonSet stuck", "DaemonSet complete",
		"Deployment retried, stuck", "Deployment retried, complete",
	}, obstacles...)...)
}

func writeApps(t *testing.T, apps []app, text func(app) string) string {
	var file strings.Builder
	for _, a := range apps {
		file.WriteString(text(a))
	}
	return rig.WriteFile(t, "apps.yaml", file.String())
}

// applyMany keeps kubectl from parsing the API's schema anew for each object.
func applyMany(t *testing.T, cluster *rig.Kubernetes, file string) {
	cluster.Kubectl(t, "apply", "--validate=false", "--openapi-patch=false", "--filename", file)
}

// rollOut applies new versions, and holds what follows against the plan from the dump before.
func rollOut(t *testing.T, cluster *rig.Kubernetes, before string, apps []app) (endings []ending, after string) {
	file := writeApps(t, apps, app.manifest)
	expected, earlier := newForecast(t, "-c", before, "-f", file), cluster.Workloads(t)
	endings, predictions := make([]ending, len(apps)), make([]prediction, len(apps))
	extremes := cluster.WatchPods(t, func() {
		applyMany(t, cluster, file)
		rig.Eventually(t, "the rollouts to end as predicted", func() (differences error) {
			cluster.Settle(t)
			actual := cluster.Workloads(t)
			for i, a := range apps {
				var err error
				endings[i] = a.ending(earlier, actual)
				predictions[i], err = expected.match(t, a.name, endings[i], a.otherSeeds())
				if err != nil {
					differences = errors.Join(differences, fmt.Errorf("%w\n\t%s", err, a))
				}
			}
			if differences != nil {
				cluster.RetryRefused(t)
			}
			return differences
		})
	})

	after = cluster.Dump(t, "json")
	seen := berthPlan(t, "-c", after)
	for i, a := range apps {
		if endings[i].State == stuck {
			expectStillStuck(t, seen.workload(t, a.name), endings[i])
		}
		if endings[i].State != "" {
			expectWithinBounds(t, a, predictions[i].Rollout, extremes[a.name])
		}
	}
	return endings, after
}

func expectWithinBounds(t *testing.T, a app, bounds rollout, actual rig.Extremes) {
	t.Helper()
	if actual.FewestAvailable < bounds.MinAvailable {
		t.Errorf("%s fell to %d available, but berth says %d\n\t%s", a.name, actual.FewestAvailable, bounds.MinAvailable, a)
	}
	// A quota is recounted after each deletion, from a cache that can miss a pod just admitted.
	leakyQuota := a.obstacle == fullQuota && bounds.State == complete
	if actual.MostAlive > bounds.PeakReplicas && !leakyQuota {
		t.Errorf("%s rose to %d alive, but berth says %d\n\t%s", a.name, actual.MostAlive, bounds.PeakReplicas, a)
	}
}

// otherSeeds allows for luck in one case: how far a DaemonSet gets before it comes to the small node.
func (a app) otherSeeds() int {
	if a.kind == daemonSet && a.obstacle == outgrown {
		return 60
	}
	return 0
}

func (a app) ending(before, after outcomes) (e ending) {
	id := rig.WorkloadID{Kind: a.kind, Namespace: a.name, Name: a.name}
	for _, pod := range after[id].Pods {
		switch {
		case pod.Spec.NodeName == "":
			e.Pending++
		case versionOf(pod) == a.pod:
			e.Placed++
		default:
			e.Old++
		}
	}
	mayStay := a.partition
	if a.style.name == "OnDelete" {
		mayStay = a.replicas
	}
	done := e.Pending == 0 && e.Old <= mayStay && e.Placed+e.Old == a.desired()
	// The event of a refusal outlives its cause.
	e.Rejected = !done && !a.paused && after[id].Refusal != ""
	// A Deployment's old set has to be wound down even if all its pods were refused.
	if slices.ContainsFunc(before[id].Pods, func(pod *corev1.Pod) bool { return versionOf(pod) != a.pod }) ||
		a.kind == deployment && before[id].Refusal != "" {
		e.State = rolloutState(done)
	}
	return e
}
