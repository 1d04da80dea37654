// Package latergc puts off the first garbage collection until the heap has grown. Starting up and reading make much short-lived
// garbage while the heap is small, and would otherwise pay for a dozen cycles. Importing it is enough.
//
// It is a package of its own so that this happens before Kubernetes' packages are initialised.
package latergc

import (
	"runtime"
	"runtime/debug"
)

const firstCollectionAt = 128 << 20

func init() {
	percent, limit := debug.SetGCPercent(-1), debug.SetMemoryLimit(-1)
	debug.SetMemoryLimit(min(limit, firstCollectionAt))
	// Nothing refers to this object, so the first collection frees it.
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(limit)
	}, struct{}{})
}
