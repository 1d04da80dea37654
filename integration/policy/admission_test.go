//go:build integration

package policy

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/integration/rig"
)

// RBAC lets all of these do anything, so that only admission can refuse them.
var (
	developer      = rest.ImpersonationConfig{UserName: "developer"}
	superuser      = rest.ImpersonationConfig{UserName: "root", Groups: []string{"system:masters"}}
	nodeAdmin      = rest.ImpersonationConfig{UserName: "operator", Groups: []string{"platform"}}
	kubelet        = rest.ImpersonationConfig{UserName: "system:node:acme-de-1", Groups: []string{"system:nodes"}}
	nodeController = rest.ImpersonationConfig{UserName: "system:serviceaccount:kube-system:node-controller"}

	dryRun = []string{metav1.DryRunAll}
)

func as(t *testing.T, cluster *rig.Kubernetes, who rest.ImpersonationConfig) kubernetes.Interface {
	config, err := clientcmd.BuildConfigFromFlags("", cluster.Kubeconfig())
	if err != nil {
		t.Fatal(err)
	}
	config.Impersonate = who
	return kubernetes.NewForConfigOrDie(config)
}

func podOf(t *testing.T, text string) (pod corev1.PodTemplateSpec) {
	if err := yaml.UnmarshalStrict([]byte(text), &pod); err != nil {
		t.Fatal(err)
	}
	pod.Name = "probe"
	pod.Labels = map[string]string{"app": "probe"}
	pod.Spec.Containers = []corev1.Container{{Name: "c", Image: "i"}}
	return pod
}

func createPod(t *testing.T, client kubernetes.Interface, namespace, text string) error {
	pod := podOf(t, text)
	_, err := client.CoreV1().Pods(namespace).Create(t.Context(), &corev1.Pod{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}, metav1.CreateOptions{DryRun: dryRun})
	return err
}

func createDaemonSet(t *testing.T, client kubernetes.Interface, namespace, text string) error {
	pod := podOf(t, text)
	set := &appsv1.DaemonSet{ObjectMeta: pod.ObjectMeta, Spec: appsv1.DaemonSetSpec{Selector: &metav1.LabelSelector{MatchLabels: pod.Labels}, Template: pod}}
	_, err := client.AppsV1().DaemonSets(namespace).Create(t.Context(), set, metav1.CreateOptions{DryRun: dryRun})
	return err
}

func patchNode(t *testing.T, client kubernetes.Interface, patch string, subresource ...string) error {
	_, err := client.CoreV1().Nodes().Patch(t.Context(), "acme-de-1", types.MergePatchType, []byte(patch), metav1.PatchOptions{DryRun: dryRun}, subresource...)
	return err
}

// expect takes the words of the denial, or "" for an admission.
func expect(t *testing.T, what string, err error, denial string) {
	t.Helper()
	if denial == "" && err != nil || denial != "" && (err == nil || !strings.Contains(err.Error(), "denied request") || !strings.Contains(err.Error(), denial)) {
		t.Errorf("%s: got %v, want the denial %q", what, err, denial)
	}
}

