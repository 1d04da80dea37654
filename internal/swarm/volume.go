package swarm

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/moby/moby/api/types/mount"
	api "github.com/moby/moby/api/types/swarm"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/note"
	"github.com/berth-scheduler/berth/internal/snapshot"
)

// ignoreLabel is the service label that does what ignoreKey does, and that the swarm keeps.
const ignoreLabel = "berth/ignore"

// volumeUse is where the slots of one service last ran with one local volume.
type volumeUse struct {
	slots map[int]string
	nodes map[string]bool
}

// findVolumeUses goes by tasks, since Swarm's managers do not know which volumes the nodes have.
// The result is by the volume's name, and then by the service's.
func (b *builder) findVolumeUses() map[string]map[string]volumeUse {
	uses := map[string]map[string]volumeUse{}
	for _, live := range b.services {
		for _, tasks := range b.slotsOf(live) {
			t := tasks.lastToRun()
			if t == nil {
				continue
			}
			for _, m := range t.spec.mounts {
				if storageOf(m) != nodeStorage {
					continue
				}
				if uses[m.Source] == nil {
					uses[m.Source] = map[string]volumeUse{}
				}
				use, known := uses[m.Source][live.name]
				if !known {
					use = volumeUse{map[int]string{}, map[string]bool{}}
					uses[m.Source][live.name] = use
				}
				use.slots[t.slot], use.nodes[b.nodeName(t)] = b.nodeName(t), true
			}
		}
	}
	return uses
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
		if storageOf(m) != nodeStorage || s.disposesOf(m.Source) || slices.ContainsFunc(w.Volumes, func(v model.LocalVolume) bool { return v.Name == m.Source }) {
			continue
		}
		volume := model.LocalVolume{Name: m.Source, Source: s.mountAt(i), PerSlot: perSlotName.MatchString(m.Source)}
		own, hasRun := b.volumeUses[m.Source][s.name]
		nodes := own.nodes
		// A name with a template in it, or a task on every node, need not mean the data of other services.
		if !hasRun && !s.global() && !strings.Contains(m.Source, "{{") {
			nodes = map[string]bool{}
			for _, use := range b.volumeUses[m.Source] {
				maps.Copy(nodes, use.nodes)
			}
		}
		volume.Nodes = slices.SortedFunc(maps.Keys(nodes), model.CompareNames)
		if !s.isJob() {
			volume.Slots = own.slots
		}
		w.Volumes = append(w.Volumes, volume)
		b.noteUnknownsOf(w, s, m, len(nodes) > 0)
	}
}

func (b *builder) noteUnknownsOf(w *model.Workload, s *service, m mount.Mount, located bool) {
	external := s.spec != nil && m.VolumeOptions.Labels == nil
	switch {
	case external && !located && !s.global() && len(b.scenario.Nodes) > 1:
		b.note(w, note.ExternalVolume, "no task shows which node has the external volume "+m.Source+
			", so berth assumes that it is wherever the service lands; on any other node Docker makes an empty one")
	case s.spec == nil && snapshot.IsSealed(s.task.fingerprint) && !s.task.verbatim:
		b.note(w, note.PartialSnapshot, "the snapshot may not record the options of the volume "+m.Source+
			", so berth assumes that it is local; if it is on NFS, save a new snapshot")
	}
}

// mountAt returns where a mount is written. Merging files reorders the list, so its place there is only a guide.
func (s *service) mountAt(i int) model.Source {
	return s.at(volumesField + "/" + strconv.Itoa(i))
}

func (s *service) disposesOf(volume string) bool {
	return slices.Contains(s.disposable, volume) || slices.Contains(s.ignores, volume) || slices.ContainsFunc(s.ignores, isVolumeFinding)
}

func isVolumeFinding(id string) bool {
	return id == model.LocalVolumeFinding || id == model.LeavesVolumeFinding
}

// readDisposable returns the volumes that the stack marks as disposable, by their names in the swarm. It takes
// those that the service lists among its ignores out of that list, which then holds only the ids of findings.
func (c *conversion) readDisposable(ignores []string) (volumes, findings []string) {
	findings = slices.Clone(ignores)
	for _, mounted := range c.given.Volumes {
		key := mounted.Source
		declared, found := c.stack.Volumes[key]
		if found && (slices.Contains(ignores, key) || c.isMarkedDisposable(key)) {
			volumes = append(volumes, cmp.Or(declared.Name, c.scoped(key)))
			findings = slices.DeleteFunc(findings, func(id string) bool { return id == key })
		}
	}
	return volumes, findings
}

// isMarkedDisposable reads the files themselves, since Docker's loader drops a volume's extensions.
func (c *conversion) isMarkedDisposable(key string) bool {
	pointer := string(jsontext.Pointer("/volumes").AppendToken(key).AppendToken(ignoreKey))
	files := c.filesWith(pointer)
	if len(files) == 0 {
		return false
	}
	var mark any
	_ = json.Unmarshal(files[len(files)-1].Value(pointer), &mark) // it was parsed before
	return slices.ContainsFunc(splitIgnores(mark), func(word string) bool { return word == "true" || isVolumeFinding(word) })
}

func (s *service) bindMounts() (folders []model.Named) {
	for i, m := range s.task.mounts {
		if m.Type == mount.TypeBind && !isSystemPath(m.Source) {
			folders = append(folders, model.Named{Name: m.Source, Source: s.mountAt(i)})
		}
	}
	return folders
}
