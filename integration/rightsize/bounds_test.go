//go:build integration

package rightsize

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/integration/rig"
)

func scalerOf(apiVersion, kind, fields string) string {
	return fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: plain, namespace: hazards},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: plain}, %s}}`, apiVersion, kind, fields)
}

func hpa(metric string) string {
	return scalerOf("autoscaling/v2", "HorizontalPodAutoscaler", "maxReplicas: 9, metrics: ["+metric+"]")
}

func keda(trigger string) string {
	return scalerOf("keda.sh/v1alpha1", "ScaledObject", "triggers: ["+trigger+"]")
}

func utilization(resource string, percent int) string {
	return fmt.Sprintf("{type: Resource, resource: {name: %s, target: {type: Utilization, averageUtilization: %d}}}", resource, percent)
}

func TestWhatAnAutoscalerGoesByIsLeftAlone(t *testing.T) {
	const sameCPU, sameMemory = "1/ 160Mi/160Mi", "100m/ 2Gi/2Gi"
	ofContainer := func(name string) string {
		return "{type: ContainerResource, containerResource: {name: cpu, container: " + name + ", target: {type: Utilization, averageUtilization: 60}}}"
	}
	for scaler, want := range map[string]string{
		hpa(utilization("cpu", 60)):    sameCPU,
		hpa(utilization("memory", 70)): sameMemory,
		hpa(ofContainer("app")):        sameCPU,
		hpa(ofContainer("proxy")):      ordinary,
		hpa("{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}"):   "100m/ 1Gi/2Gi",
		hpa("{type: Pods, pods: {metric: {name: requests}, target: {type: AverageValue, averageValue: 9}}}"): ordinary,
		scalerOf("autoscaling/v1", "HorizontalPodAutoscaler", "maxReplicas: 9"):                              sameCPU,
		keda("{type: cpu, metricType: Utilization, metadata: {value: 50}}"):                                  sameCPU,
		keda("{type: memory, metadata: {type: Utilization, value: '50', containerName: app}}"):               sameMemory,
		keda("{type: cron, metadata: {desiredReplicas: '3'}}"):                                               ordinary,
	} {
		r := settle(t, manifests(t, hazard("plain"), scaler)).expect(t, "plain", "app", want)
		for _, scaling := range r.Autoscalers {
			if scaling.SameScalingTarget != scaling.Target {
				t.Errorf("its target would have to change: %+v", r)
			}
		}
	}
	unset := manifests(t, workload("StatefulSet", "hazards", "plain", "{}"), hpa(utilization("memory", 70)))
	settle(t, unset).expect(t, "plain", "app", "100m/ /", "would make it start scaling")
	settle(t, manifests(t, hazard("scaled"))).expect(t, "scaled", "app", sameCPU, "HorizontalPodAutoscaler elsewhere")
}

func TestATargetThatIsOfferedCountsInjectedContainersAndCanBeReached(t *testing.T) {
	const own = "{requests: {cpu: 200m, memory: 320Mi}}"
	pod := manifests(t, hazardPod("plain",
		"{name: app, image: app, resources: "+own+"}, {name: proxy, image: proxy, resources: {requests: {cpu: 100m, memory: 160Mi}}}", ""))
	notes := func(metric string, args ...string) string {
		file := manifests(t, workload("StatefulSet", "hazards", "plain", own), hpa(metric))
		return strings.Join(ask(t, 0, append(args, "-f", file)...).Recommendations[0].Notes, "\n")
	}
	// Both go to two thirds of the pod's total, where app alone goes to a half.
	rig.ExpectMentions(t, notes(utilization("cpu", 40), "-c", pod), "100m for app", "from 40% to 60%")
	rig.ExpectMentions(t, notes(utilization("memory", 50), "-c", pod), "160Mi for app", "from 50% to 75%")
	for why, said := range map[string]string{
		"the proxy's request is unknown": notes(utilization("cpu", 40)),
		"it would be past the limit":     notes(utilization("memory", 70), "-c", pod),
	} {
		if strings.Contains(said, "by hand") {
			t.Errorf("a target is offered, though %s: %s", why, said)
		}
	}
}

func TestAVerticalAutoscalersBoundsHold(t *testing.T) {
	vpa := func(mode, policies string) string {
		return fmt.Sprintf(`{apiVersion: autoscaling.k8s.io/v1, kind: VerticalPodAutoscaler, metadata: {name: plain, namespace: hazards},
  spec: {targetRef: {kind: StatefulSet, name: plain}, updatePolicy: {updateMode: %q}, resourcePolicy: {containerPolicies: [%s]}}}`, mode, policies)
	}
	const burstable = "{requests: {cpu: 1, memory: 1Gi}, limits: {memory: 2Gi}}"
	for scaler, want := range map[string]string{
		vpa("Off", "{containerName: '*', minAllowed: {cpu: 500m, memory: 1Gi}}"):                                "500m/ 1Gi/1Gi",
		vpa("Off", "{containerName: app, minAllowed: {cpu: 0.25}}, {containerName: '*', minAllowed: {cpu: 2}}"): "250m/ 160Mi/160Mi",
		vpa("Off", "{containerName: app, maxAllowed: {cpu: 50m, memory: 100Mi}}"):                               "50m/ 100Mi/160Mi",
		vpa("Off", "{containerName: other, minAllowed: {cpu: 2}}"):                                              ordinary,
		vpa("Recreate", ""): "100m/ 160Mi/320Mi",
	} {
		settle(t, manifests(t, workload("StatefulSet", "hazards", "plain", burstable), scaler)).expect(t, "plain", "app", want)
	}
}

func annotated(annotations string) string {
	return strings.Replace(hazard("plain"), "namespace: hazards", "namespace: hazards, annotations: {"+annotations+"}", 1)
}

func TestFloorsOptOutsAndRunsForOneResource(t *testing.T) {
	const cpuOnly, memoryOnly = "100m/ 2Gi/2Gi", "1/2 160Mi/160Mi"
	for annotations, want := range map[string]string{
		`berth/min-cpu: 300m, berth/min-memory.app: 1Gi`: "300m/ 1Gi/1Gi",
		`berth/rightsize: cpu`:                           cpuOnly,
		`berth/rightsize: memory`:                        memoryOnly,
	} {
		settle(t, manifests(t, annotated(annotations))).expect(t, "plain", "app", want)
	}
	settle(t, manifests(t, hazard("plain")), "--only", "cpu").expect(t, "plain", "app", cpuOnly)
	settle(t, manifests(t, hazard("plain")), "--only", "memory").expect(t, "plain", "app", memoryOnly)

	off := annotated(`berth/rightsize: "off"`)
	file := manifests(t, off)
	settle(t, file).expect(t, "plain", "app", "none", "berth/rightsize: off")
	expectFile(t, file, off)

	expectService(t, `  labels: {berth/rightsize: "off"}`, expectation{"plain", "none", "berth/rightsize: off"})
	expectService(t, `  labels: [berth/min-memory=1G, berth/min-cpu=0.5]`, expectation{"plain", "500m/ 1Gi/1Gi", "berth/min-memory"})

	for annotations, complaint := range map[string]string{
		`berth/rightsize: never`:                 `must be "off", "cpu" or "memory"`,
		`a: b}, labels: {berth/rightsize: "off"`: "belongs under annotations",
		`berth/min-memory: 512m`:                 "must be a quantity",
		`berth/min-cpu.other: "1"`:               "names no container",
	} {
		_, stderr := berth(t, "", 2, "-f", manifests(t, annotated(annotations)))
		rig.ExpectMentions(t, stderr, "manifests.yaml:3", complaint)
	}
}
