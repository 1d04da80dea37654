//go:build integration

package schedule

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/integration/rig"
)

func shippedArgs(t *testing.T, mode string) []string {
	t.Helper()
	text, err := os.ReadFile(deployed(mode + "/deployment.yaml"))
	var deployment appsv1.Deployment
	if err := errors.Join(err, yaml.Unmarshal(text, &deployment)); err != nil {
		t.Fatal(err)
	}
	return deployment.Spec.Template.Spec.Containers[0].Args
}

type permission struct{ account, verb, group, resource string }

// used holds each permission that some berth has drawn on.
var used sync.Map

var apiPath = regexp.MustCompile(`^/(?:api|apis/([^/]+))/v1(?:/namespaces/[^/]+)?/([^/]+)(/[^/]+)?(/[^/]+)?$`)

func noteUse(account string, r *http.Request) {
	parts := apiPath.FindStringSubmatch(r.URL.Path)
	verb := map[string]string{"GET": "get", "POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}[r.Method]
	if r.URL.Query().Has("watch") {
		verb = "watch"
	} else if verb == "get" && parts[3] == "" {
		verb = "list"
	}
	used.Store(permission{account, verb, parts[1], parts[2] + parts[4]}, true)
}

// unobservable are the resources whose use the proxy cannot see: the rig's release serves no taint rules, and no request
// names a claim's binding, for which newer servers ask when its status changes.
var unobservable = []string{"devicetaintrules", "resourceclaims/binding"}

// checkEveryPermissionWasUsed shows that the roles are no wider than they need be.
func checkEveryPermissionWasUsed() (err error) {
	for account, file := range map[string]string{"berth": "scheduler/rbac.yaml", "berth-dry-run": "dry-run/rbac.yaml"} {
		text, unread := os.ReadFile(deployed(file))
		for document := range strings.SplitSeq(string(text), "\n---\n") {
			var role rbacv1.ClusterRole
			err = errors.Join(err, unread, yaml.Unmarshal([]byte(document), &role))
			for _, rule := range role.Rules {
				for _, resource := range rule.Resources {
					for _, verb := range rule.Verbs {
						if _, found := used.Load(permission{account, verb, rule.APIGroups[0], resource}); !found && !slices.Contains(unobservable, resource) {
							err = errors.Join(err, fmt.Errorf("%s allows %s on %s, which no test needed", file, verb, resource))
						}
					}
				}
			}
		}
	}
	return err
}

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	command := exec.Command("promtool", args...)
	command.Stdin = strings.NewReader(stdin)
	if printed, err := command.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", strings.Join(args, " "), err, printed)
	}
}

func TestAlertRules(t *testing.T) {
	promtool(t, "", "check", "rules", deployed("alerts.yaml"))
	promtool(t, "", "test", "rules", "testdata/alerts_test.yaml")
}

func TestTheDeploymentsMeetTheRestrictedStandard(t *testing.T) {
	c := newCluster(t)
	c.kubectl("label", "namespace", "kube-system", "--overwrite", "pod-security.kubernetes.io/warn=restricted")
	c.Kubectl(t, "apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", deployed("scheduler"), "-f", deployed("dry-run"))
}

func TestItSchedulesWithOnlyWhatItsPodHas(t *testing.T) {
	c := newCluster(t)
	static, err := rig.BuildBerth(t.TempDir())
	c.check(err)
	pod := c.StartAsPod(t, "kube-system", "berth", static, append(shippedArgs(t, "scheduler"), "--listen=127.0.0.1:0")...)
	b := (&berth{Process: pod, t: t}).awaitReady()
	c.addNode("only", "1")
	c.addPod("web", "1")
	c.awaitBound("web", "only")
	b.awaitServed("/metrics", "berth_leader 1")
	b.stop()
}

func TestDryRunExplainsEveryWaitingPodAndWritesNothing(t *testing.T) {
	c := newCluster(t)
	c.addNode("a1", "4", corev1.LabelTopologyZone+"=a", "berth/pool=general")
	c.addNode("b1", "2", corev1.LabelTopologyZone+"=b", "berth/pool=general")
	c.apply(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {nodeName: a1, containers: [{name: app, image: app, resources: {requests: {cpu: 1}}}]}`)
	c.addPod("big", "3", scheduledBy("default-scheduler"))
	c.addPod("picky", "1", scheduledBy("volcano"), selecting("disk", "ssd"))
	c.addPod("ours", "1", urgent)
	c.addPod("pushy", "4", urgent)
	var writes atomic.Int32
	b := c.launch("berth-dry-run", func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method != http.MethodGet {
			writes.Add(1)
		}
		server.ServeHTTP(w, r)
	}, shippedArgs(t, "dry-run")...).awaitReady()

	causes := []string{
		"fragmented: it needs 3 cpu on one node", "The nodeSelector disk=ssd excludes every node.",
		"Node b1 could take it now; it is waiting for its scheduler, berth.", "Preempting 3 pods on a1 would make room.",
	}
	b.awaitServed("/", append(causes, "Dry run")...)
	b.awaitServed("/plan.json", append(causes, `"pending": 4`, "0/2 nodes are available: 2 Insufficient cpu.")...)
	metrics := b.awaitServed("/metrics",
		`berth_waiting_pods{reason="resources"} 2`, `berth_waiting_pods{reason="node_rules"} 1`, `berth_waiting_pods{reason="schedulable"} 1`,
		`berth_workload_waiting_pods{kind="Pod",namespace="`+c.namespace+`",reason="node_rules",workload="picky"} 1`,
		`berth_pool_requested{pool="general",resource="cpu"} 3`, `berth_pool_allocatable{pool="general",resource="cpu"} 6`,
		`berth_workload_skew{kind="Deployment",namespace="`+c.namespace+`",topology_key="topology.kubernetes.io/zone",workload="web"} 3`,
		"berth_leader 0")
	promtool(t, metrics, "check", "metrics")
	alerts, err := os.ReadFile(deployed("alerts.yaml"))
	c.check(errors.Join(err, rig.Mentions(metrics, regexp.MustCompile(`berth_\w+`).FindAllString(string(alerts), -1)...)))

	c.kubectl("label", "node", "b1", "disk=ssd")
	b.awaitServed("/metrics", `berth_waiting_pods{reason="node_rules"} 0`)
	b.stop()
	if writes.Load() > 0 {
		t.Errorf("it sent %d writes", writes.Load())
	}
}

func TestAMissingPermissionIsNamedAtTheStart(t *testing.T) {
	c := newCluster(t)
	c.Kubectl(t, "create", "--namespace=kube-system", "serviceaccount", "lister")
	c.Kubectl(t, "create", "clusterrole", "lister", "--verb=list", "--resource=pods")
	c.Kubectl(t, "create", "clusterrolebinding", "lister", "--clusterrole=lister", "--serviceaccount=kube-system:lister")
	for account, want := range map[string]string{
		"lister":        `cannot watch resource "pods"`,
		"default":       "it needs permission to list and watch pods across the cluster",
		"berth-dry-run": "--leader-elect needs to get, create and update the lease kube-system/berth",
	} {
		b := c.launch(account, passThrough, "schedule", "--leader-elect")
		status, err := b.Wait()
		if err = errors.Join(err, rig.Mentions(b.Log(), want)); status != 2 || err != nil {
			t.Errorf("as %s, berth exited %d: %v", account, status, err)
		}
	}
}
