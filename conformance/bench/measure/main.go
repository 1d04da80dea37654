// Measure runs a command with its output passed on, and then writes the CPU
// nanoseconds and the peak resident bytes that it used to standard error.
//
// It is a program of its own because Linux starts a child's peak memory at its
// parent's, and the benchmark, with kube-scheduler inside, is bigger than berth.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: measure COMMAND [ARGUMENT...]")
		os.Exit(2)
	}
	command := exec.Command(os.Args[1], os.Args[2:]...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	if err := command.Run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	state := command.ProcessState
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	fmt.Fprintf(os.Stderr, "\n%d %d\n", state.UserTime()+state.SystemTime(), peak)
}
