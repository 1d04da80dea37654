package host

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/berth-scheduler/berth/internal/host/cgroup"
	"github.com/berth-scheduler/berth/internal/host/driver"
	"github.com/berth-scheduler/berth/internal/host/state"
	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/serve"
)

// host is one run of up.
type host struct {
	*Options
	*output
	machine Machine
	folder  *state.Folder
	driver  driver.Driver
	tree    *cgroup.Tree
	// stirred asks the loop for another round. hurry is closed when nothing gets any more grace.
	stirred, hurry chan struct{}
	// leftBehind is set if something could not be removed.
	leftBehind atomic.Bool

	// saving keeps saves in order, and guards saved. It is taken before mu.
	saving sync.Mutex
	saved  []byte

	// mu guards all below, and every replica's fields.
	mu       sync.Mutex
	state    *state.State
	replicas []*replica
	intent   *intent
	// brokenEdit is why the files as they now are cannot be followed.
	brokenEdit error
	nodes      map[string]*node
	pressure   pressure
	kills      []kill
	// told is the last news of each workload, so that it is not repeated.
	told map[state.Owner]string
	// retryAt is when something that time alone holds back is due.
	retryAt  time.Time
	latest   *view
	stopping bool
}

func newHost(options *Options) *host {
	return &host{
		Options: options, output: &output{to: options.Log}, stirred: make(chan struct{}, 1), hurry: make(chan struct{}),
		nodes: map[string]*node{}, told: map[state.Owner]string{}, pressure: pressure{seen: map[shortage]time.Time{}},
	}
}

// Up runs until a signal tells it to stop everything.
func Up(options *Options) error {
	h := newHost(options)
	var err error
	if h.machine, err = measureMachine(options); err != nil {
		return err
	}
	files := &follower{paths: options.Paths}
	files.read = files.signature()
	first, err := h.load()
	if err != nil {
		return err
	}
	if h.folder, err = state.Open(options.StateDir); err != nil {
		return err
	}
	defer h.folder.Close()
	if err := h.connect(); err != nil {
		return err
	}
	if options.Listen != "" {
		server, err := serve.Listen(options.Listen, h.site())
		if err != nil {
			return err
		}
		defer server.Close()
		h.say("the live page is at http://%s/", server.Address())
	}
	signals := catchSignals()
	defer signal.Stop(signals)
	if err := h.openTree(); err != nil {
		return err
	}
	h.locked(func() { h.adopt(); h.accept(first) })
	if err := h.save(); err != nil && len(h.state.Replicas) == 0 {
		return errors.Join(err, h.tree.Close())
	}
	h.loop(files, signals)
	return h.close()
}

func catchSignals() chan os.Signal {
	// A reader of the log that goes away must not take berth with it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	if signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM); !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	return signals
}

func (h *host) connect() (err error) {
	if h.state, err = h.folder.Load(); err != nil {
		return err
	}
	if earlier := h.state.Runtime; earlier != h.Runtime && len(h.state.Replicas) > 0 {
		return fmt.Errorf("%s holds replicas of the %s runtime; to adopt or stop them, run with --runtime %[2]s", h.folder.Path, earlier)
	}
	if h.driver = (driver.Processes{Warn: h.warnOnce}); h.Runtime == DockerRuntime {
		h.driver, err = driver.NewDocker(context.Background(), func(news string) { h.say("%s", news) }, h.warnOnce)
	}
	return err
}

func (h *host) openTree() (err error) {
	name := "berth-" + h.state.ID
	if earlier := h.state.Cgroup; earlier != nil {
		h.tree = cgroup.Reopen(name, *earlier)
	}
	if h.tree != nil && h.state.Runtime != h.Runtime {
		h.tree, err = nil, h.tree.Close()
	}
	if h.tree == nil && err == nil {
		h.tree, err = h.driver.OpenTree(name, h.CgroupParent)
	}
	if err != nil {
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
	h.stir()
}

func (h *host) stir() {
	select {
	case h.stirred <- struct{}{}:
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

func (h *host) loop(files *follower, signals <-chan os.Signal) {
	ctx, cancel := context.WithCancel(context.Background())
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer cancel()
	watchers.Go(func() { files.follow(ctx, h.reload) })
	watchers.Go(func() { repeat(ctx, h.watchCgroups) })
	watchers.Go(func() { repeat(ctx, h.watchDisks) })
	hurry := sync.OnceFunc(func() { close(h.hurry) })
	for h.round() {
		var due <-chan time.Time
		h.locked(func() {
			if !h.retryAt.IsZero() {
				due = time.After(time.Until(h.retryAt))
			}
		})
		select {
		case <-due:
		case <-h.stirred:
			// One round serves a burst of news.
			time.Sleep(20 * time.Millisecond)
		case <-signals:
			h.locked(func() {
				if h.stopping {
					hurry()
				} else {
					h.say("stopping %s; a second signal kills them", model.Count(len(h.holdingRoom()), "replica"))
				}
				h.stopping = true
			})
		}
	}
}

// round brings the machine a step nearer to the files, and says whether there is more to do.
func (h *host) round() (more bool) {
	h.locked(func() {
		if h.retryAt = (time.Time{}); !h.stopping {
			h.reconcile()
			h.sizeNodes()
			return
		}
		for _, r := range slices.Clone(h.replicas) {
			h.stop(r, "")
		}
	})
	// A replica is on record before it starts, or the next up could start it again.
	err := h.save()
	h.locked(func() {
		if err != nil {
			h.warnOnce("the state cannot be saved, so no new replica starts until it can: " + cmp.Or(errors.Unwrap(err), err).Error())
			h.retry(time.Now().Add(time.Second))
		}
		for _, r := range h.holdingRoom() {
			if r.cancel == nil && (err == nil || r.adopted || r.Phase == state.Terminating) {
				h.startWorker(r)
			}
		}
		more = !h.stopping || len(h.replicas) > 0
	})
	return more
}

func (h *host) retry(at time.Time) {
	if h.retryAt.IsZero() || at.Before(h.retryAt) {
		h.retryAt = at
	}
}

func (h *host) close() error {
	if err := errors.Join(h.tree.Close(), os.RemoveAll(h.memoryDir())); err != nil {
		return err
	}
	if err := h.folder.Clear(); err != nil {
		return err
	}
	if h.leftBehind.Load() {
		return errors.New("everything has stopped, but not all of it could be removed; see the warnings above")
	}
	h.say("everything has stopped")
	return nil
}
