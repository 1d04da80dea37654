package berth_test

import (
	"context"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth"
)

func Example() {
	ctx := context.Background()
	cluster, err := berth.Load(ctx, berth.Input{Desired: []berth.Source{berth.Files("examples/shop")}})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := cluster.Plan(ctx, berth.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Verdict, plan.Summary.Placed)
	// Output: ok 28
}

func ExampleCluster_Why() {
	ctx := context.Background()
	cluster, err := berth.Load(ctx, berth.Input{Desired: []berth.Source{berth.Files("examples/shop")}})
	if err != nil {
		log.Fatal(err)
	}
	why, err := cluster.Why(ctx, "web", berth.Options{Lose: []string{"zone=eu-1a"}})
	if err != nil {
		log.Fatal(err)
	}
	web := why.Workloads[0]
	fmt.Println(why.Verdict, web.Pending, "pending")
	fmt.Println("the first fix places", web.Fixes[0].Places)
	// Output:
	// bad 2 pending
	// the first fix places 2
}

func ExampleCluster_Capacity() {
	ctx := context.Background()
	cluster, err := berth.Load(ctx, berth.Input{Desired: []berth.Source{berth.Files("examples/shop")}})
	if err != nil {
		log.Fatal(err)
	}
	capacity, err := cluster.Capacity(ctx, berth.CapacityOptions{Survive: []string{"zone"}})
	if err != nil {
		log.Fatal(err)
	}
	for _, failure := range capacity.Failures {
		fmt.Println(failure.Name, failure.Survives)
	}
	// Output:
	// eu-1a false
	// eu-1b false
	// eu-1c false
}

func ExamplePlacer() {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node-1"}}
	node.Status.Allocatable = corev1.ResourceList{"cpu": resource.MustParse("2"), "pods": resource.MustParse("110")}
	cluster, err := berth.Load(context.Background(), berth.Input{Current: []berth.Source{berth.Objects(node)}})
	if err != nil {
		log.Fatal(err)
	}
	placer := cluster.Placer()
	place := func(name, cpu string) {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}}
		requests := corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse(cpu)}}
		pod.Spec.Containers = []corev1.Container{{Name: "app", Image: "app:1", Resources: requests}}
		decision, err := placer.Place(pod)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(name+":", decision.Node+decision.Message)
	}

	undo := placer.Checkpoint()
	place("first", "1500m")
	place("second", "1")
	undo()
	place("second", "1")
	// Output:
	// first: node-1
	// second: 0/1 nodes are available: 1 Insufficient cpu.
	// second: node-1
}
