package redact

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/config"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/input/packed"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
)

// Redactor gathers the Kubernetes items of a snapshot. Controllers name and label their objects with a hash of
// the whole template, against which a guess at a secret can be tested. Which hashes to hide is known only
// once every object has been seen.
type Redactor struct {
	salt   snapshot.Salt
	own    *config.Set
	items  []savedItem
	packer packed.Packer
	hashes map[string]secrecy
	// podHashes holds the hash that is in each pod's name, if that name is long enough for it to be cut.
	podHashes map[object.Ref]nameWithHash
}

// NewRedactor returns one with no items. A WorkloadKind must be in own before the resources of its kind are added.
func NewRedactor(salt snapshot.Salt, own *config.Set) *Redactor {
	return &Redactor{salt: salt, own: own, hashes: map[string]secrecy{}, podHashes: map[object.Ref]nameWithHash{}}
}

type savedItem struct {
	kind string
	object.Ref
	text packed.Text
}

// secrecy is what the inputs show of the template behind a hash. The greatest counts, since
// a pod may have been given secrets that its template lacks.
type secrecy uint8

const (
	templateUnseen secrecy = iota
	likelyHarmless
	likelySecret
	harmless
	secretInTemplate
)

func (e secrecy) hides() bool { return e != likelyHarmless && e != harmless }

// hashHolder has the fields of a redacted object that can show a hash.
type hashHolder struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Template templateHead `json:"template"`
		ClaimRef struct {
			Namespace string `json:"namespace"`
		} `json:"claimRef"`
	} `json:"spec"`
	Data struct {
		Spec struct {
			Template templateHead `json:"template"`
		} `json:"spec"`
	} `json:"data"`
	Status struct {
		CurrentRevision string `json:"currentRevision"`
		UpdateRevision  string `json:"updateRevision"`
	} `json:"status"`
	InvolvedObject corev1.ObjectReference `json:"involvedObject"`
}

type templateHead struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
}

// Add takes what a snapshot keeps of a document, and says whether that is anything.
func (r *Redactor) Add(doc *document.Document) (kept bool, err error) {
	if !object.IsBuiltIn(doc.APIVersion) && object.Find(doc.APIVersion, doc.Kind) == nil {
		return r.addResource(doc)
	}
	text, err := redactDocument(doc, r.salt)
	if text == nil || err != nil {
		return false, err
	}
	var obj hashHolder
	if doc.Kind == object.Pod {
		// Pods are many, and only their metadata shows a hash.
		err = json.Unmarshal((&document.Document{JSON: text}).Value("/metadata"), &obj.Metadata, manifest.Lenient)
	} else {
		err = json.Unmarshal(text, &obj, manifest.Lenient)
	}
	if err != nil {
		return false, notValid(doc)
	}
	meta := &obj.Metadata
	name := object.NewRef(cmp.Or(meta.Namespace, obj.Spec.ClaimRef.Namespace,
		obj.InvolvedObject.Namespace, metav1.NamespaceDefault), meta.Name)
	r.items = append(r.items, savedItem{doc.Kind, name, r.packer.Pack(text)})
	switch doc.Kind {
	case object.Pod:
		r.notePod(doc, name, meta)
	case object.Event, object.PersistentVolumeClaim, object.PersistentVolume:
		r.noteMentions(name.Namespace, &obj.InvolvedObject, text)
	default:
		r.noteController(doc.Kind, &obj)
	}
	return true, nil
}

// hashForm leaves out the words and small numbers that a dump written by hand may have in place of a hash.
var hashForm = regexp.MustCompile(`^([bcdf]+|[[:alnum:]]*\d[[:alnum:]]*)$`)

// hashIn returns the hash that ends a name or a label's value, or "".
func hashIn(text string) string {
	hash := text[strings.LastIndex(text, "-")+1:]
	if len(hash) < 6 || strings.HasPrefix(hash, pseudonymPrefix) || !hashForm.MatchString(hash) {
		return ""
	}
	return hash
}

func (r *Redactor) note(text string, e secrecy) {
	if hash := hashIn(text); hash != "" {
		r.hashes[hash] = max(r.hashes[hash], e)
	}
}

func (r *Redactor) noteLabels(labels map[string]string, e secrecy) {
	for key, value := range labels {
		if podspec.IsHashOfSecret(key, value) {
			r.note(value, secretInTemplate)
		} else if model.IsRevisionLabel(key) {
			r.note(value, e)
		}
	}
}

