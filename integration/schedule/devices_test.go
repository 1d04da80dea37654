//go:build integration

package schedule

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/integration/rig"
)

// newDeviceCluster has a class, a template "gpu" and a claim "team", each for one device. The driver is the test's own,
// so the slices and the claims that other tests leave do not count.
func newDeviceCluster(t *testing.T) *cluster {
	c := newCluster(t)
	c.apply(fmt.Sprintf(`
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: %[1]s}
spec:
  extendedResourceName: example.com/%[1]s
  selectors: [{cel: {expression: 'device.driver == "%[1]s.example.com"'}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: gpu}
spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: %[1]s}}]}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: team}
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: %[1]s}}]}}`, c.namespace))
	return c
}

// addDeviceNode takes the binding conditions of its devices.
func (c *cluster) addDeviceNode(node string, devices int, conditions ...string) {
	c.t.Helper()
	c.addNode(node, "8")
	slice := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: c.namespace + "-" + node}, Spec: resourcev1.ResourceSliceSpec{
		Driver: c.namespace + ".example.com", NodeName: &node, Pool: resourcev1.ResourcePool{Name: node, ResourceSliceCount: 1},
	}}
	for i := range devices {
		device := resourcev1.Device{Name: fmt.Sprint("gpu-", i), BindingConditions: conditions}
		if conditions != nil {
			device.BindingFailureConditions = []string{"Broken"}
		}
		slice.Spec.Devices = append(slice.Spec.Devices, device)
	}
	_, err := c.Client.ResourceV1().ResourceSlices().Create(c.t.Context(), slice, metav1.CreateOptions{})
	c.check(err)
}

func fromTemplate(p *corev1.Pod) {
	p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimTemplateName: new("gpu")}}
}

func sharingTeam(p *corev1.Pod) {
	p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: new("team")}}
}

func (c *cluster) deviceClaims() []resourcev1.ResourceClaim {
	c.t.Helper()
	list, err := c.Client.ResourceV1().ResourceClaims(c.namespace).List(c.t.Context(), metav1.ListOptions{})
	c.check(err)
	return list.Items
}

// awaitHolders waits until the allocated claims are reserved for just these pods, and all of those are bound.
// It fails at once if a device is ever in two claims, or a pod is bound away from its device.
func (c *cluster) awaitHolders(want ...string) {
	c.t.Helper()
	c.await(fmt.Sprint(want, " to hold the devices"), func() (err error) {
		var holders []string
		taken := map[string]string{}
		for _, claim := range c.deviceClaims() {
			if claim.Status.Allocation == nil {
				continue
			}
			given := claim.Status.Allocation.Devices.Results[0]
			device := given.Pool + "/" + given.Device
			if taken[device] != "" || !slices.Contains(claim.Finalizers, resourcev1.Finalizer) {
				c.t.Fatalf("%s, with the finalizers %v, has %s; so has %q", claim.Name, claim.Finalizers, device, taken[device])
			}
			taken[device] = claim.Name
			if len(claim.Status.ReservedFor) == 0 {
				holders = append(holders, "nobody")
			}
			for _, user := range claim.Status.ReservedFor {
				holders = append(holders, user.Name)
				if pod, gone := c.pods().Get(c.t.Context(), user.Name, metav1.GetOptions{}); gone != nil || pod.Spec.NodeName == "" {
					err = errors.New(user.Name + " is not bound")
				} else if pod.Spec.NodeName != given.Pool {
					c.t.Fatalf("%s is on %s, and its device is %s", pod.Name, pod.Spec.NodeName, device)
				}
			}
		}
		slices.Sort(holders)
		if !slices.Equal(holders, want) {
			return fmt.Errorf("%v do", holders)
		}
		return err
	})
}

func TestDevicesGoToTemplatesSharedClaimsAndExtendedResources(t *testing.T) {
	c := newDeviceCluster(t)
	c.addNode("plain", "64")
	c.addDeviceNode("n1", 2)
	b := c.start(passThrough)
	c.addPod("share-0", "1", sharingTeam)
	c.addPod("share-1", "1", sharingTeam)
	c.addPod("train-0", "1", fromTemplate)
	c.awaitHolders("share-0", "share-1", "train-0")

	c.addPod("train-1", "1", fromTemplate)
	c.awaitRefusal("train-1", "2 cannot allocate all claims")
	b.awaitServed("/metrics", `berth_waiting_pods{reason="devices"} 1`)
	b.awaitServed("/plan.json", `"pending": 1`, "cannot allocate all claims")
	c.deletePod("share-0")
	c.deletePod("share-1")
	c.awaitHolders("train-0", "train-1")

	c.addPod("classic", "1", func(p *corev1.Pod) {
		p.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceName("example.com/" + c.namespace): resource.MustParse("1")}
	})
	c.awaitRefusal("classic", "cannot allocate all claims")
	c.addDeviceNode("n2", 1)
	c.awaitHolders("classic", "train-0", "train-1")
	status := c.pod("classic").Status.ExtendedResourceClaimStatus
	if status == nil || !slices.ContainsFunc(c.deviceClaims(), func(claim resourcev1.ResourceClaim) bool {
		return claim.Name == status.ResourceClaimName && claim.Spec.Devices.Requests[0].Name == status.RequestMappings[0].RequestName
	}) {
		t.Errorf("the pod's status has %+v, which is no claim's request", status)
	}
	c.deletePod("classic")
	c.awaitHolders("train-0", "train-1")
	b.stop()
}

