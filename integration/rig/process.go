//go:build integration

package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// Process is a scheduler that a test or a benchmark starts and stops itself.
type Process struct {
	daemon  *daemon
	command *exec.Cmd
}

// StartProcess runs a program with its home and its log in dir.
func StartProcess(dir, program string, args ...string) (*Process, error) {
	command := exec.Command(program, args...)
	d, err := new(daemons).start(filepath.Base(program), dir, command)
	return &Process{d, command}, err
}

// PID returns the process's ID.
func (p *Process) PID() int { return p.daemon.process.Pid }

// Signal sends it a signal.
func (p *Process) Signal(signal os.Signal) error { return p.daemon.process.Signal(signal) }

// Kill ends it outright, unless it has ended.
func (p *Process) Kill() { daemons{p.daemon}.stop() }

// Alive fails once it has exited.
func (p *Process) Alive() error { return daemons{p.daemon}.alive() }

// Wait returns its exit status.
func (p *Process) Wait() (int, error) {
	select {
	case <-p.daemon.exited:
		return p.command.ProcessState.ExitCode(), nil
	case <-time.After(patience):
		return 0, fmt.Errorf("%s does not exit; its log ends:\n%s", p.daemon.name, p.daemon.logTail())
	}
}

// Log returns all that it has printed.
func (p *Process) Log() string {
	content, _ := os.ReadFile(p.daemon.log) // it was made before the process was
	return string(content)
}
