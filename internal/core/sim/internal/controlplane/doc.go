// Package controlplane simulates an orchestrator: its controllers, its scheduling queue and the Eviction API.
// It decides which replicas exist and when each is tried. The engine chooses their nodes.
//
// Each type owns one level of the state:
//
//   - A Baseline is the cluster as the inputs show it. All trials of a plan start from it.
//   - A Trial is one simulated cluster. Settle runs it until nothing moves.
//   - A WorkloadState is one workload in a trial: its replicas, its queue of those without a node, and its controller.
//   - A controller decides what to create and delete, and acts only through its WorkloadState.
//   - A Session plays events on a settled trial, and undoes them. Read journal.go before adding a field to any of these.
//
// Fields are exported for package sim to read. Only this package writes them.
package controlplane
