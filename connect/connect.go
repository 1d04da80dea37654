// Package connect makes sources of live clusters, for [berth.Load] and [berth.Snapshot].
// They only read. Unlike package berth, it finds its settings as kubectl and docker do,
// in the user's files and environment.
package connect

import (
	"github.com/berth-scheduler/berth"
	"github.com/berth-scheduler/berth/internal/input/live"
	kubeclient "github.com/berth-scheduler/berth/internal/platform/kube/client"
	"github.com/berth-scheduler/berth/internal/platform/load"
	swarmclient "github.com/berth-scheduler/berth/internal/platform/swarm/client"
)

// ErrUnavailable matches the errors that mean there is no cluster to read, as opposed to one that answered with a refusal.
var ErrUnavailable = live.ErrUnavailable

// Kubernetes reads the cluster of a kubeconfig and one of its contexts. An empty argument means what it does to kubectl.
func Kubernetes(kubeconfig, context string) berth.Source {
	return berth.Source(load.Live(func(bool) (live.Cluster, error) { return kubeclient.Find(kubeconfig, context) }))
}

// Swarm reads the swarm of the manager at a host (unix://, tcp:// or ssh://). An empty host means what it does to docker.
func Swarm(host string) berth.Source {
	return berth.Source(load.Live(func(bool) (live.Cluster, error) { return swarmclient.Find(host) }))
}

// Default is for [berth.Input.Fallback]. It reads the default swarm if the other sources are for Swarm,
// and otherwise the default Kubernetes cluster.
func Default() berth.Source {
	return berth.Source(load.Live(func(forSwarm bool) (live.Cluster, error) {
		if forSwarm {
			return swarmclient.Find("")
		}
		return kubeclient.Find("", "")
	}))
}
