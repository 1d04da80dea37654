package apply

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/input/rawjson"
)

// Method is how files are applied to an object. Snapshots store its values.
type Method string

const (
	// Unknown means that the inputs do not show which fields came from files.
	Unknown Method = ""
	// ClientSide is the three-way merge of `kubectl apply` and of Helm 3.
	ClientSide Method = "client-side"
	// ServerSide is server-side apply, as in `kubectl apply --server-side`, Helm 4 and Flux.
	ServerSide Method = "server-side"
)

// RecordAnnotation holds a Record in a snapshot.
const RecordAnnotation = "berth/applied"

// Record says which of a live object's fields came from files. It has no values but a count and names, so snapshots can store it.
type Record struct {
	Method Method `json:"method"`
	// LastApplied is what the last client-side apply set, and nil if there was none.
	LastApplied Fields `json:"lastApplied,omitzero"`
	// Replicas is the count that it set, if that is known.
	Replicas *int64 `json:"replicas,omitzero"`
	// Applier is the field manager that deploys the object, and Others are the rest.
	Applier Manager   `json:"applier,omitzero"`
	Others  []Manager `json:"others,omitzero"`
	// Unchanged is the fingerprint of the template that a file which changes nothing gives when it is
	// merged into a snapshot's object. It is empty if that is the fingerprint of the live template.
	Unchanged string `json:"unchanged,omitzero"`
	// Complete is set if a snapshot leaves out nothing that was set by hand. A merge then gives the very template
	// that the cluster would hold, which may be that of an earlier revision.
	Complete bool `json:"complete,omitzero"`
	// ByHand is set if a snapshot leaves out something that was set by hand. Early snapshots lack it.
	ByHand *ByHand `json:"byHand,omitzero"`
	// ConfigMaps names, by container, those that it needs only through what was set by hand and a snapshot leaves out.
	ConfigMaps map[string][]string `json:"configMaps,omitzero"`
	// MaybeServerSide is set for an object with neither last-applied-configuration nor managedFields. kubectl get
	// hides the second, so one that was applied server-side looks the same as one that was created.
	MaybeServerSide bool `json:"maybeServerSide,omitzero"`
}

// ByHand says which parts of a template have entries that no file set, among the parts that a merge can make invalid.
type ByHand struct {
	Variables bool `json:"variables,omitzero"`
	// Handlers are those of probes and hooks, and Mounts include volumes.
	Handlers bool `json:"handlers,omitzero"`
	Mounts   bool `json:"mounts,omitzero"`
}

// Unseen returns the parts in which a merge into a snapshot's template lacks what the cluster's would keep.
func (r *Record) Unseen() ByHand {
	if r.Unchanged == "" || r.Complete {
		return ByHand{}
	}
	return *cmp.Or(r.ByHand, &ByHand{Variables: true, Handlers: true, Mounts: true})
}

// Manager is one entry of managedFields.
type Manager struct {
	Name   string `json:"name"`
	Fields Fields `json:"fields"`
}

const clientSideManager = "kubectl-client-side-apply"

// deployTools are the field managers of the tools that apply files.
var deployTools = []string{"kubectl", clientSideManager, "helm", "helm-controller", "kustomize-controller", "argocd-controller"}

// forcesConflicts is false for the tools that stop at a conflict unless told otherwise. Controllers have nobody to ask.
func (r *Record) forcesConflicts() bool {
	return r.Applier.Name != "kubectl" && r.Applier.Name != "helm"
}

func (r *Record) othersFields() (all Fields) {
	for _, other := range r.Others {
		all = all.union(other.Fields)
	}
	return all
}

// ScaledByOthers reports whether the live count is known to have been set by something other than a file.
func (r *Record) ScaledByOthers(fileCount int) bool {
	if r.Replicas != nil && r.Method == ClientSide {
		return *r.Replicas == int64(fileCount)
	}
	return r.othersFields().member("spec").member("replicas") != nil && r.Applier.Fields.member("spec").member("replicas") == nil
}

// RecordOf reads what a live object shows of earlier applies.
func RecordOf(live []byte, goType reflect.Type) Record { return recordOf(parse(live), schema{goType}) }

// IsServerSide reports whether a live object's Record has the method ServerSide. Few have what could say so, and the others are not parsed.
func IsServerSide(live []byte) bool {
	metadata := rawjson.From(live, "metadata")
	mayBe := rawjson.From(metadata, "managedFields") != nil || rawjson.From(rawjson.From(metadata, "annotations"), RecordAnnotation) != nil
	return mayBe && RecordOf(live, nil).Method == ServerSide
}

