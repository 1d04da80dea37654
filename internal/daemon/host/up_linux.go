package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/berth-scheduler/berth/internal/daemon/host/cgroup"
	"github.com/berth-scheduler/berth/internal/daemon/host/driver"
	"github.com/berth-scheduler/berth/internal/daemon/host/state"
	"github.com/berth-scheduler/berth/internal/daemon/serve"
	"github.com/berth-scheduler/berth/internal/input/contact"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// host is one run of up.
type host struct {
	*Options
	*replicaLog
	machine spec.Machine
	folder  *state.Folder
	driver  driver.Driver
	tree    *cgroup.Tree
	// contact is nil unless the driver works through a server.
	contact *contact.Tracker
	// wakeup asks the loop for another round.
	wakeup chan struct{}
	// grace ends at a second signal, when no replica gets any more time to stop.
	grace    context.Context
	endGrace context.CancelFunc
	// leftBehind is set if something could not be removed.
	leftBehind atomic.Bool

	// saving keeps saves in order, and guards saved. It is taken before mu.
	saving sync.Mutex
	saved  []byte

	// mu guards all below, and every replica's fields.
	mu       sync.Mutex
	state    *state.State
	replicas []*replica
	desired  *desiredState
	// brokenEdit is why the files as they now are cannot be followed.
	brokenEdit error
	nodes      map[string]*node
	pressure   pressure
	kills      []kill
	// lastStatus is what was last logged about each workload, so that it is not repeated.
	lastStatus map[state.Owner]string
	// retryAt is when something that time alone holds back is due.
	retryAt  time.Time
	latest   *view
	stopping bool
}

func newHost(options *Options) *host {
	grace, endGrace := context.WithCancel(context.Background())
	return &host{
		Options: options, replicaLog: newOutput(options.Log), wakeup: make(chan struct{}, 1), grace: grace, endGrace: endGrace,
		nodes: map[string]*node{}, lastStatus: map[state.Owner]string{}, pressure: pressure{seen: map[shortage]time.Time{}},
	}
}

// Up runs until a signal tells it to stop everything.
func Up(options *Options) error {
	h := newHost(options)
	signals := make(chan os.Signal, 2)
	defer h.drain(signals)
	var err error
	h.machine, err = measureMachine(options)
	if err != nil {
		return err
	}
	files := &fileWatcher{paths: options.Paths, more: options.RenderedFrom}
	files.read = files.signature()
	first, err := h.load()
	if err != nil {
		return err
	}
	h.folder, err = state.Open(options.StateDir)
	if err != nil {
		return err
	}
	defer h.folder.Close()
	if err := h.connect(); err != nil {
		return err
	}
	defer h.trackEngine()()
	if options.Listen != "" {
		server, err := serve.Listen(options.Listen, h.site())
		if err != nil {
			return err
		}
		defer server.Close()
		h.say("the live page is at http://%s/", server.Address())
	}
	catchSignals(signals)
	if err := h.openTree(); err != nil {
		return err
	}
	h.locked(func() {
		h.adopt()
		h.accept(first)
		h.resume()
	})
	if err := h.save(); err != nil && !h.state.HasContainers() {
		return errors.Join(err, h.tree.Close())
	}
	h.loop(files, signals)
	return h.close()
}

// catchSignals is never undone, so that one which comes just too late does not change the exit status.
func catchSignals(signals chan<- os.Signal) {
	// A reader of the log that goes away must not take berth with it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
}

func (h *host) connect() (err error) {
	h.state, err = h.folder.Load()
	if err != nil {
		return err
	}
	if earlier := h.state.Runtime; earlier != h.Runtime && h.state.HasContainers() {
		return fmt.Errorf("%s holds replicas of the %s runtime; to adopt or stop them, run with --runtime %[2]s", h.folder.Path, earlier)
	}
	h.driver = driver.Processes{Warn: h.warnOnce}
	if h.Runtime == DockerRuntime {
		h.driver, err = driver.NewDocker(context.Background(), func(status string) { h.say("%s", status) }, h.warnOnce)
	}
	return err
}

func (h *host) openTree() (err error) {
	name := "berth-" + h.state.ID
	if earlier := h.state.Cgroup; earlier != nil {
		h.tree = cgroup.Reopen(name, *earlier)
	}
	if h.tree != nil {
		err = h.tree.Lock()
		if err == nil && !h.state.HasContainers() {
			// With nothing to adopt, the flags choose the runtime and the place.
			h.tree, err = nil, h.tree.Close()
		}
	}
	if h.tree == nil && err == nil {
		h.tree, err = h.driver.OpenTree(name, h.CgroupParent)
		if err == nil {
			err = h.tree.Lock()
		}
	}
	if errors.Is(err, cgroup.ErrLocked) {
		return fmt.Errorf("%s is a copy of a state folder that another berth up is using; remove the copy, or choose another --state-dir",
			h.folder.Path)
	} else if err != nil {
		return err
	}
	h.locked(func() { h.state.Runtime, h.state.Cgroup = h.Runtime, &h.tree.Group })
	h.say("running under cgroup v%d, in %s", cgroup.Version(), h.tree.Group)
	return nil
}

func (h *host) locked(do func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	do()
}

// update changes something that the loop should act on.
func (h *host) update(change func()) {
	h.locked(change)
	h.wake()
}

func (h *host) wake() {
	select {
	case h.wakeup <- struct{}{}:
	default:
	}
}

func (h *host) save() error {
	h.saving.Lock()
	defer h.saving.Unlock()
	var encoded []byte
	h.locked(func() {
		h.state.Replicas = nil
		for _, r := range h.replicas {
			h.state.Replicas = append(h.state.Replicas, r.Replica)
		}
		encoded = h.state.Encode()
	})
	if bytes.Equal(encoded, h.saved) {
		return nil
	}
	err := h.folder.Save(encoded)
	if err == nil {
		h.saved = encoded
	}
	return err
}

func (h *host) close() error {
	if err := errors.Join(h.tree.Close(), os.RemoveAll(h.memoryDir())); err != nil {
		return err
	}
	h.folder.Tidy()
	h.locked(h.forgetRun)
	if err := h.save(); err != nil {
		return err
	}
	if h.leftBehind.Load() {
		return errors.New("everything has stopped, but not all of it could be removed; see the warnings above")
	}
	h.say("everything has stopped")
	return nil
}
