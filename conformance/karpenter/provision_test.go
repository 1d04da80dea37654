package karpenter

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	provisioning "sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/options"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/berth-scheduler/berth/api"
	fixtures "github.com/berth-scheduler/berth/internal/testkit/estate"
)

// bought is one node that Karpenter asks for, as the cheapest type that it leaves the cloud to choose from.
type bought struct {
	pool, zone string
	fixtures.Type
}

// cluster answers the two calls that Karpenter's scheduler makes to count the pods that run already.
type cluster struct {
	client.Client
	pods  []corev1.Pod
	nodes []bought
}

func nodeName(number int) string { return fmt.Sprint("claim-", number, "-1") }

func (c cluster) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	selector, pods := new(client.ListOptions).ApplyOptions(options).LabelSelector, list.(*corev1.PodList)
	pods.Items = slices.DeleteFunc(slices.Clone(c.pods), func(pod corev1.Pod) bool { return !selector.Matches(labels.Set(pod.Labels)) })
	return nil
}

func (c cluster) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	for number, node := range c.nodes {
		if nodeName(number) == key.Name {
			into.SetName(key.Name)
			into.SetLabels(map[string]string{corev1.LabelHostname: key.Name, corev1.LabelTopologyZone: node.zone, poolLabel: node.pool})
			into.(*corev1.Node).Spec.Taints = taintsOf(node.pool)
			return nil
		}
	}
	return fmt.Errorf("there is no node %s", key.Name)
}

type noEvents struct{}

func (noEvents) Publish(...events.Event) {}

func (e *estate) karpenterPools() (pools []*karpv1.NodePool) {
	for _, name := range e.pools {
		pool := &karpv1.NodePool{
			TypeMeta: metav1.TypeMeta{APIVersion: "karpenter.sh/v1", Kind: "NodePool"}, ObjectMeta: metav1.ObjectMeta{Name: name},
		}
		pool.Spec.Template.Labels = map[string]string{poolLabel: name}
		pool.Spec.Template.Spec = karpv1.NodeClaimTemplateSpec{
			Taints: taintsOf(name), NodeClassRef: &karpv1.NodeClassReference{Group: "example.com", Kind: "Class", Name: "default"},
			Requirements: []karpv1.NodeSelectorRequirementWithMinValues{
				{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: zones},
				{Key: karpv1.CapacityTypeLabelKey, Operator: corev1.NodeSelectorOpIn, Values: []string{karpv1.CapacityTypeOnDemand}},
			},
		}
		pools = append(pools, pool)
	}
	return pools
}

func instanceType(t fixtures.Type) *cloudprovider.InstanceType {
	in := func(key string, values ...string) *scheduling.Requirement {
		return scheduling.NewRequirement(key, corev1.NodeSelectorOpIn, values...)
	}
	onDemand := in(karpv1.CapacityTypeLabelKey, karpv1.CapacityTypeOnDemand)
	it := &cloudprovider.InstanceType{
		Name: t.Name, Capacity: amounts(t.Millicores, t.MiB), Overhead: &cloudprovider.InstanceTypeOverhead{},
		Requirements: scheduling.NewRequirements(in(corev1.LabelInstanceTypeStable, t.Name), in(corev1.LabelTopologyZone, zones...), onDemand),
	}
	it.Capacity[corev1.ResourcePods] = *resource.NewQuantity(maxPods, resource.DecimalSI)
	for _, zone := range zones {
		it.Offerings = append(it.Offerings, &cloudprovider.Offering{
			Requirements: scheduling.NewRequirements(in(corev1.LabelTopologyZone, zone), onDemand), Price: t.Price, Available: true,
		})
	}
	return it
}

func podOf(template corev1.PodTemplateSpec, name string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: *template.ObjectMeta.DeepCopy(), Spec: *template.Spec.DeepCopy()}
	pod.Name, pod.UID = name, types.UID(name)
	return pod
}

// provision has Karpenter's scheduler take, as one batch, the pods that a plan on some nodes leaves waiting. With no plan, that is all.
func (e *estate) provision(t *testing.T, existing []bought, plan *api.Plan) (nodes []bought) {
	t.Helper()
	var pods, daemons []*corev1.Pod
	running := cluster{nodes: existing}
	for _, d := range e.deployments {
		waiting := int(*d.Spec.Replicas)
		if plan != nil {
			placed := plan.Workloads[slices.IndexFunc(plan.Workloads, func(w *api.Workload) bool { return w.Name == d.Name })]
			waiting = placed.Pending
			for _, on := range placed.Nodes {
				for range on.Value {
					pod := podOf(d.Spec.Template, fmt.Sprint("running-", len(running.pods)))
					pod.Spec.NodeName = on.Name
					running.pods = append(running.pods, *pod)
				}
			}
		}
		for range waiting {
			// Among pods of one size Karpenter goes by age and then by UID, so these are in the order of the files.
			pods = append(pods, podOf(d.Spec.Template, fmt.Sprintf("pod-%04d", len(pods))))
		}
	}
	for _, d := range e.daemons {
		daemons = append(daemons, podOf(d.Spec.Template, d.Name))
	}
	pools, typesOf := e.karpenterPools(), map[string][]*cloudprovider.InstanceType{}
	for _, pool := range e.pools {
		for _, offered := range e.types {
			typesOf[pool] = append(typesOf[pool], instanceType(offered))
		}
	}
	ctx := options.ToContext(logr.NewContext(t.Context(), logr.Discard()), &options.Options{})
	known := state.NewCluster(clock.RealClock{}, running, nil)
	topology, err := provisioning.NewTopology(ctx, running, known, nil, pools, typesOf, pods)
	if err != nil {
		t.Fatal(err)
	}
	scheduler := provisioning.NewScheduler(ctx, running, pools, known, nil, topology, typesOf, daemons,
		noEvents{}, clock.RealClock{}, nil, nil)
	results, err := scheduler.Solve(ctx, pods)
	if err != nil || len(results.PodErrors) > 0 {
		t.Fatalf("Karpenter leaves %d pods without a node: %v", len(results.PodErrors), err)
	}
	for i, claim := range results.NewNodeClaims {
		cheapest := claim.InstanceTypeOptions.OrderByPrice(claim.Requirements)[0]
		// Where Karpenter leaves the zone open, the cloud picks one.
		open := claim.Requirements.Get(corev1.LabelTopologyZone)
		allowed := slices.DeleteFunc(slices.Clone(zones), func(zone string) bool { return !open.Has(zone) })
		at := slices.IndexFunc(e.types, func(t fixtures.Type) bool { return t.Name == cheapest.Name })
		nodes = append(nodes, bought{claim.NodePoolName, allowed[i%len(allowed)], e.types[at]})
	}
	return nodes
}
