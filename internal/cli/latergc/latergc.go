// Package latergc puts off the first garbage collection until the heap has grown. Starting up and reading make much short-lived
// garbage while the heap is small, and would otherwise pay for a dozen cycles. The heap that grows meanwhile gets huge pages.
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
	// ownLimit and ownPercent are the user's GOMEMLIMIT and GOGC, or the runtime's defaults.
	ownLimit   = debug.SetMemoryLimit(-1)
	ownPercent = debug.SetGCPercent(-1)
	// afterCollection brings those back, and sets collected.
	afterCollection runtime.Cleanup
	collected       bool
)

func init() { putOffCollection() }

func putOffCollection() {
	debug.SetMemoryLimit(min(ownLimit, usually))
	// Nothing refers to this object, so the next collection frees it.
	afterCollection = runtime.AddCleanup(new([64]byte), func(struct{}) {
		lock.Lock()
		defer lock.Unlock()
		collected = true
		debug.SetGCPercent(ownPercent)
		debug.SetMemoryLimit(ownLimit)
	}, struct{}{})
}

// ObjectsRead readies the heap for as large a cluster as their count shows.
func ObjectsRead(count int) {
	const medium, large = 500, 30_000
	if count != medium && count != large {
		return
	}
	lock.Lock()
	defer lock.Unlock()
	switch {
	case collected:
	case count == large:
		debug.SetMemoryLimit(min(ownLimit, forLargeCluster))
	case ownLimit > usually:
		// The collection that this takes is of a small heap, and does not count as the first.
		afterCollection.Stop()
		debug.SetMemoryLimit(ownLimit)
		useHugePages(usually)
		putOffCollection()
	}
}
