//go:build integration

package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// daemon is a program that runs until it is stopped.
type daemon struct {
	name    string
	log     string
	process *os.Process
	exited  chan struct{}
}

// daemons are the programs of one rig, in the order that they started.
type daemons []*daemon

// start runs command with its home and its log in dir.
func (all *daemons) start(name, dir string, command *exec.Cmd) (*daemon, error) {
	log, err := os.Create(filepath.Join(dir, name+".log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command.Env = Environment(dir, command.Env...)
	command.Dir, command.Stdout, command.Stderr = dir, log, log
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	// A test binary that times out or is interrupted runs no clean-up.
	command.SysProcAttr.Pdeathsig = syscall.SIGKILL
	if err := command.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	d := &daemon{name: name, log: log.Name(), process: command.Process, exited: make(chan struct{})}
	go func() {
		_ = command.Wait() // Any exit is a failure until stop, and none is afterwards.
		close(d.exited)
	}()
	*all = append(*all, d)
	return d, nil
}

// stop kills outright, since nothing that a rig holds is worth saving.
func (all daemons) stop() {
	for _, d := range slices.Backward(all) {
		_ = d.process.Kill() // It fails only if the process has gone already.
		<-d.exited
	}
}

// alive fails, for good, once any of them has exited.
func (all daemons) alive() error {
	for _, d := range all {
		select {
		case <-d.exited:
			return fmt.Errorf("%w: %s exited; its log ends:\n%s", errHopeless, d.name, d.logTail())
		default:
		}
	}
	return nil
}

// await polls for as long as there is someone to answer.
func (all daemons) await(goal string, attempt func() error) error {
	return poll(goal, func() error {
		if err := all.alive(); err != nil {
			return err
		}
		return attempt()
	})
}

func (d *daemon) logTail() string {
	content, err := os.ReadFile(d.log)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(content)), "\n")
	return strings.Join(lines[max(0, len(lines)-15):], "\n")
}
