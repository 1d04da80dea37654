package measure

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
	"github.com/berth-scheduler/berth/internal/daemon/host/launch"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// Run runs the command on berth's own standard streams, and leaves nothing of it behind.
func Run(options *Options) (*api.Run, error) {
	path, err := exec.LookPath(options.Command[0])
	if lookup, ok := errors.AsType[*exec.Error](err); ok {
		return nil, notRunnable(options.Command[0], lookup.Err)
	}
	// From here on, a signal must not end berth with its cgroup still there.
	signals := catchSignals()
	defer signal.Stop(signals)
	limits := cgroup.Limits{CPU: options.Limits.CPU, Memory: options.Limits.Memory, PIDs: options.PIDs, KillTogether: true}
	// The kubelet's least weight would starve a command beside ordinary processes, and spoil the measurement.
	if options.Requests.CPU > 0 {
		limits.Shares = cgroup.Shares(options.Requests.CPU)
	}
	tree, err := cgroup.Open("berth-run-"+strings.ToLower(rand.Text()[:8]), cgroup.Place{Parent: options.CgroupParent}, limits)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err := tree.Close(); err != nil {
			options.Warn(err.Error())
		}
	}()
	request := launch.Request{
		Path: path, Args: options.Command, Env: os.Environ(), ProcsFiles: tree.ProcsFiles(),
		OOMScoreAdj: spec.OOMScoreAdj(options.QoS(), options.Requests.Memory, tree.MachineMemory().Capacity),
	}
	if options.Files > 0 {
		request.Rlimits = []launch.Rlimit{{Name: "nofile", Soft: uint64(options.Files), Hard: uint64(options.Files)}}
	}
	// The kernel sends Pdeathsig when the starting thread ends, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	command := &exec.Cmd{
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, ExtraFiles: inherited(),
		SysProcAttr: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL},
	}
	warning, err := launch.Start(command, request)
	if refused, ok := errors.AsType[*launch.ExecError](err); ok {
		return nil, notRunnable(options.Command[0], refused.Errno)
	} else if err != nil {
		return nil, err
	}
	if warning != "" {
		options.Warn(warning)
	}
	return follow(command, tree.Group, signals, options)
}

func notRunnable(name string, cause error) error {
	if pathError, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = pathError.Err
	}
	status := 126
	if errors.Is(cause, exec.ErrNotFound) || errors.Is(cause, fs.ErrNotExist) {
		status = 127
	}
	return &NotRunnable{status, fmt.Errorf("cannot run %s: %w", name, cause)}
}

// inherited returns the files after stderr that berth was given, as by `3>log`, so that they keep their numbers.
func inherited() (files []*os.File) {
	for fd := uintptr(3); ; fd++ {
		if flags, err := unix.FcntlInt(fd, unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 {
			return files
		}
		files = append(files, os.NewFile(fd, "inherited"))
	}
}

func catchSignals() chan os.Signal {
	// A reader of stderr that goes away must not take berth with it, or the command's exit status.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	signals := make(chan os.Signal, 16)
	for _, s := range []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM} {
		// What is ignored, as under nohup, stays so for the command.
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	return signals
}

// fromKeyboard reports whether the terminal has sent this signal to the command as well.
func fromKeyboard(s os.Signal) bool {
	for fd := range 3 {
		if group, err := unix.IoctlGetUint32(fd, unix.TIOCGPGRP); err == nil && int(group) == unix.Getpgrp() {
			return s == unix.SIGINT || s == unix.SIGQUIT
		}
	}
	return false
}

func follow(command *exec.Cmd, group cgroup.Group, signals <-chan os.Signal, options *Options) (*api.Run, error) {
	var record recorder
	started, ended := time.Now(), make(chan error, 1)
	go func() { ended <- command.Wait() }()
	for {
		// Samples start close together, so that a short run has some.
		next := min(max(time.Since(started)/4, 5*time.Millisecond), 100*time.Millisecond)
		select {
		case s := <-signals:
			if !fromKeyboard(s) {
				_ = command.Process.Signal(s) // it may just have ended
			}
		case <-time.After(next):
			// A failure that lasts is reported at the end.
			if sample, err := group.Sample(); err == nil {
				record.add(time.Since(started), sample)
			}
		case err := <-ended:
			if command.ProcessState == nil {
				return nil, err
			}
			sample, err := group.Sample()
			if err != nil {
				return nil, fmt.Errorf("the command has ended, but its cgroup cannot be read: %w", err)
			}
			record.add(time.Since(started), sample)
			report := record.report(options, launch.ExitCode(command.ProcessState))
			if status := command.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
				report.Signal = unix.SignalName(status.Signal())
			}
			if refused := group.RefusedForks(); refused > 0 && options.PIDs > 0 {
				report.Notes = append(report.Notes,
					fmt.Sprintf("it reached the limit of %d PIDs, which refused %d new processes or threads", options.PIDs, refused))
			}
			return report, nil
		}
	}
}
