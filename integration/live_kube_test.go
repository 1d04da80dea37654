//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth-scheduler/berth/integration/rig"
)

const (
	livePolicy = "testdata/live/policy.yaml"
	liveApps   = "testdata/live/apps.yaml"
	// dumpedKinds has workloads in the order in which berth lists them, which is that of a plan.
	dumpedKinds = "nodes,pods,jobs,deployments,replicasets,statefulsets,daemonsets,controllerrevisions,namespaces,services," +
		"limitranges,storageclasses,priorityclasses,runtimeclasses,events,secrets"
)

func adminConfig(t *testing.T, cluster *rig.Kubernetes) *rest.Config {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", cluster.Kubeconfig())
	if err != nil {
		t.Fatal(err)
	}
	return config
}

// kubeconfigFor has a context "chosen" with the given user, and a current one whose token is wrong.
func kubeconfigFor(t *testing.T, cluster *rig.Kubernetes, user string) string {
	admin := adminConfig(t, cluster)
	return rig.WriteFile(t, "kubeconfig", fmt.Sprintf(`
clusters: [{name: c, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: stale, user: {token: hunter2}}, {name: chosen, user: %s}]
contexts:
  - {name: stale, context: {cluster: c, user: stale}}
  - {name: chosen, context: {cluster: c, user: chosen, namespace: elsewhere}}
current-context: stale`, admin.Host, admin.CAFile, user))
}

// limitedTo returns the flags for a user who may list these resources and no others.
func limitedTo(t *testing.T, cluster *rig.Kubernetes, user, resources string) []string {
	cluster.Kubectl(t, "create", "clusterrole", user, "--verb", "list", "--resource", resources)
	return boundToRole(t, cluster, user)
}

// boundToRole returns the flags for a user who has only the ClusterRole of the same name.
func boundToRole(t *testing.T, cluster *rig.Kubernetes, user string) []string {
	cluster.Kubectl(t, "create", "clusterrolebinding", user, "--clusterrole", user, "--user", user)
	t.Cleanup(func() { cluster.Kubectl(t, "delete", "clusterrole,clusterrolebinding", user) })
	// The authorizer learns of new roles through a watch, as the controllers do.
	cluster.Settle(t)
	config := kubeconfigFor(t, cluster, fmt.Sprintf("{token: %q, as: %s}", adminConfig(t, cluster).BearerToken, user))
	return []string{"--kubeconfig", config, "--context", "chosen"}
}

