//go:build integration

package schedule

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func claim(name, class string) string {
	return fmt.Sprintf(`
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: %s}
spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`, name, class)
}

func volume(name, class, node, claimRef string) string {
	return fmt.Sprintf(`
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: %s}
spec:
  storageClassName: %s
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  local: {path: /data}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%s]}]}]}}
  claimRef: %s`, name, class, node, claimRef)
}

func mounting(claim string) trait {
	return func(p *corev1.Pod) {
		p.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
		}}}
	}
}

func (c *cluster) claim(name string) *corev1.PersistentVolumeClaim {
	c.t.Helper()
	claim, err := c.Client.CoreV1().PersistentVolumeClaims(c.namespace).Get(c.t.Context(), name, metav1.GetOptions{})
	c.check(err)
	return claim
}

func TestExistingVolumesAreBoundWhereTheirPodsGo(t *testing.T) {
	c := newCluster(t)
	for _, node := range []string{"n1", "n2", "n3"} {
		c.addNode(node, "4")
	}
	c.apply(volume(c.namespace+"-n1", "local", "n1", "null") + volume(c.namespace+"-n2", "local", "n2", "null") + claim("db-0", "local") + claim("db-1", "local") + claim("db-2", "local"))
	names := []string{"db-0", "db-1", "db-2"}
	for _, name := range names {
		c.addPod(name, "1", mounting(name))
	}
	c.start(passThrough)
	left := c.awaitCounts("db", 2, 1)[0]
	c.awaitRefusal(left, "didn't find available persistent volumes to bind")
	c.apply(volume(c.namespace+"-n3", "local", "n3", "null"))
	c.awaitBound(left, "n3")
	for _, name := range names {
		if node, volume := c.pod(name).Spec.NodeName, c.claim(name).Spec.VolumeName; volume != c.namespace+"-"+node {
			t.Errorf("%s is on %s, with volume %q", name, node, volume)
		}
	}

	c.addPod("early", "1", mounting("late"))
	c.awaitRefusal("early", `persistentvolumeclaim "late" not found`)
	c.apply(claim("late", "manual"))
	c.awaitRefusal("early", "pod has unbound immediate PersistentVolumeClaims")
	c.apply(volume(c.namespace+"-late", "manual", "n2", "{namespace: "+c.namespace+", name: late}"))
	c.awaitBound("early", "n2")
}

// The test plays the provisioner.
func TestAVolumeIsProvisionedBeforeItsPodIsBound(t *testing.T) {
	const selectedNode = "volume.kubernetes.io/selected-node"
	c := newCluster(t)
	c.addNode("a1", "8", corev1.LabelTopologyZone+"=a")
	c.addNode("b1", "2", corev1.LabelTopologyZone+"=b")
	b := c.start(passThrough)
	c.addPod("db", "1", func(p *corev1.Pod) {
		template := &corev1.PersistentVolumeClaimTemplate{Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: new("zonal"), AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		}}
		p.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: template}}}}
	})
	awaitSelected := func() {
		t.Helper()
		b.awaitServed("/metrics", `berth_waiting_pods{reason="provisioning"} 1`)
		c.await("a selected node", func() error {
			if node := c.claim("db-data").Annotations[selectedNode]; node != "b1" {
				return errors.New("it is " + node)
			}
			return nil
		})
	}
	awaitSelected()
	// Taking the annotation off is how a provisioner asks for another try.
	c.kubectl("annotate", "persistentvolumeclaim", "db-data", selectedNode+"-")
	b.awaitLogged("the provisioner gave up on this node")
	awaitSelected()

	c.addPod("rival", "2", selecting(corev1.LabelHostname, "b1"))
	c.awaitRefusal("rival", "1 Insufficient cpu")
	if node := c.pod("db").Spec.NodeName; node != "" {
		t.Fatalf("db is on %s before it has a volume", node)
	}
	c.apply(volume(c.namespace+"-made", "zonal", "b1", fmt.Sprintf("{namespace: %s, name: db-data, uid: %s}", c.namespace, c.claim("db-data").UID)))
	c.awaitBound("db", "b1")
}
