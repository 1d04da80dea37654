package shim

import (
	"encoding/gob"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
	"github.com/berth-scheduler/berth/internal/daemon/host/launch"
)

// Name is the one under which berth becomes a shim. It reads a Config from stdin, writes a Reply
// to stdout, and is given its locked LockFile as file 3.
const Name = "berth-keep"

// The files in a container's folder. A later release must be able to adopt them.
const (
	LockFile   = "lock"
	CgroupFile = "cgroup"
	PIDFile    = "pid"
	LogFile    = "log"
	ExitFile   = "exit"
	WorkDir    = "work"
)

// KeptLog is how much of the end of a log stays on disk.
const KeptLog = 10 << 20

// Config is what to run, and where to keep its files.
type Config struct {
	Dir     string
	Group   cgroup.Group
	Request launch.Request
}

// Reply says whether it started.
type Reply struct{ Warning, Error string }

func init() {
	if len(os.Args) == 0 || os.Args[0] != Name {
		return
	}
	const lock = 3
	syscall.CloseOnExec(lock)
	// Caught and not ignored, as the process would inherit the latter.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGTERM, unix.SIGPIPE)
	var config Config
	if gob.NewDecoder(os.Stdin).Decode(&config) == nil {
		reply := func(r Reply) { _ = gob.NewEncoder(os.Stdout).Encode(r) } // up may have gone
		if err := config.run(reply); err != nil {
			reply(Reply{Error: err.Error()})
		}
	}
	os.Exit(0)
}

func (c *Config) run(reply func(Reply)) error {
	log, err := os.OpenFile(filepath.Join(c.Dir, LogFile), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	// Its room is taken now, so that the code can be saved even on a full disk.
	exit, err := os.Create(filepath.Join(c.Dir, ExitFile))
	if err == nil {
		_, err = exit.WriteString("    ")
	}
	if err != nil {
		return err
	}
	output := &trimmedLog{file: log}
	command := &exec.Cmd{Stdout: output, Stderr: output, SysProcAttr: &syscall.SysProcAttr{Setsid: true}, WaitDelay: time.Second}
	warning, err := launch.Start(command, c.Request)
	if err != nil {
		return err
	}
	// Without it the process gets no warning before it is killed, which is no reason not to run it.
	_ = os.WriteFile(filepath.Join(c.Dir, PIDFile), []byte(strconv.Itoa(command.Process.Pid)), 0o600)
	reply(Reply{Warning: warning})
	// A container ends with its first process. Wait itself would wait for all who share its output.
	for unix.Waitid(unix.P_PID, command.Process.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil) == unix.EINTR {
	}
	_ = c.Group.Kill() // up tries again, and reports
	_ = command.Wait()
	_, _ = exit.WriteAt([]byte(strconv.Itoa(launch.ExitCode(command.ProcessState))), 0)
	return nil
}

// trimmedLog frees the disk under the start of a log, and leaves every byte at its offset.
type trimmedLog struct {
	file          *os.File
	size, trimmed int64
}

// Write never fails: a full disk must not break the process's pipe.
func (l *trimmedLog) Write(text []byte) (int, error) {
	written, _ := l.file.Write(text)
	l.size += int64(written)
	if l.size-l.trimmed > KeptLog+KeptLog/10 {
		l.trimmed = l.size - KeptLog
		_ = unix.Fallocate(int(l.file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, l.trimmed)
	}
	return len(text), nil
}
