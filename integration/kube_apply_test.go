//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/integration/rig"
)

// appliedFile is a Deployment's manifest. Each of its fields is a line of YAML, or absent.
type appliedFile struct{ replicas, strategy, restart, selector, image, env, resources string }

func (f appliedFile) text(name string, step int) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, annotations: {step: "%[2]d"}}
spec:
  %[3]s
  %[4]s
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata:
      labels: {app: %[1]s}
      %[5]s
    spec:
      %[6]s
      containers:
        - name: app
          ports: [{containerPort: 80}]
          %[7]s
          %[8]s
          %[9]s
`, name, step, f.replicas, f.strategy, f.restart, f.selector, f.image, f.env, f.resources)
}

// redraw draws one field anew, or with a negative number all of them.
func (f *appliedFile) redraw(d dice, field int) {
	for i, choice := range []struct {
		line   *string
		values []string
	}{
		{&f.replicas, []string{"", "replicas: 2", "replicas: 2"}},
		{&f.strategy, []string{"", "", "strategy: {type: Recreate}", "strategy: {rollingUpdate: {maxSurge: 1}}"}},
		{&f.restart, []string{"", "", `annotations: {kubectl.kubernetes.io/restartedAt: "1"}`, `annotations: {kubectl.kubernetes.io/restartedAt: "2"}`}},
		{&f.selector, []string{"", "nodeSelector: {disk: ssd}"}},
		{&f.image, []string{"image: example.com/app:1", "image: example.com/app:2"}},
		{&f.env, []string{"", "env: [{name: MODE, value: live}]"}},
		{&f.resources, []string{"", "resources: {}", "resources: {requests: {cpu: 10m}}", "resources: {requests: {cpu: 20m}}"}},
	} {
		if field == i || field < 0 {
			*choice.line = pick(d, choice.values...)
		}
	}
}

var handEdits = []string{
	`{}`,
	`{"spec":{"replicas":3}}`,
	`{"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":"3"}}}}}`,
	`{"spec":{"template":{"spec":{"nodeSelector":{"rack":"a"}}}}}`,
	`{"spec":{"template":{"spec":{"containers":[{"name":"app","resources":{"requests":{"memory":"8Mi"}}}]}}}}`,
	`{"spec":{"template":{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"30m"}}}]}}}}`,
	`{"spec":{"template":{"spec":{"containers":[{"name":"app","env":[{"name":"DEBUG","value":"set-by-hand"}]}]}}}}`,
	`{"spec":{"template":{"spec":{"containers":[{"name":"debug","image":"example.com/debug:1"}]}}}}`,
}

// applyOutcome is what an apply does to one Deployment. The rest is left out if it is refused.
type applyOutcome struct {
	Refused, RollsOut bool
	Desired           int
	Requests          string
}

func predictedApplies(t *testing.T, args ...string) map[string]applyOutcome {
	t.Helper()
	var answer struct {
		Workloads []struct {
			Name, Rejection string
			Desired         int
			Rollout         rollout
			Containers      map[string]struct{ Requests map[string]string }
		}
	}
	r := invocation{}.run(t, append([]string{"plan", "-o", "json"}, args...)...)
	if err := json.Unmarshal([]byte(r.stdout), &answer); err != nil {
		t.Fatalf("%v\n%s", err, r.stderr)
	}
	outcomes := map[string]applyOutcome{}
	for _, w := range answer.Workloads {
		requests := map[string]map[string]string{}
		for name, container := range w.Containers {
			requests[name] = container.Requests
		}
		outcomes[w.Name] = applyOutcome{RollsOut: w.Rollout.State != "", Desired: w.Desired, Requests: fmt.Sprint(requests)}
		if w.Rejection != "" {
			outcomes[w.Name] = applyOutcome{Refused: true}
		}
	}
	return outcomes
}

func realApply(before, after appsv1.Deployment) applyOutcome {
	if after.Annotations["step"] != "2" {
		return applyOutcome{Refused: true}
	}
	requests := map[string]map[string]string{}
	for _, container := range after.Spec.Template.Spec.Containers {
		requests[container.Name] = map[string]string{}
		for name, amount := range container.Resources.Requests {
			requests[container.Name][string(name)] = amount.String()
		}
	}
	return applyOutcome{
		RollsOut: !equality.Semantic.DeepEqual(before.Spec.Template, after.Spec.Template), Desired: int(*after.Spec.Replicas), Requests: fmt.Sprint(requests),
	}
}

func deploymentsOf(t *testing.T, cluster *rig.Kubernetes) map[string]appsv1.Deployment {
	t.Helper()
	list, err := cluster.Client.AppsV1().Deployments("default").List(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]appsv1.Deployment{}
	for _, deployment := range list.Items {
		byName[deployment.Name] = deployment
	}
	return byName
}

func patchByHand(t *testing.T, cluster *rig.Kubernetes, name, patch string) {
	t.Helper()
	deployments := cluster.Client.AppsV1().Deployments("default")
	if _, err := deployments.Patch(t.Context(), name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: "by-hand"}); err != nil {
		t.Fatal(err)
	}
}

// Each Deployment is applied, edited by hand and applied again, with one change to its file or none.
func TestKubernetesMergesAsPredicted(t *testing.T) {
	covered := coverage{}
	forSeeds(t, 1, func(t *testing.T, d dice) {
		cluster := emptyKubernetes(t)
		cluster.CreateNodes(t, rig.Node{Name: "n1", CPU: "16", Memory: "16Gi", Labels: map[string]string{"disk": "ssd", "rack": "a"}})
		first := map[string]string{}
		second := map[string]string{}
		edits := map[string]string{}
		stories := map[string]string{}
		methods := []string{"false", "true"}
		for _, serverSide := range methods {
			for i := range 2 * len(handEdits) {
				name := fmt.Sprintf("server-side-%s-%d", serverSide, i)
				var file appliedFile
				file.redraw(d, -1)
				before := file
				file.redraw(d, d.IntN(7))
				first[serverSide] += before.text(name, 1)
				second[serverSide] += file.text(name, 2)
				edits[name] = handEdits[i%len(handEdits)]
				stories[name] = fmt.Sprintf("applied %q\nedited %s\napplied %q", before, edits[name], file)
			}
			cluster.Kubectl(t, "apply", "--server-side="+serverSide, "-f", rig.WriteFile(t, "first.yaml", first[serverSide]))
		}
		for name, patch := range edits {
			patchByHand(t, cluster, name, patch)
		}
		cluster.Settle(t)

		files := rig.WriteFile(t, "second.yaml", strings.Join(slices.Sorted(maps.Values(second)), ""))
		live := []string{"--kubeconfig", cluster.Kubeconfig()}
		saved := saveSnapshot(t, live...)
		for _, word := range []string{"set-by-hand", "DEBUG", "MODE"} {
			if strings.Contains(readFile(t, saved), word) {
				t.Errorf("the snapshot holds %s", word)
			}
		}
		dump := rig.WriteFile(t, "dump.yaml", cluster.Kubectl(t, "get", "nodes,deployments,replicasets,pods", "--show-managed-fields", "-o", "yaml"))
		predictions := map[string]map[string]applyOutcome{
			"a live read": predictedApplies(t, append(live, "-f", files)...),
			"a snapshot":  predictedApplies(t, "-c", saved, "-f", files),
			"a dump":      predictedApplies(t, "-c", dump, "-f", files),
		}

		before := deploymentsOf(t, cluster)
		for _, serverSide := range methods {
			// kubectl goes on past an object that is refused.
			line := fmt.Sprintf("kubectl apply --server-side=%s -f %s || true", serverSide, rig.WriteFile(t, "second.yaml", second[serverSide]))
			rig.Shell(t, line, "KUBECONFIG="+cluster.Kubeconfig())
		}
		for name, after := range deploymentsOf(t, cluster) {
			real := realApply(before[name], after)
			covered.add(fmt.Sprint("refused ", real.Refused), fmt.Sprint("rolls out ", real.RollsOut))
			for input, predicted := range predictions {
				if predicted[name] != real {
					t.Errorf("%s: from %s berth predicts %+v, and really it is %+v\n%s", name, input, predicted[name], real, stories[name])
				}
			}
		}
	})
	covered.expect(t, "refused true", "refused false", "rolls out true", "rolls out false")
}

func TestKubernetesIsCuredOfARuleSetByHand(t *testing.T) {
	for _, serverSide := range []string{"false", "true"} {
		t.Run("server-side "+serverSide, func(t *testing.T) {
			cluster := emptyKubernetes(t)
			cluster.CreateNodes(t, rig.Node{Name: "n1", CPU: "2", Memory: "4Gi", Labels: map[string]string{"disk": "nvme"}})
			file := rig.WriteFile(t, "app.yaml", fmt.Sprintf(fixable, 1, "100m", ""))
			cluster.Kubectl(t, "apply", "--server-side="+serverSide, "-f", file)
			patchByHand(t, cluster, "app", `{"spec":{"template":{"spec":{"nodeSelector":{"disk":"tape"}}}}}`)
			cluster.Settle(t)

			_, fix := takeFix(t, "Make", "app", "--kubeconfig", cluster.Kubeconfig(), "-f", file)
			cluster.Kubectl(t, "apply", "-f", fix)
			cluster.Kubectl(t, "rollout", "status", "deployment/app", "--timeout=90s")
		})
	}
}