func (r *Redactor) noteController(kind string, obj *hashHolder) {
	template := &obj.Spec.Template.Metadata
	if kind == object.ControllerRevision {
		template = &obj.Data.Spec.Template.Metadata
	}
	certain, likely := templateUnseen, templateUnseen
	if sealed := template.Annotations[snapshot.FingerprintKey]; snapshot.HidesSecrets(sealed) {
		certain, likely = secretInTemplate, likelySecret
	} else if sealed != "" {
		certain, likely = harmless, likelyHarmless
	}
	r.noteLabels(obj.Metadata.Labels, certain)
	r.noteLabels(template.Labels, certain)
	if kind == object.ControllerRevision {
		r.note(obj.Metadata.Name, certain)
	}
	// A status can be older than the template.
	r.note(obj.Status.UpdateRevision, likely)
	r.note(obj.Status.CurrentRevision, templateUnseen)
}

func (r *Redactor) notePod(doc *document.Document, name object.Ref, meta *metav1.ObjectMeta) {
	r.noteLabels(meta.Labels, templateUnseen)
	// A static pod's mirror has a hash of its manifest.
	hashes := []string{meta.Annotations[corev1.MirrorPodAnnotationKey]}
	for key, value := range meta.Labels {
		if model.IsRevisionLabel(key) {
			hashes = append(hashes, value)
		}
	}
	for _, text := range hashes {
		// One pod is enough to judge all that have its hash.
		if hash := hashIn(text); hash != "" && r.hashes[hash] == templateUnseen {
			r.hashes[hash] = secrecyOfPod(doc)
		}
	}
	if cut, found := cutName(name.Name); found {
		// A name of another origin can look as if it had one.
		part := cut.hash
		cut.hash = ""
		for _, hash := range hashes {
			if strings.HasPrefix(hash, part) {
				cut.hash = hash
			}
		}
		r.podHashes[name] = cut
	}
}

func secrecyOfPod(doc *document.Document) secrecy {
	var pod corev1.PodTemplateSpec
	if json.Unmarshal(doc.JSON, &pod, manifest.Lenient) != nil || podspec.MaskSecrets(&pod) {
		return likelySecret
	}
	return likelyHarmless
}

// hashInPodName is in the characters with which Kubernetes writes a template's hash.
var hashInPodName = regexp.MustCompile(`-([4-9bcdf]{6,10})-[a-z0-9]{5}\b`)

// noteMentions finds the hashes of pods and ReplicaSets that may have gone, in the objects that outlive them.
func (r *Redactor) noteMentions(namespace string, involved *corev1.ObjectReference, text []byte) {
	for _, match := range hashInPodName.FindAllSubmatch(text, -1) {
		r.note(string(match[1]), templateUnseen)
	}
	if involved.Kind == object.ReplicaSet {
		r.note(involved.Name, templateUnseen)
	}
	pod := object.NewRef(namespace, involved.Name)
	_, listed := r.podHashes[pod]
	if cut, found := cutName(pod.Name); found && !listed {
		r.podHashes[pod] = cut
	}
}

// Items gives the objects, with every hash of a template that may hold a secret replaced by a random word.
func (r *Redactor) Items() iter.Seq[[]byte] {
	type list struct{ kind, namespace string }
	names := newPseudonyms(r.hashes, r.podHashes)
	places := map[list][]int{}
	renamed := map[list]bool{}
	for i := range r.items {
		item := &r.items[i]
		in := list{item.kind, item.Namespace}
		name := names.inText(item.Namespace, item.Name)
		places[in], renamed[in] = append(places[in], i), renamed[in] || name != item.Name
		item.Name = name
	}
	// Lists come in order of name. The order of ten revisions' hashes would test a guess as well as one hash does.
	sorted := slices.Clone(r.items)
	for in, at := range places {
		if !renamed[in] {
			continue
		}
		byName := slices.SortedStableFunc(slices.Values(at), func(a, b int) int {
			return strings.Compare(r.items[a].Name, r.items[b].Name)
		})
		for i, from := range byName {
			sorted[at[i]] = r.items[from]
		}
	}
	return func(yield func([]byte) bool) {
		for _, item := range sorted {
			if !yield(names.inJSON(item.Namespace, item.text.Bytes())) {
				return
			}
		}
	}
}