func required(terms ...string) string {
	return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [" +
		strings.Join(terms, "]}, {matchExpressions: [") + "]}]}}}"
}

func testPods(t *testing.T, cluster *rig.Kubernetes) {
	const (
		acme     = tenantLabel + ": acme"
		inFrance = "nodeSelector: {" + acme + ", " + countryLabel + ": FR}"
		noTenant = "{key: " + tenantLabel + ", operator: DoesNotExist}"
		anyZone  = "{key: zone, operator: Exists}"
		unowned  = "it belongs to no tenant"
	)
	countries := func(list string) string { return "{key: " + countryLabel + ", operator: In, values: [" + list + "]}" }
	client := as(t, cluster, developer)
	for _, c := range []struct{ what, namespace, pod, denial string }{
		{"a tenant's pod with its selectors", "acme", "spec: {" + inFrance + "}", ""},
		{"one for another scheduler", "acme", "spec: {schedulerName: other, " + inFrance + "}", ""},
		{"one that tolerates everything", "acme", "spec: {tolerations: [{operator: Exists}], " + inFrance + "}", ""},
		{"one with alternatives within its residency", "acme", "spec: {nodeSelector: {" + acme + "}, " + required(countries("FR"), countries("FR, DE")) + "}", ""},
		{"one with no rules", "acme", "{}", "it must require the node label"},
		{"one with no rules, for another scheduler", "acme", "spec: {schedulerName: other}", "it must require the node label"},
		{"one for another tenant's nodes", "acme", "spec: {nodeSelector: {" + tenantLabel + ": globex, " + countryLabel + ": FR}}", tenantLabel + " to be acme"},
		{"one with no residency", "acme", "spec: {nodeSelector: {" + acme + "}}", countryLabel + " to be FR or DE"},
		{"one with a wider residency", "acme", "spec: {nodeSelector: {" + acme + "}, " + required(countries("FR, US")) + "}", countryLabel},
		{"one with a way round its residency", "acme", "spec: {nodeSelector: {" + acme + "}, " + required(countries("FR"), anyZone) + "}", countryLabel},
		{"one with no region", "globex", "spec: {nodeSelector: {" + tenantLabel + ": globex}}", "region to be eu"},
		{"one that names a node", "acme", "spec: {nodeName: globex-1, " + inFrance + "}", "spec.nodeName"},
		{"one with an uncompiled residency", "acme", `{metadata: {annotations: {berth/placement: "residency: {countries: [DE]}"}}, spec: {` + inFrance + "}}", "would ignore the residency"},
		{"a shared pod that keeps off tenants' nodes", "default", "spec: {" + required(noTenant, anyZone+", "+noTenant) + "}", ""},
		{"one with no rules", "default", "{}", unowned},
		{"one that asks for a tenant's nodes", "default", "spec: {tolerations: [{operator: Exists}], " + inFrance + "}", unowned},
		{"one with a way round", "default", "spec: {" + required(noTenant, anyZone) + "}", unowned},
		{"one that names a node", "default", "spec: {nodeName: acme-fr-1, " + required(noTenant) + "}", "spec.nodeName"},
		{"one that poses as a daemon", "default", "metadata: {ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: a, uid: a, controller: true}]}", unowned},
		{"a system pod", "kube-system", "{}", ""},
	} {
		expect(t, c.what+" in "+c.namespace, createPod(t, client, c.namespace, c.pod), c.denial)
	}
	expect(t, "a superuser's pod", createPod(t, as(t, cluster, superuser), "default", "{}"), unowned)
	expect(t, "a static pod", createPod(t, as(t, cluster, kubelet), "default", "spec: {nodeName: acme-de-1}"), "")
	expect(t, "a shared DaemonSet", createDaemonSet(t, client, "default", "{}"), "")
	expect(t, "a tenant's DaemonSet with no residency", createDaemonSet(t, client, "acme", "spec: {nodeSelector: {"+acme+"}}"), countryLabel)
}

const relabel = `{"metadata": {"labels": {"` + tenantLabel + `": "globex"}}}`

func testNodes(t *testing.T, cluster *rig.Kubernetes) {
	const (
		taint     = `{"spec": {"taints": [{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]}}`
		adminOnly = "only members of platform may change"
	)
	label := func(key, value string) string { return `{"metadata": {"labels": {"` + key + `": ` + value + `}}}` }
	for _, c := range []struct {
		who           rest.ImpersonationConfig
		patch, denial string
	}{
		{developer, relabel, adminOnly}, {developer, label(tenantLabel, "null"), adminOnly}, {developer, label(countryLabel, `"FR"`), adminOnly},
		{developer, label(corev1.LabelTopologyRegion, `"us"`), adminOnly}, {developer, taint, "taints"},
		{developer, label("disk", `"ssd"`), ""}, {developer, `{"spec": {"unschedulable": true}}`, ""},
		{superuser, relabel, adminOnly}, {kubelet, relabel, adminOnly}, {kubelet, taint, "taints"}, {kubelet, label("disk", `"ssd"`), ""},
		{nodeController, taint, ""}, {nodeController, relabel, adminOnly},
		{nodeAdmin, relabel, ""}, {nodeAdmin, label(countryLabel, "null"), ""}, {nodeAdmin, taint, ""},
	} {
		expect(t, c.who.UserName+" "+c.patch, patchNode(t, as(t, cluster, c.who), c.patch), c.denial)
	}
	agent := as(t, cluster, kubelet)
	expect(t, "a heartbeat", patchNode(t, agent, `{"status": {"phase": "Running"}}`, "status"), "")
	expect(t, "a label by way of the status", patchNode(t, agent, relabel, "status"), adminOnly)
	register := func(node *corev1.Node) error {
		node.Name = "new"
		node.Spec.Taints = []corev1.Taint{{Key: "starting", Effect: corev1.TaintEffectNoSchedule}}
		_, err := agent.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{DryRun: dryRun})
		return err
	}
	expect(t, "a new node", register(&corev1.Node{}), "")
	expect(t, "a new node that claims a tenant", register(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{tenantLabel: "acme"}}}), adminOnly)
}
