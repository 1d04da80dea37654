package kube

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/release"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// noteVersion says so if the cluster is older or newer than every release that berth knows.
func noteVersion(notes *note.List, version store.Version) {
	minor := version.Number.Minor
	nearest := min(max(minor, release.OldestMinor), release.NewestMinor)
	if version.Number.Known() && nearest != minor {
		notes.Add(note.VersionNotKnown.New("the cluster runs %s; berth knows 1.%d to 1.%d, and assumes that it behaves as 1.%d does",
			version.Model(), release.OldestMinor, release.NewestMinor, nearest))
	}
}

// noteMerges says what each of the files' objects keeps of the cluster's.
func noteMerges(notes *note.List, objects *store.Store) {
	const mostFields = 6
	for _, m := range objects.Merges.Values {
		add := func(n note.Note) {
			if object.IsWorkload(m.Kind) {
				n = n.On(m.Subject())
			}
			notes.Add(n.About(m.Subject()).At(m.At))
		}
		kept := english.Abridge(m.Kept, mostFields)
		const unseen = "the inputs do not show which fields of %s came from files, so berth assumes that applying this %s; " +
			"a live read, a new snapshot or kubectl get --show-managed-fields would show it"
		switch {
		case len(m.Kept) == 0:
		case m.Guessed:
			add(note.ApplyUnknown.New(unseen, m.Subject(), "keeps "+kept))
		default:
			add(note.ApplyKeeps.New("%s keeps from the cluster what this file does not set: %s", m.Subject(), kept))
		}
		if len(m.Kept) > 0 && m.Record.MaybeServerSide {
			add(note.ApplyUnknown.New("%s shows no earlier apply, so berth assumes that it keeps %s; if it is applied server-side "+
				"that may go, as a live read or kubectl get --show-managed-fields would show", m.Subject(), kept))
		}
		if len(m.Unchecked) > 0 {
			add(note.MergeUnchecked.New("a snapshot leaves out what no file set of the %s of %s, so berth assumes that the file merges "+
				"with that into a valid template; a live read or a dump would show it", english.List(m.Unchecked), m.Subject()))
		}
		if len(m.Removed) > 0 {
			add(note.ApplyUnknown.New(unseen, m.Subject(), "removes "+english.Abridge(m.Removed, mostFields)))
		}
	}
}

func podAutoscalerNotes(objects *store.Store) (notes []note.Note) {
	notes = slices.Grow(notes, len(objects.PodAutoscalers.Values))
	for _, scaler := range objects.PodAutoscalers.Values {
		if objects.AtPeak && scaler.Kind != object.VerticalPodAutoscaler {
			continue
		}
		what := "replica count; the count in the inputs, held within its bounds, is"
		if scaler.Kind == object.VerticalPodAutoscaler {
			what = "requests; those in the inputs are"
		}
		n := note.PodAutoscaler.New("%s may change its target's %s planned", scaler.Subject(), what).At(scaler.At).About(scaler.Subject())
		if scaler.Target == scaler.ID {
			n = note.PodAutoscaler.New("%s adds pods under load; only those that it has or starts with are planned", scaler.Subject()).At(scaler.At)
		}
		if scaler.Target.Name != "" {
			n = n.On(scaler.Target.Subject())
		}
		notes = append(notes, n)
	}
	return notes
}

// partialDumpNotes catches kubectl get without -A, which leaves the nodes looking nearly empty.
func partialDumpNotes(objects *store.Store) []note.Note {
	if objects.HasCoverage || !objects.NodesHaveRun {
		return nil
	}
	only := ""
	for _, pod := range objects.Pods.Values {
		switch {
		case pod.Shared == nil || pod.Shared.IsNew || pod.Shared.Namespace == only:
		case only != "":
			return nil
		default:
			only = pod.Shared.Namespace
		}
	}
	held := "no pods"
	if only != "" {
		held = "only the pods of namespace " + only
	}
	return []note.Note{note.PodsMissing.New(
		"the nodes have run pods, but the inputs hold %s, so the nodes may be fuller than they look; save the pods with kubectl get -A",
		held)}
}

// noteUnreadNamespaces finds what depends on the namespaces that a live read could not see.
func noteUnreadNamespaces(notes *note.List, objects *store.Store, workloads []*model.Workload) {
	only := objects.OnlyNamespace
	if only == "" {
		return
	}
	reachesOut := func(rule model.PeerRule) bool {
		return rule.Peers.AnyNamespace || !slices.Equal(rule.Peers.Namespaces, []string{only})
	}
	for _, w := range workloads {
		switch {
		case w.Namespace != only && w.Intended:
			notes.Add(note.NamespaceNotRead.New("its namespace was not read, so what runs there and what would refuse it are unknown").Of(w.Subject()))
		case w.Template != nil && slices.ContainsFunc(w.Template.Shape.Affinity, reachesOut) && (w.Active() < w.Desired || w.RollsOut()):
			notes.Add(note.NamespaceNotRead.New("it must run beside pods of namespaces that were not read").Of(w.Subject()))
		}
	}
	for _, obj := range objects.Manifests.Values {
		if _, isWorkload := objects.Controllers.Get(obj.ID); obj.Namespace != only && obj.Namespace != "" && !isWorkload && obj.Kind != object.Pod {
			const format = "%s is in a namespace that was not read, so its effect there is unknown"
			notes.AddOnce(obj.Namespace, note.NamespaceNotRead.New(format, obj.Subject()).At(obj.At).About(obj.Subject()))
		}
	}
}
