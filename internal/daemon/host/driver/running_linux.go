package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
	"github.com/berth-scheduler/berth/internal/daemon/host/launch"
	"github.com/berth-scheduler/berth/internal/daemon/host/shim"
)

// process is a container of the process runtime, as seen through its shim's files.
type process struct {
	task    *Task
	dir     string
	group   cgroup.Group
	started time.Time
	logFrom int64
	ended   chan struct{}
}

func (p *process) file(name string) string { return filepath.Join(p.dir, name) }

func (p *process) number(name string) (int, error) {
	text, _ := os.ReadFile(p.file(name))
	return strconv.Atoi(strings.TrimSpace(string(text)))
}

func (p *process) watch() error {
	lock, err := os.Open(p.file(shim.LockFile))
	if err != nil {
		return err
	}
	if info, err := lock.Stat(); err == nil {
		p.started = info.ModTime()
	}
	go func() {
		defer lock.Close()
		for syscall.Flock(int(lock.Fd()), syscall.LOCK_SH) == syscall.EINTR {
		}
		close(p.ended)
	}()
	return nil
}

func (p *process) Group() cgroup.Group { return p.group }
func (p *process) Started() time.Time  { return p.started }
func (p *process) Address() string     { return "127.0.0.1" }

func (p *process) Wait(ctx context.Context) Exit {
	select {
	case <-p.ended:
	case <-ctx.Done():
	}
	code, err := p.number(shim.ExitFile)
	if err != nil {
		// The shim was killed, or the machine went down. Removal kills whatever is left.
		code = model.ExitSIGKILL
	}
	last, _ := p.group.Sample()
	return Exit{Code: code, OOM: last.OOMKills > 0}
}

func (p *process) Logs(ctx context.Context, to io.Writer) {
	log, err := os.Open(p.file(shim.LogFile))
	if err != nil {
		return
	}
	defer log.Close()
	// A quiet log is looked at less and less often.
	const eager, lazy = 50 * time.Millisecond, 500 * time.Millisecond
	pause := eager
	for offset, ended := p.logFrom, false; !ended; {
		select {
		case <-p.ended:
			ended = true
		case <-ctx.Done():
			return
		case <-time.After(pause):
			pause = min(2*pause, lazy)
		}
		// A piece at a time, so as to notice when the shim has trimmed what comes next.
		for size, _ := log.Seek(0, io.SeekEnd); offset < size && ctx.Err() == nil; size, _ = log.Seek(0, io.SeekEnd) {
			if size-offset > shim.KeptLog {
				fmt.Fprintf(to, "\n(%d bytes came too fast to show)\n", size-shim.KeptLog/2-offset)
				offset = size - shim.KeptLog/2
			}
			pause = eager
			copied, err := io.Copy(to, io.NewSectionReader(log, offset, 32<<10))
			offset += copied
			if err != nil {
				return
			}
		}
	}
}

func (p *process) Stop(context.Context) {
	name := strings.ToUpper(p.task.Container.StopSignal)
	number, _ := strconv.Atoi(name)
	signal := cmp.Or(unix.SignalNum("SIG"+strings.TrimPrefix(name, "SIG")), syscall.Signal(number), syscall.SIGTERM)
	if pid, err := p.number(shim.PIDFile); err == nil {
		p.group.Signal(signal, pid)
	}
}

func (p *process) Kill(context.Context) { _ = p.group.Kill() } // Remove tries again, and reports

func (p *process) Exec(ctx context.Context, argv []string) error {
	request, err := p.request(argv)
	if err != nil {
		return err
	}
	command := &exec.Cmd{SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	if _, err := launch.Start(command, request); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) })()
	return command.Wait()
}

func (p *process) Disk(context.Context) DiskUsage { return Measure(p.dir) }

func (p *process) Remove(context.Context) error { return cmp.Or(p.group.Remove(), RemoveAll(p.dir)) }

// incomplete reports whether an earlier berth was killed in the middle of making this container, or of
// removing it once its end was on record. A shim makes the exit file before it starts anything.
func (p *process) incomplete() bool {
	lock, err := os.Open(p.file(shim.LockFile))
	if err == nil {
		defer lock.Close()
		err = syscall.Flock(int(lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
		if err == nil {
			_, err = os.Stat(p.file(shim.ExitFile))
		}
	}
	return errors.Is(err, fs.ErrNotExist)
}
