package swarm

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/mount"
	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/swarm/placement"
	"github.com/berth-scheduler/berth/internal/platform/swarm/stackfile"
	"github.com/berth-scheduler/berth/internal/platform/swarm/taskspec"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// bindMountKey stands for all of a service's bind mounts, whose paths a snapshot does not keep. No volume can have this name.
const bindMountKey = "/"

// volumeUse is where the slots of one service last ran with one local volume.
type volumeUse struct {
	slots map[int]string
	nodes map[string]bool
	// assumed is set if no task has run with it, so that nodes are those that the service is pinned to.
	assumed bool
	global  bool
	// mayBeShared is set if a snapshot may have left out the volume's options.
	mayBeShared bool
}

// findVolumeUses works out which nodes have each local volume, since Swarm's managers do not know.
// It goes by tasks, and else by constraints. The result is by the volume's name, and then by the service's.
func (b *builder) findVolumeUses() map[string]map[string]volumeUse {
	uses := map[string]map[string]volumeUse{}
	useOf := func(volume string, live *service, assumed bool) volumeUse {
		if uses[volume] == nil {
			uses[volume] = map[string]volumeUse{}
		}
		use, known := uses[volume][live.name]
		if !known {
			use = volumeUse{
				slots: map[int]string{}, nodes: map[string]bool{},
				assumed: assumed, global: live.global(), mayBeShared: live.task.mayLackOptions(),
			}
			uses[volume][live.name] = use
		}
		return use
	}
	for _, live := range b.services {
		for _, tasks := range b.slotsOf(live) {
			t := tasks.lastToRun()
			if t == nil {
				continue
			}
			for _, volume := range t.spec.nodeData() {
				use := useOf(volume, live, false)
				use.slots[t.slot], use.nodes[b.nodeName(t)] = b.nodeName(t), true
			}
		}
		for _, volume := range live.task.nodeData() {
			if _, hasRun := uses[volume][live.name]; hasRun {
				continue
			}
			for _, node := range b.pinnedTo(live) {
				useOf(volume, live, true).nodes[node] = true
			}
		}
	}
	return uses
}

// nodeData names the local volumes that a task mounts, with bindMountKey if it has data in a bind mount.
func (t *taskSpec) nodeData() (names []string) {
	for _, m := range t.mounts {
		switch {
		case taskspec.StorageOf(m) == taskspec.NodeStorage:
			names = append(names, m.Source)
		case bindsData(m):
			names = append(names, bindMountKey)
		}
	}
	return names
}

func bindsData(m mount.Mount) bool {
	return m.Type == mount.TypeBind && !taskspec.IsSystemPath(m.Source)
}

func (t *taskSpec) mayLackOptions() bool { return snapshot.IsSealed(t.fingerprint) && !t.verbatim }

// pinnedTo returns the nodes that a service's constraints allow, or none if they allow all and so say nothing of its data.
func (b *builder) pinnedTo(live *service) (names []string) {
	rules := placement.NativeRules(live.task.placement.Constraints)
	for _, node := range b.scenario.Nodes {
		if node.Meets(rules) {
			names = append(names, node.Name)
		}
	}
	if len(names) == len(b.scenario.Nodes) {
		return nil
	}
	return names
}

// lastToRun returns the slot's newest task that has run or, if none has, its newest that is starting. It may be nil.
func (s slot) lastToRun() (found *task) {
	ran := []api.TaskState{api.TaskStateRunning, api.TaskStateComplete, api.TaskStateShutdown, api.TaskStateFailed, api.TaskStateOrphaned}
	for _, t := range slices.Backward(s) {
		switch {
		case !t.assigned():
		case slices.Contains(ran, t.state):
			return t
		case found == nil && t.active():
			found = t
		}
	}
	return found
}

func (b *builder) addVolumes(w *model.Workload, s *service) {
	for i, m := range s.task.mounts {
		if !b.isLocal(s, m) || s.disposesOf(m.Source) ||
			slices.ContainsFunc(w.Volumes, func(v model.LocalVolume) bool { return v.Name == m.Source }) {
			continue
		}
		volume := model.LocalVolume{
			Name: m.Source, Source: s.mountAt(i), PerSlot: taskspec.IsPerSlot(m.Source), Nodes: b.nodesWith(s, m.Source),
			ReadOnly: !slices.ContainsFunc(s.task.mounts,
				func(other mount.Mount) bool { return other.Source == m.Source && !other.ReadOnly }),
		}
		if !s.isJob() {
			volume.Slots = b.volumeUses[m.Source][s.name].slots
		}
		w.Volumes = append(w.Volumes, volume)
		b.noteUnknownsOf(w, s, m, len(volume.Nodes) > 0)
	}
	if slices.ContainsFunc(s.task.mounts, bindsData) && !slices.Contains(s.ignores, model.BindMountFinding) {
		w.BindMounts = &model.BindMountData{
			Nodes: slices.SortedFunc(maps.Keys(b.volumeUses[bindMountKey][s.name].nodes), english.CompareNames),
		}
	}
}

// isLocal also holds for a volume that the service has had locally, since Docker ignores new options for one that exists.
func (b *builder) isLocal(s *service, m mount.Mount) bool {
	own, used := b.volumeUses[m.Source][s.name]
	return taskspec.StorageOf(m) == taskspec.NodeStorage || m.Type == mount.TypeVolume && used && !own.mayBeShared
}

// nodesWith returns the nodes that hold a service's volume. Tasks count before constraints, and its own before others'.
func (b *builder) nodesWith(s *service, volume string) []string {
	uses, nodes := b.volumeUses[volume], map[string]bool{}
	for _, assumed := range []bool{false, true} {
		if own, used := uses[s.name]; used && own.assumed == assumed {
			nodes = own.nodes
			break
		}
		for _, use := range uses {
			// A name with a template in it, or one that two global services have, need not mean the same data.
			unrelated := strings.Contains(volume, "{{") || s.global() && use.global
			if use.assumed == assumed && !unrelated {
				maps.Copy(nodes, use.nodes)
			}
		}
		if len(nodes) > 0 {
			break
		}
	}
	return slices.SortedFunc(maps.Keys(nodes), english.CompareNames)
}

func (b *builder) noteUnknownsOf(w *model.Workload, s *service, m mount.Mount, located bool) {
	external := s.written != nil && m.VolumeOptions.Labels == nil
	switch {
	case external && !located && !s.global() && len(b.scenario.Nodes) > 1:
		b.note(w, note.ExternalVolume, "no task shows which node has the external volume "+m.Source+
			", so berth assumes that it is wherever the service lands; on any other node Docker makes an empty one")
	case s.written == nil && s.task.mayLackOptions():
		b.note(w, note.PartialSnapshot, "the snapshot may not record the options of the volume "+m.Source+
			", so berth assumes that it is local; if it is on NFS, save a new snapshot")
	}
}

// mountAt returns where a mount is written. Merging files reorders the list, so its place there is only a guide.
func (s *service) mountAt(i int) model.Source {
	return s.at(stackfile.VolumesField + "/" + strconv.Itoa(i))
}

func (s *service) disposesOf(volume string) bool {
	return slices.Contains(s.disposable, volume) || slices.Contains(s.ignores, volume) ||
		slices.ContainsFunc(s.ignores, stackfile.IsVolumeFinding)
}

func (s *service) bindMounts() (folders []model.Named) {
	for i, m := range s.task.mounts {
		if bindsData(m) {
			folders = append(folders, model.Named{Name: m.Source, Source: s.mountAt(i)})
		}
	}
	return folders
}
