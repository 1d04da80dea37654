// Package state is what `up` stores, so that the next one can adopt its replicas, find their
// volumes and know which have finished.
// It holds no environment, command or file of theirs.
package state