func TestDevicesAreGivenBackWhenABindingFails(t *testing.T) {
	c := newDeviceCluster(t)
	c.addDeviceNode("n1", 1)
	c.addPod("unlucky", "1", fromTemplate)
	c.start(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/unlucky/binding") {
			http.Error(w, "a webhook says no", http.StatusForbidden)
			return
		}
		server.ServeHTTP(w, r)
	})
	c.awaitEvent("unlucky", "FailedScheduling", "Binding to n1 failed (attempt 1)")
	c.addPod("next", "1", sharingTeam)
	c.awaitHolders("next")
	c.awaitRefusal("unlucky", "cannot allocate all claims")
}

func TestDevicesWaitForTheirBindingConditions(t *testing.T) {
	c := newDeviceCluster(t)
	c.addDeviceNode("n1", 1, "Attached")
	c.addPod("app", "1", sharingTeam)
	c.start(passThrough)
	report := func(condition string) {
		c.await("the driver to report "+condition, func() error {
			claim := &c.deviceClaims()[0]
			if node := c.pod("app").Spec.NodeName; node != "" {
				t.Fatalf("the pod is bound to %s, and its device is not attached", node)
			}
			if claim.Status.Allocation == nil || claim.Status.Devices != nil {
				return errors.New("there is no new allocation")
			}
			claim.Status.Devices = []resourcev1.AllocatedDeviceStatus{{
				Driver: c.namespace + ".example.com", Pool: "n1", Device: "gpu-0",
				Conditions: []metav1.Condition{{Type: condition, Status: metav1.ConditionTrue, Reason: "Test", LastTransitionTime: metav1.Now()}},
			}}
			_, err := c.Client.ResourceV1().ResourceClaims(c.namespace).UpdateStatus(t.Context(), claim, metav1.UpdateOptions{})
			return err
		})
	}
	report("Broken")
	c.awaitEvent("app", "FailedScheduling", "reports Broken for a device of ResourceClaim team")
	report("Attached")
	c.awaitHolders("app")
}

// delayed keeps the first request whose path has a suffix from the server, for as long as the test likes.
type delayed struct {
	suffix string
	send   atomic.Pointer[func() int]
}

func (d *delayed) intercept(w http.ResponseWriter, r *http.Request, server http.Handler) {
	if !strings.HasSuffix(r.URL.Path, d.suffix) {
		server.ServeHTTP(w, r)
		return
	}
	request := detached(r)
	d.send.CompareAndSwap(nil, new(func() int {
		answer := httptest.NewRecorder()
		server.ServeHTTP(answer, request)
		return answer.Code
	}))
	<-r.Context().Done()
}

func (d *delayed) awaitCaught(t *testing.T) {
	t.Helper()
	rig.Eventually(t, "a request to "+d.suffix, func() error {
		if d.send.Load() == nil {
			return errors.New("there is none")
		}
		return nil
	})
}

func (d *delayed) expectRefused(t *testing.T) {
	t.Helper()
	if status := (*d.send.Load())(); status != http.StatusConflict {
		t.Errorf("the late request to %s got status %d", d.suffix, status)
	}
}

func TestDevicesSurviveAKillBetweenAllocationAndBinding(t *testing.T) {
	c, binding := newDeviceCluster(t), &delayed{suffix: "/first/binding"}
	c.addDeviceNode("n1", 1)
	c.addPod("first", "1", fromTemplate)
	b := c.start(binding.intercept)
	binding.awaitCaught(t)
	b.Kill()
	c.addPod("pushy", "1", sharingTeam, urgent)
	c.start(passThrough)
	c.awaitHolders("pushy")
	binding.expectRefused(t)
	c.deletePod("pushy")
	c.awaitHolders("first")
}

func TestDevicesAreSafeFromAnOldLeadersLateAllocation(t *testing.T) {
	c, allocation := newDeviceCluster(t), &delayed{suffix: "/resourceclaims/team/status"}
	c.addDeviceNode("n1", 1)
	leader := c.replica(allocation.intercept)
	standby := c.replica(passThrough)
	c.addPod("first", "1", sharingTeam)
	allocation.awaitCaught(t)
	leader.Kill()
	// With its pod gone, only the new leader's fence changes the claim.
	c.deletePod("first")
	c.addPod("second", "1", fromTemplate)
	c.awaitHolders("second")
	standby.awaitServed("/metrics", "berth_leader 1")
	allocation.expectRefused(t)
	c.awaitHolders("second")
}

func TestDevicesThatCannotBeReadHoldUpOnlyTheirPods(t *testing.T) {
	c := newDeviceCluster(t)
	c.addDeviceNode("n1", 1)
	role, err := c.Client.RbacV1().ClusterRoles().Get(t.Context(), "berth", metav1.GetOptions{})
	c.check(err)
	role.ObjectMeta = metav1.ObjectMeta{Name: "older"}
	role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return rule.APIGroups[0] == resourcev1.GroupName })
	_, err = c.Client.RbacV1().ClusterRoles().Create(t.Context(), role, metav1.CreateOptions{})
	c.check(err)
	c.Kubectl(t, "create", "clusterrolebinding", "older", "--clusterrole=older", "--serviceaccount=kube-system:older")
	c.Kubectl(t, "create", "--namespace=kube-system", "serviceaccount", "older")
	c.addPod("train", "1", sharingTeam)
	c.addPod("web-0", "1")
	b := c.launch("older", passThrough, "schedule").awaitReady()
	c.awaitBound("web-0", "n1")
	c.awaitRefusal("train", "without permission to list and watch resourceclaims.resource.k8s.io")
	b.stop()

	c.addPod("web-1", "1")
	c.start(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		r.URL.Path = strings.Replace(r.URL.Path, "/resource.k8s.io/v1/", "/resource.k8s.io/v0/", 1)
		server.ServeHTTP(w, r)
	})
	c.awaitBound("web-1", "n1")
	c.awaitRefusal("train", "the cluster does not serve resource.k8s.io/v1")
}
