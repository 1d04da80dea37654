package connect_test

import (
	"context"
	"fmt"
	"log"

	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/connect"
)

// This sizes the workloads of some files, and checks the new values against a live cluster.
func Example() {
	ctx := context.Background()
	cluster, err := berth.Load(ctx, berth.Input{
		Current: []berth.Source{connect.Kubernetes("", "prod")},
		Desired: []berth.Source{berth.Files("deploy")},
	})
	if err != nil {
		log.Fatal(err)
	}
	history, err := connect.Prometheus(connect.PrometheusOptions{URL: "http://localhost:9090"})
	if err != nil {
		log.Fatal(err)
	}
	sizes, err := cluster.Rightsize(ctx, berth.RightsizeOptions{History: history})
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range sizes.Recommendations {
		fmt.Println(r.Workload, r.Container, r.Final().Requests)
	}
}
