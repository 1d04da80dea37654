// Package shim is a copy of berth that is the parent of one process. It saves that
// process's output and exit code, so both survive the death of up. It holds a lock for
// as long as it lives, which tells whether it does with no fear of a reused PID.
//
// It imports little, so that it takes over before the rest of berth is set up.
package shim