func recordOf(live object, s schema) (record Record) {
	if json.Unmarshal([]byte(annotation(live, RecordAnnotation)), &record) == nil {
		return record
	}
	record = Record{}
	if lastApplied := parse([]byte(annotation(live, corev1.LastAppliedConfigAnnotation))); len(lastApplied) > 0 {
		record.Method, record.LastApplied = ClientSide, fieldsOf(lastApplied, s, "")
		if count, given := lookUp(lastApplied, "spec", "replicas").(int64); given {
			record.Replicas = &count
		}
	}
	var entries []metav1.ManagedFieldsEntry
	_ = json.Unmarshal(encode(lookUp(live, "metadata", "managedFields")), &entries) // damaged ones show nothing
	entries = slices.DeleteFunc(entries, writesStatus)

	applier := applierAmong(entries)
	if applier < 0 {
		// kubectl removes nothing from an object that it has not applied before. Only one that is straight
		// from a cluster shows that: a snapshot without a record, or a manifest given as the cluster, does not.
		if record.Method == Unknown && lookUp(live, "metadata", "resourceVersion") != nil && !deployedByTool(live) {
			record.Method, record.MaybeServerSide = ClientSide, len(entries) == 0
		}
		return record
	}
	for i, entry := range entries {
		if i == applier {
			record.Applier = managerOf(entry)
		} else {
			record.Others = append(record.Others, managerOf(entry))
		}
	}
	if entries[applier].Operation == metav1.ManagedFieldsOperationApply {
		record.Method = ServerSide
		return record
	}
	// Helm 3 keeps its last manifest in a Secret. The fields that it still owns come closest.
	record.Method, record.Replicas = ClientSide, nil
	record.LastApplied = record.Applier.Fields.lessEmptyMaps(record.othersFields())
	return record
}

func writesStatus(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource == "status" }

func managerOf(entry metav1.ManagedFieldsEntry) Manager {
	manager := Manager{Name: entry.Manager}
	if entry.FieldsV1 != nil {
		_ = json.Unmarshal(entry.FieldsV1.GetRawBytes(), &manager.Fields) // a damaged one owns nothing
	}
	manager.Fields = manager.Fields.orItself()
	return manager
}

// deploysWithoutAnnotation reports whether an entry could be of a tool that leaves no last-applied-configuration to go by.
func deploysWithoutAnnotation(entry metav1.ManagedFieldsEntry) bool {
	return entry.Subresource == "" && (entry.Operation == metav1.ManagedFieldsOperationApply || strings.Contains(entry.Manager, "helm"))
}

// applierAmong returns the position of the manager that deploys the object, or -1 if that is client-side
// kubectl or nobody. An operator that applies a label or two is not it.
func applierAmong(entries []metav1.ManagedFieldsEntry) int {
	if !slices.ContainsFunc(entries, deploysWithoutAnnotation) {
		return -1
	}
	sizes, order := make([]int, len(entries)), make([]int, len(entries))
	for i, entry := range entries {
		sizes[i], order[i] = managerOf(entry).Fields.size(), i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	for rank, i := range order {
		switch entry := entries[i]; {
		case deploysWithoutAnnotation(entry) && (rank == 0 || slices.Contains(deployTools, entry.Manager)):
			return i
		case entry.Manager == clientSideManager:
			return -1
		}
	}
	return -1
}

// NeededManagers returns the entries of managedFields that bear on an apply. For most objects that is none.
func NeededManagers(entries []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
	if !slices.ContainsFunc(entries, deploysWithoutAnnotation) {
		return nil
	}
	return slices.DeleteFunc(entries, writesStatus)
}

// deployedByTool reports whether an object is marked by Helm, Flux or Argo CD, which remove what their files drop.
func deployedByTool(live object) bool {
	labels := asObject(lookUp(live, "metadata", "labels"))
	return labels["app.kubernetes.io/managed-by"] == "Helm" || annotation(live, "meta.helm.sh/release-name") != "" ||
		labels["kustomize.toolkit.fluxcd.io/name"] != nil || annotation(live, "argocd.argoproj.io/tracking-id") != ""
}

// Within returns the record less the fields that an object lacks, so that it names nothing that a snapshot leaves out.
func (r Record) Within(saved []byte) Record {
	kept := parse(saved)
	r.LastApplied, r.Applier.Fields = r.LastApplied.within(kept), r.Applier.Fields.within(kept)
	r.Others = slices.Clone(r.Others)
	for i := range r.Others {
		r.Others[i].Fields = r.Others[i].Fields.within(kept)
	}
	return r
}

// Annotation returns the value for RecordAnnotation.
func (r Record) Annotation() string {
	text, _ := json.Marshal(r, json.Deterministic(true)) // it holds only what was decoded from JSON
	return string(text)
}

// Unchanging returns the file that sets what the last apply set, to the values that the live object has now.
func (r Record) Unchanging(live []byte) []byte {
	applied := r.LastApplied
	if r.Method == ServerSide {
		applied = r.Applier.Fields.lessEmptyMaps(r.othersFields())
	}
	current := parse(live)
	dropServerFields(current)
	return encode(applied.valuesIn(current))
}