func TestKubernetesIsReadLive(t *testing.T) {
	cluster := emptyKubernetes(t)
	for _, name := range []string{"a", "b", "c"} {
		cluster.CreateNodes(t, rig.Node{Name: name, CPU: "2", Memory: "4Gi"})
	}
	cluster.Apply(t, livePolicy)
	cluster.Apply(t, liveApps)
	live := []string{"--kubeconfig", cluster.Kubeconfig()}
	dump := rig.WriteFile(t, "dump.json", cluster.Kubectl(t, "get", dumpedKinds, "--all-namespaces", "--show-managed-fields", "--output", "json"))
	asItIs := wholePlan(t, invocation{}, live...)

	t.Run("dumps and snapshots plan as the cluster does", func(t *testing.T) {
		expectSameOutcome(t, berthPlan(t, live...), cluster.Workloads(t))
		expectSameOutcome(t, berthPlan(t, "-c", saveSnapshot(t, live...), "-f", liveApps), cluster.Workloads(t))
		expectOneAnswer(t, live, []string{"-c", dump}, liveApps)
	})

	t.Run("a snapshot holds no secret", func(t *testing.T) {
		for _, from := range [][]string{live, {"-c", dump}} {
			saved := saveSnapshot(t, from...)
			expectNoCanary(t, saved, liveApps, dump)
			expectNoCanary(t, saved, livePolicy, dump)
			if text := readFile(t, saved); strings.Contains(text, `"kind":"Secret"`) || strings.Contains(text, "managedFields") {
				t.Error("the snapshot holds a Secret or managedFields")
			}
			rig.ExpectMentions(t, readFile(t, saved), `"periodSeconds":7`, `"kind":"ControllerRevision"`, `"reason":"FailedScheduling"`)
		}
	})

	t.Run("a snapshot holds no hash of a secret", func(t *testing.T) {
		hashes := regexp.MustCompile(`"(?:pod-template|controller-revision)-hash": "(?:db-)?(\w+)"`).FindAllStringSubmatch(readFile(t, dump), -1)
		// Eight pods and three revisions have one.
		if len(hashes) < 11 {
			t.Fatalf("the dump has only these: %q", hashes)
		}
		for _, from := range [][]string{live, {"-c", dump}} {
			saved := readFile(t, saveSnapshot(t, from...))
			rig.ExpectMentions(t, saved, `"generateName":"web-hidden`, `"updateRevision":"db-hidden`, `"name":"agent-hidden`)
			for _, hash := range hashes {
				if strings.Contains(saved, hash[1]) {
					t.Errorf("the snapshot holds %s", hash[0])
				}
			}
		}
	})

	t.Run("with no nodes in the inputs", func(t *testing.T) {
		byDefault := withEnv("KUBECONFIG=" + cluster.Kubeconfig())
		byDefault.run(t, "plan").expect(t, 1, adminConfig(t, cluster).Host, "context test")
		expectSamePlan(t, "-n", wholePlan(t, byDefault, "-n", "kube-system"), asItIs)
		scaled := edited(t, liveApps, "replicas: 3", "replicas: 4")
		byDefault.stdin = readFile(t, scaled)
		expectSamePlan(t, "standard input", wholePlan(t, byDefault, "-f", "-"), wholePlan(t, invocation{}, append(live, "-f", scaled)...))
		if r := byDefault.run(t, "plan", "-f", shop).expect(t, 0); strings.Contains(r.stderr, "Reading") {
			t.Errorf("files with nodes led to %s", r.stderr)
		}
	})

	t.Run("a kind that is listed and empty is known to be empty", func(t *testing.T) {
		file := rig.WriteFile(t, "pod.yaml", `{apiVersion: v1, kind: Pod, metadata: {name: app}, spec: {
			containers: [{name: app, image: app}], volumes: [{name: data, persistentVolumeClaim: {claimName: absent}}]}}`)
		for _, form := range [][]string{live, {"-c", saveSnapshot(t, live...)}} {
			rig.ExpectMentions(t, berthPlan(t, append(form, "-f", file)...).workload(t, "app").Message, `persistentvolumeclaim "absent" not found`)
		}
	})

	t.Run("an exec plugin in another context", func(t *testing.T) {
		credential := fmt.Sprintf(`{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":%q}}`, adminConfig(t, cluster).BearerToken)
		config := kubeconfigFor(t, cluster, fmt.Sprintf(
			"{exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: cat, args: [%q]}}", rig.WriteFile(t, "credential", credential)))
		expectSamePlan(t, "the plugin", wholePlan(t, withEnv("KUBECONFIG="+config), "--context", "chosen"), asItIs)
		invocation{}.run(t, "plan", "--kubeconfig", config).expect(t, 2, "context stale", "does not accept the credentials")
	})

	t.Run("the manual's role leaves no gap", func(t *testing.T) {
		_, role, _ := strings.Cut(readFile(t, "../docs/clusters.md"), "```yaml\n")
		role, _, _ = strings.Cut(role, "```")
		cluster.Kubectl(t, "create", "--filename", rig.WriteFile(t, "role.yaml", role))
		expectSamePlan(t, "the role", wholePlan(t, invocation{}, boundToRole(t, cluster, "berth-reader")...), asItIs)
	})

	t.Run("a user who may list little", func(t *testing.T) {
		limited := limitedTo(t, cluster, "viewer", "nodes,pods")
		unknownClass := edited(t, rig.WriteFile(t, "app.yaml", fmt.Sprintf(scalable, "Deployment", 1)), "      containers:", "      priorityClassName: rare\n      containers:")
		files := each("-f", edited(t, liveApps, "replicas: 3", "replicas: 4"), unknownClass)
		p := berthPlan(t, slices.Concat(limited, files)...)
		rig.ExpectMentions(t, strings.Join(p.NotModelled, "\n"),
			" PriorityClass, ", "no permission to list resourcequotas", "PriorityClass rare")
		if web := p.workload(t, "web"); p.Summary.Rejected != 0 || web.counts != (counts{Placed: 3, Pending: 1}) {
			t.Errorf("the gaps lead to %+v, with web at %+v", p.Summary, web.counts)
		}
		rig.ExpectMentions(t, strings.Join(p.workload(t, "web").Alterations, "\n"), "priority 1000", "overhead")
		saved := invocation{}.run(t, append([]string{"snapshot"}, limited...)...).expect(t, 0, "no permission to list limitranges")
		expectSamePlan(t, "the snapshot", wholePlan(t, invocation{stdin: saved.stdout}, append(files, "-c", "-")...),
			wholePlan(t, invocation{}, slices.Concat(limited, files)...))
	})

	t.Run("a user who may list too little", func(t *testing.T) {
		limited := limitedTo(t, cluster, "only-nodes", "nodes")
		for _, command := range []string{"plan", "snapshot"} {
			if r := (invocation{}).run(t, append([]string{command}, limited...)...).expect(t, 2, "permission to list pods"); r.stdout != "" {
				t.Errorf("%s printed %s", command, r.stdout)
			}
		}
	})
}

