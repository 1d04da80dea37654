package launch

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Self is this very program, even if its file has since been replaced.
const Self = "/proc/self/exe"

const launcherName = "berth-launch"

// Request is a command and its limits. It travels over a socket, as Env may hold secrets.
type Request struct {
	Path      string
	Args, Env []string
	Dir       string
	// ProcsFiles are the cgroup.procs files to join.
	ProcsFiles  []string
	OOMScoreAdj int
	Rlimits     []Rlimit
}

// Rlimit is one of setrlimit's limits.
type Rlimit struct {
	Name       string
	Soft, Hard uint64
}

var rlimits = map[string]int{
	"core": unix.RLIMIT_CORE, "cpu": unix.RLIMIT_CPU, "data": unix.RLIMIT_DATA, "fsize": unix.RLIMIT_FSIZE, "locks": unix.RLIMIT_LOCKS,
	"memlock": unix.RLIMIT_MEMLOCK, "msgqueue": unix.RLIMIT_MSGQUEUE, "nice": unix.RLIMIT_NICE, "nofile": unix.RLIMIT_NOFILE,
	"nproc": unix.RLIMIT_NPROC, "rss": unix.RLIMIT_RSS, "rtprio": unix.RLIMIT_RTPRIO, "rttime": unix.RLIMIT_RTTIME,
	"sigpending": unix.RLIMIT_SIGPENDING, "stack": unix.RLIMIT_STACK,
}

// status is what the launcher tells its parent. The socket closes when the command starts.
type status struct {
	Warning, Error string
	ExecErrno      syscall.Errno
}

// ExecError is the kernel's refusal of the command itself, as opposed to its limits.
type ExecError struct {
	Path  string
	Errno syscall.Errno
}

func (e *ExecError) Error() string { return e.Path + ": " + e.Errno.Error() }
func (e *ExecError) Unwrap() error { return e.Errno }

// Start runs the request with the streams and attributes of command. When it returns
// with no error, the command is running and the caller must wait for it.
func Start(command *exec.Cmd, request Request) (warning string, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	ours := os.NewFile(uintptr(fds[0]), "launcher")
	theirs := os.NewFile(uintptr(fds[1]), "launcher")
	defer ours.Close()
	command.Path = Self
	command.Args = []string{launcherName, strconv.Itoa(3 + len(command.ExtraFiles))}
	command.Env = []string{}
	command.ExtraFiles = append(command.ExtraFiles, theirs)
	err = command.Start()
	theirs.Close()
	if err != nil {
		return "", err
	}
	err = gob.NewEncoder(ours).Encode(request)
	for decoder := gob.NewDecoder(ours); err == nil; {
		var s status
		err = decoder.Decode(&s)
		switch {
		case errors.Is(err, io.EOF):
			return warning, nil
		case s.ExecErrno != 0:
			err = &ExecError{request.Path, s.ExecErrno}
		case s.Error != "":
			err = errors.New(s.Error)
		default:
			warning = s.Warning
		}
	}
	_ = command.Process.Kill() // it has most likely ended by itself
	_ = command.Wait()
	return "", err
}

// ExitCode is a process's own, or 128 plus the signal that ended it.
func ExitCode(state *os.ProcessState) int {
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// Taking over here, and not in main, spares each start the set-up of the rest of berth.
func init() {
	if len(os.Args) != 2 || os.Args[0] != launcherName {
		return
	}
	fd, _ := strconv.Atoi(os.Args[1])
	syscall.CloseOnExec(fd)
	parent := os.NewFile(uintptr(fd), "parent")
	var request Request
	if gob.NewDecoder(parent).Decode(&request) == nil {
		encoder := gob.NewEncoder(parent)
		tell := func(s status) { _ = encoder.Encode(s) } // there is nobody else to tell
		if err := request.takeLimits(tell); err != nil {
			tell(status{Error: err.Error()})
		} else {
			errno, _ := errors.AsType[syscall.Errno](syscall.Exec(request.Path, request.Args, request.Env))
			tell(status{ExecErrno: errno})
		}
	}
	os.Exit(125)
}

func (r *Request) takeLimits(tell func(status)) error {
	// Under a PID limit the runtime may start no more threads, so it must have no cause to.
	debug.SetGCPercent(-1)
	if r.Dir != "" {
		if err := os.Chdir(r.Dir); err != nil {
			return err
		}
	}
	err := os.WriteFile("/proc/self/oom_score_adj", []byte(strconv.Itoa(r.OOMScoreAdj)), 0)
	if errors.Is(err, os.ErrPermission) {
		tell(status{Warning: OOMScoreWarning(r.OOMScoreAdj)})
	} else if err != nil {
		return err
	}
	var procsFiles []int
	for _, path := range r.ProcsFiles {
		fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return fmt.Errorf("cannot join %s: %w", path, err)
		}
		procsFiles = append(procsFiles, fd)
	}
	for _, limit := range r.Rlimits {
		resource, known := rlimits[limit.Name]
		if !known {
			return fmt.Errorf("there is no ulimit called %q", limit.Name)
		}
		if err := unix.Setrlimit(resource, &unix.Rlimit{Cur: limit.Soft, Max: limit.Hard}); err != nil {
			return fmt.Errorf("cannot set the %s limit to %d: %w; to go above berth's own hard limit takes CAP_SYS_RESOURCE",
				limit.Name, limit.Hard, err)
		}
	}
	self := []byte("0")
	for i, fd := range procsFiles {
		// A raw call, since this write is slow and the runtime would start a thread to stand in.
		if _, _, errno := unix.RawSyscall(unix.SYS_WRITE, uintptr(fd), uintptr(unsafe.Pointer(&self[0])), 1); errno != 0 {
			return fmt.Errorf("cannot join %s: %w", r.ProcsFiles[i], errno)
		}
	}
	return nil
}

// OOMScoreWarning says that a lower score was refused.
func OOMScoreWarning(score int) string {
	return fmt.Sprintf("oom_score_adj %d was refused, since lowering it takes CAP_SYS_RESOURCE; "+
		"all limits hold, but if the machine runs out of memory the kernel will not spare this one", score)
}
