// Package conformance tests berth against Kubernetes' own code. It is a module of
// its own so that k8s.io/kubernetes never reaches the product's go.mod.
//
// Each seed is a subtest, so one that fails can be run alone:
//
//	go test -run 'TestPlacement/seed=17$'
package conformance