func TestKubernetesIsReadInPagesAndNeverWritten(t *testing.T) {
	const nodes = 501
	cluster := emptyKubernetes(t)
	for i := range nodes {
		cluster.CreateNodes(t, rig.Node{Name: fmt.Sprint("n", i), CPU: "1", Memory: "1Gi"})
	}
	admin := adminConfig(t, cluster)
	target, err := url.Parse(admin.Host)
	if err != nil {
		t.Fatal(err)
	}
	tap := &wiretap{proxy: *httputil.NewSingleHostReverseProxy(target)}
	tap.proxy.Transport, err = rest.TransportFor(&rest.Config{TLSClientConfig: admin.TLSClientConfig})
	if err != nil {
		t.Fatal(err)
	}
	front := httptest.NewTLSServer(tap)
	defer front.Close()
	config := rig.WriteFile(t, "kubeconfig", fmt.Sprintf(`
clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}]
users: [{name: u, user: {token: %q}}]
contexts: [{name: tapped, context: {cluster: c, user: u}}]
current-context: tapped`, front.URL, admin.BearerToken))

	p := berthPlan(t, "--kubeconfig", config, "-f", rig.WriteFile(t, "app.yaml", fmt.Sprintf(scalable, "Deployment", nodes+1)))
	if got := p.workload(t, "app").counts; got != (counts{Placed: nodes, Pending: 1}) {
		t.Errorf("one replica for each node and one more gives %+v", got)
	}
	var saved struct{ Items []struct{ Kind string } }
	if err := json.Unmarshal([]byte(readFile(t, saveSnapshot(t, "--kubeconfig", config))), &saved); err != nil || len(saved.Items) <= nodes {
		t.Errorf("the snapshot has %d items: %v", len(saved.Items), err)
	}
	continued := 0
	for _, request := range tap.expectOnlyReads(t) {
		if isList := request.URL.Path != "/apis" && request.URL.Path != "/version"; isList {
			rig.ExpectMentions(t, request.Header.Get("Accept"), "protobuf")
		}
		if request.URL.Path == "/api/v1/nodes" && request.URL.Query().Has("continue") {
			continued++
		}
	}
	if continued != 2 {
		t.Errorf("two reads asked for %d further pages of nodes", continued)
	}
}
