package serve

import (
	"sync"
	"time"
)

// Throttle keeps a function's value for ten times as long as it took to make, so
// that no number of readers can have it use more than a tenth of a core.
func Throttle[T any](compute func() (T, error)) func() (T, error) {
	var mutex sync.Mutex
	var kept T
	var until time.Time
	return func() (T, error) {
		mutex.Lock()
		defer mutex.Unlock()
		began := time.Now()
		if began.Before(until) {
			return kept, nil
		}
		value, err := compute()
		if err == nil {
			kept = value
			until = began.Add(10 * time.Since(began))
		}
		return value, err
	}
}
