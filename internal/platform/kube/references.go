package kube

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// copyConfigMaps gives each pruned container the names of the ConfigMaps that it cannot start without. However it
// uses them, they are kept as envFrom, which holds no key, variable or path.
func copyConfigMaps(pruned, whole []corev1.Container, volumes []corev1.Volume) {
	for i := range whole {
		for _, name := range admit.ReferencesOf(&whole[i], volumes).ConfigMaps {
			reference := &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}
			pruned[i].EnvFrom = append(pruned[i].EnvFrom, corev1.EnvFromSource{ConfigMapRef: reference})
		}
	}
}

// missingAccountOf returns the ServiceAccount that a new pod names and its namespace lacks, or "".
func (b *builder) missingAccountOf(pod *corev1.Pod) string {
	// A controller keeps the default one in every namespace.
	name := pod.Spec.ServiceAccountName
	if name == "" || name == "default" || !b.lacks(kindAccount, ref{pod.Namespace, name}) {
		return ""
	}
	return name
}

// missingConfigFault returns the fault of a pod that is yet to start and needs a ConfigMap which does not exist, or nil.
func (b *builder) missingConfigFault(pod *corev1.Pod) *model.Fault {
	for c := range admit.Containers(&pod.Spec) {
		for _, name := range admit.ReferencesOf(c, nil).ConfigMaps {
			if b.lacks(kindConfigMap, ref{pod.Namespace, name}) {
				return &model.Fault{Kind: model.NotStarting, Cause: fmt.Sprintf(
					"Container %s needs ConfigMap %s, which is not found in namespace %s. Create it, correct the name, or mark the reference optional.",
					c.Name, name, pod.Namespace)}
			}
		}
	}
	return nil
}

// secretsIn names the Secrets that the pod at some place in a document cannot start without.
func secretsIn(doc *document.Document, pointer string) (names []string) {
	var spec corev1.PodSpec
	if doc == nil || json.Unmarshal(doc.Value(pointer+"/spec"), &spec, manifest.Lenient) != nil {
		return nil
	}
	for c := range admit.Containers(&spec) {
		names = append(names, admit.ReferencesOf(c, spec.Volumes).Secrets...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// noteSecrets names the Secrets that a file's pod newly needs, where its ConfigMaps are checked and they might seem to be.
func (s *shaper) noteSecrets() {
	if !s.intended || !s.showsAll(kindConfigMap, s.pod.Namespace) {
		return
	}
	var inUse []string
	if c, found := s.controllers.get(s.podContext.workload); found && c.live != nil {
		if c.live.fingerprint == c.fingerprint {
			return
		}
		inUse = secretsIn(c.live.doc, c.live.templatePointer)
	}
	unseen := slices.DeleteFunc(secretsIn(s.doc, s.prefix), func(name string) bool {
		_, dumped := s.existing[kindIn{kindSecret, s.pod.Namespace}][name]
		return dumped || slices.Contains(inUse, name) || s.files(kindSecret, ref{s.pod.Namespace, name})
	})
	if len(unseen) > 0 {
		s.note(note.SecretExists, "berth reads no Secrets, and assumes that those it needs exist (%s)", english.Abridge(unseen, 3))
	}
}

// createAccount is the fix for a missing ServiceAccount.
func createAccount(w *model.Workload, name string) (model.Patch, error) {
	account := &corev1.ServiceAccount{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kindAccount}, ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: name},
	}
	encoded, err := Encode(account)
	if err != nil {
		return model.Patch{}, err
	}
	text, err := document.ToYAML(encoded)
	return model.Patch{Text: text, Command: document.CommandLine("kubectl", "--namespace="+w.Namespace, "create", "serviceaccount", name)}, err
}

// redactToName keeps only the name of an object whose existence is all that matters.
func redactToName(doc *document.Document, _ snapshot.Salt) ([]byte, error) {
	var whole metav1.PartialObjectMetadata
	if json.Unmarshal(doc.JSON, &whole, manifest.Lenient) != nil {
		return nil, notValid(doc)
	}
	whole.APIVersion, whole.Kind = doc.APIVersion, doc.Kind
	whole.ObjectMeta = metav1.ObjectMeta{Namespace: whole.Namespace, Name: whole.Name}
	return Encode(&whole)
}
