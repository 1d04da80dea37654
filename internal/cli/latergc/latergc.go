// Package latergc puts off the first garbage collection until the heap has grown. Starting up and reading make much short-lived
// garbage while the heap is small, and would otherwise pay for a dozen cycles.
//
// It is a package of its own so that this happens before Kubernetes' packages are initialised.
package latergc

import (
	"runtime"
	"runtime/debug"
	"sync"
)

// The first collection comes when the runtime has so many bytes. Most of what reading a large cluster allocates is kept,
// so collecting during that would free little.
const (
	usually         = 128 << 20
	forLargeCluster = 416 << 20
)

var (
	lock sync.Mutex
	// ownLimit is the user's GOMEMLIMIT, or the runtime's default.
	ownLimit  = debug.SetMemoryLimit(-1)
	collected bool
)

func init() {
	percent := debug.SetGCPercent(-1)
	debug.SetMemoryLimit(min(ownLimit, usually))
	// Nothing refers to this object, so the first collection frees it.
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		lock.Lock()
		defer lock.Unlock()
		collected = true
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(ownLimit)
	}, struct{}{})
}

// ObjectsRead puts the first collection off further, once their count shows that the cluster is a large one.
func ObjectsRead(count int) {
	const large = 30_000
	if count != large {
		return
	}
	lock.Lock()
	defer lock.Unlock()
	if !collected {
		debug.SetMemoryLimit(min(ownLimit, forLargeCluster))
	}
}
