package driver

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
	"github.com/berth-scheduler/berth/internal/daemon/host/launch"
	"github.com/berth-scheduler/berth/internal/daemon/host/shim"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// Processes runs each container's command on the machine itself, as berth's own user.
type Processes struct{ Warn func(string) }

// OpenTree implements Driver.
func (Processes) OpenTree(name, parent string) (*cgroup.Tree, error) {
	return cgroup.Open(name, cgroup.Place{Parent: parent}, cgroup.Limits{})
}

// Lacks implements Driver.
func (Processes) Lacks(pod *spec.Pod, note func(string)) {
	note("images and isolation: commands run on this machine, with its files, network and user")
	for _, c := range pod.Containers {
		if c.Mounts != nil {
			note("mounts: a volume's folder is named by the variable BERTH_VOLUME_NAME")
		}
		if c.Ports != nil {
			note("published ports: a command listens where it likes")
		}
	}
}

// Storage implements Driver.
func (Processes) Storage() string { return "" }

// Release implements Driver. A process leaves nothing outside its replica's cgroup and folder.
func (Processes) Release(context.Context, *Replica) error { return nil }

func processOf(task *Task) *process {
	return &process{task: task, dir: filepath.Join(task.Dir, "containers", spec.SafeName(task.Container.Name)), ended: make(chan struct{})}
}

// Find implements Driver.
func (Processes) Find(ctx context.Context, task *Task) (Container, error) {
	p := processOf(task)
	name, err := os.ReadFile(p.file(shim.CgroupFile))
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(name) == 0 {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	p.group = task.Group.Child(spec.SafeName(string(name)))
	if p.incomplete() {
		return nil, p.Remove(ctx)
	}
	if log, err := os.Stat(p.file(shim.LogFile)); err == nil {
		p.logFrom = log.Size()
	}
	return p, p.watch()
}

// Start implements Driver.
func (d Processes) Start(ctx context.Context, task *Task) (Container, error) {
	p := processOf(task)
	name := spec.SafeName(task.Container.Name) + "-" + strings.ToLower(rand.Text()[:8])
	p.group = task.Group.Child(spec.SafeName(name))
	warning, err := p.start(name)
	if err != nil {
		_ = p.Remove(ctx) // the first error is the one to tell
		return nil, err
	}
	if warning != "" {
		d.Warn(warning)
	}
	return p, nil
}

func (p *process) start(name string) (warning string, err error) {
	c := p.task.Container
	err = cmp.Or(RemoveAll(p.dir), os.MkdirAll(p.file(shim.WorkDir), 0o700),
		os.WriteFile(p.file(shim.LogFile), nil, 0o600))
	if err != nil {
		return "", err
	}
	request, err := p.request(slices.Concat(p.task.Command, p.task.Args))
	if err != nil {
		return "", err
	}
	// The shim inherits the lock, so there is no moment at which it runs and seems not to.
	lock, err := os.Create(p.file(shim.LockFile))
	if err != nil {
		return "", err
	}
	defer lock.Close()
	err = cmp.Or(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX),
		os.WriteFile(p.file(shim.CgroupFile), []byte(name), 0o600))
	if err != nil {
		return "", err
	}
	limits := cgroup.Limits{
		Shares: cgroup.Shares(c.Requests.CPU), CPU: c.Limits.CPU, Memory: c.Limits.Memory, PIDs: c.PIDs, KillTogether: true,
	}
	if err := p.group.Apply(limits); err != nil {
		return "", err
	}
	var config bytes.Buffer
	if err := gob.NewEncoder(&config).Encode(shim.Config{Dir: p.dir, Group: p.group, Request: request}); err != nil {
		return "", err
	}
	command := &exec.Cmd{
		Path: launch.Self, Args: []string{shim.Name, p.task.Name, c.Name}, Env: []string{"GOMAXPROCS=1"}, Dir: "/",
		Stdin: &config, ExtraFiles: []*os.File{lock}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	replies, theirs, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer replies.Close()
	command.Stdout = theirs
	err = command.Start()
	theirs.Close()
	if err != nil {
		return "", err
	}
	go command.Wait() //nolint:errcheck // only to reap it
	var reply shim.Reply
	if err := gob.NewDecoder(replies).Decode(&reply); err != nil {
		return "", fmt.Errorf("its shim ended: %w", err)
	}
	if reply.Error != "" {
		return "", errors.New(reply.Error)
	}
	return reply.Warning, p.watch()
}

var notInVariables = regexp.MustCompile(`[^A-Z0-9]`)

// request runs a command as the container. Of berth's own environment it gets only PATH and HOME.
func (p *process) request(command []string) (launch.Request, error) {
	c := p.task.Container
	// A relative folder is from berth's, which the shim does not share.
	dir, err := filepath.Abs(cmp.Or(c.Dir, p.file(shim.WorkDir)))
	request := launch.Request{Args: command, Dir: dir, ProcsFiles: p.group.ProcsFiles(), OOMScoreAdj: p.task.OOMScoreAdj}
	if err != nil {
		return request, err
	}
	if len(command) == 0 {
		return request, errors.New("it has no command, and the process runtime cannot take one from an image")
	}
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "HOSTNAME=" + p.task.Name, "TMPDIR=" + p.file(shim.WorkDir)}
	for _, mount := range c.Mounts {
		if volume := p.task.Volumes[mount.Volume]; filepath.IsAbs(volume.Source) {
			env = append(env, "BERTH_VOLUME_"+notInVariables.ReplaceAllString(strings.ToUpper(mount.Volume), "_")+"="+volume.Source)
		}
	}
	request.Env = (&exec.Cmd{Env: append(env, p.task.Env...)}).Environ()
	for _, limit := range c.Ulimits {
		request.Rlimits = append(request.Rlimits, launch.Rlimit{Name: limit.Name, Soft: uint64(limit.Soft), Hard: uint64(limit.Hard)})
	}
	request.Path, err = locate(command[0], c.Dir, request.Env)
	return request, err
}

// locate finds a program on the container's PATH. A relative path is from its
// working folder if it names one, and otherwise from berth's.
func locate(program, dir string, env []string) (string, error) {
	if filepath.IsAbs(program) {
		return program, nil
	}
	if strings.Contains(program, "/") {
		return filepath.Abs(filepath.Join(dir, program))
	}
	path := env[slices.IndexFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") })]
	for _, folder := range filepath.SplitList(strings.TrimPrefix(path, "PATH=")) {
		if found, err := exec.LookPath(filepath.Join(folder, program)); err == nil && filepath.IsAbs(folder) {
			return found, nil
		}
	}
	return "", fmt.Errorf("%s is not on the PATH", program)
}
