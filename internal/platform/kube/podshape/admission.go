package podshape

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/inject"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// create changes a new pod as the webhooks and the API server would, and says whether it would be refused.
// It first copies the parts of the spec, if it may change any.
func (b *Builder) create(pod *corev1.Pod, context podContext) (admit.Outcome, inject.Result) {
	server := &b.dryRun.Server
	leftAlone := !context.Pinned && server.LeavesPartsAlone(pod)
	if !leftAlone {
		pod.Spec = *pod.Spec.DeepCopy()
	}
	var written *corev1.Pod
	if pod.Spec.Resources != nil {
		// Only such a pod can change ahead of injection, which copies any other before it alters it.
		written = pod.DeepCopy()
	}
	decoded := server.BeforeAdmission(pod)
	injected := b.inject(pod, context.workload)
	var outcome admit.Outcome
	if context.accepted && leftAlone && injected.Unaltered == nil {
		outcome = server.CreateFromValid(pod)
	} else {
		outcome = server.Create(pod)
	}
	if outcome.Field != "" && len(injected.Alterations) > 0 {
		// The field's path must be the manifest's. What only an injector spoils fails pod by pod.
		outcome.Field = ""
		if plain := server.Create(cmp.Or(written, injected.Unaltered)); plain.Field != "" {
			outcome = plain
		}
	}
	context.injected = injected
	if outcome.Field == "" {
		b.checkAccountAndSecurity(pod, context, &outcome)
	}
	outcome.Alterations = slices.Concat(decoded.Alterations, injected.Alterations, outcome.Alterations)
	outcome.RequestOrigins = slices.Concat(decoded.RequestOrigins, outcome.RequestOrigins)
	outcome.Notes = slices.Concat(injected.Notes, outcome.Notes)
	return outcome, injected
}

// checkAccountAndSecurity keeps the order of the server's plugins: the account is looked up first, and only quota comes after Pod Security.
func (b *Builder) checkAccountAndSecurity(pod *corev1.Pod, context podContext, outcome *admit.Outcome) {
	if cause := b.accountRefusal(pod, context.workload); cause != "" {
		outcome.Rejection, outcome.RefusedBy = admit.Forbidden(pod.Name, cause), model.ByAccount
		return
	}
	if outcome.Rejection != "" && outcome.RefusedBy != model.ByQuota {
		return
	}
	if violation := b.securityViolation(pod, context, outcome); violation != "" {
		outcome.Rejection = admit.Forbidden(pod.Name, violation)
		outcome.RefusedBy = model.ByPodSecurity
	}
}

// EnforceLabel sets the Pod Security level of a namespace.
const EnforceLabel = "pod-security.kubernetes.io/enforce"

// securityViolation words Pod Security's refusal of a new pod, or returns "". berth assumes that containers of unknown settings comply.
func (b *Builder) securityViolation(pod *corev1.Pod, context podContext, outcome *admit.Outcome) string {
	standard := b.store.PodSecurity.StandardFor(pod, b.store.Namespaces[pod.Namespace], b.version.Number.Minor)
	if !standard.Enforced() || b.store.WithoutAPIServer {
		return ""
	}
	if context.securityNotSaved {
		standard = standard.AtMostBaseline()
		outcome.Notes = append(outcome.Notes, note.SecurityNotSaved.New(
			"the snapshot does not hold its security settings, "+
				"so berth assumes that Pod Security admits its pods; a new snapshot would say"))
	}
	judged := *pod
	unjudged := func(c corev1.Container) bool { return slices.Contains(context.injected.Unjudged, c.Name) }
	judged.Spec.InitContainers = slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), unjudged)
	judged.Spec.Containers = slices.DeleteFunc(slices.Clone(pod.Spec.Containers), unjudged)
	return standard.Violation(&judged)
}

// accountRefusal words the refusal of a new pod whose ServiceAccount is not there, or returns "".
func (b *Builder) accountRefusal(pod *corev1.Pod, workload object.ID) string {
	// A controller keeps the default one in every namespace.
	account := object.NewID(object.ServiceAccount, pod.Namespace, pod.Spec.ServiceAccountName)
	if account.Name == "" || account.Name == "default" {
		return ""
	}
	refusal := fmt.Sprintf("error looking up service account %s/%s: serviceaccount %[2]q not found", pod.Namespace, account.Name)
	if why := b.dryRun.ComesTooLate(account, workload); why != "" {
		return refusal + " (" + why + ")"
	}
	if b.dryRun.Lacks(account.Kind, account.Ref) {
		return refusal
	}
	return ""
}

// deletedSecretFault returns the fault of a workload's new pods if they need a Secret that a change deletes, or nil.
func (b *Builder) deletedSecretFault(workload object.ID) *model.Fault {
	for _, deleted := range b.store.Deleted {
		if deleted.Kind != object.Secret || deleted.Namespace != workload.Namespace {
			continue
		}
		c, found := b.store.Controllers.Get(workload)
		if found && c.Doc() != nil && slices.Contains(secretsIn(c.Doc(), c.TemplatePointer), deleted.Name) {
			return &model.Fault{Kind: model.NotStarting, Cause: "It needs Secret " + deleted.Name + ", which the change deletes."}
		}
	}
	return nil
}

// missingConfigFault returns the fault of a pod that is yet to start and needs a ConfigMap which does not exist, or nil.
func (b *Builder) missingConfigFault(pod *corev1.Pod, workload object.ID) *model.Fault {
	for c := range admit.Containers(&pod.Spec) {
		for _, name := range admit.ReferencesOf(c, nil).ConfigMaps {
			config := object.NewID(object.ConfigMap, pod.Namespace, name)
			if why := b.dryRun.ComesTooLate(config, workload); why != "" {
				return &model.Fault{Kind: model.NotStarting, Cause: fmt.Sprintf("Container %s needs ConfigMap %s: %s.", c.Name, name, why)}
			}
			if b.dryRun.Lacks(config.Kind, config.Ref) {
				return &model.Fault{Kind: model.NotStarting, Cause: fmt.Sprintf(
					"Container %s needs ConfigMap %s, which is not found in namespace %s. "+
						"Create it, correct the name, or mark the reference optional.",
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
