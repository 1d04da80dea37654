package edit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/placement"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// templateEditor changes a Pod, or a controller and its template.
type templateEditor struct {
	*document.Editor
	store    *store.Store
	workload *model.Workload
	prefix   string
	previous *store.Controller
}

// apply makes one edit, and says whether it could.
func (e *templateEditor) apply(edit model.Edit) bool {
	if inBlock, found := strings.CutPrefix(edit.Field, object.BlockPointer); found {
		return e.editBlock(jsontext.Pointer(inBlock), edit)
	}
	at := e.prefix + edit.Field
	if edit.Field != "" && e.Get(at) == nil {
		return false // admission added the rule, so it is not this document's to change
	}
	switch edit.Kind {
	case model.EditRestore:
		return e.restore(edit.Rule)
	case model.EditCorrect:
		e.correct(at, edit.Requirement)
	case model.EditHonorTaints:
		e.Set(at+"/nodeTaintsPolicy", corev1.NodeInclusionPolicyHonor)
	case model.EditSoften:
		return e.soften(at, edit)
	case model.EditTolerate:
		taint := edit.Taint
		object.SetSparse(e.Editor, e.prefix+"/spec/tolerations/-", corev1.Toleration{
			Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect),
		})
	case model.EditStrategy:
		return e.allowUnavailable()
	case model.EditRecreate:
		e.Set("/spec/strategy", map[string]string{"type": "Recreate"})
		return e.workload.Kind == object.Deployment
	case model.EditColocate:
		return e.colocate(edit.Peer)
	case model.EditScale:
		e.Set("/spec/replicas", edit.Amount.Value)
	case model.EditHarden:
		return e.harden()
	case model.EditLower:
		return e.lower(edit)
	case model.EditStorageClass:
		return e.setClaimTemplateClass(edit)
	case model.EditReplaceClaim:
		return e.replaceDeviceClaim(edit.Devices)
	case model.EditFewerDevices:
		return e.lowerExtendedResource(edit.Amount)
	case model.EditCorrectDevices, model.EditOwnClaim, model.EditRelaxClaim, model.EditTolerateDevices:
		return false // fixDevices has made these in a copy of the claim
	case model.EditPin, model.EditConstrain, model.EditRaiseCap:
		return false // only Swarm has these
	case model.EditCreateAccount, model.EditQuota, model.EditMinimum, model.EditBudget,
		model.EditAddNodes, model.EditUncordon, model.EditLabel, model.EditRaiseLimits:
		return false // these change no template
	}
	return true
}

func (e *templateEditor) editBlock(at jsontext.Pointer, edit model.Edit) bool {
	var text string
	if json.Unmarshal(e.Get(e.prefix+object.BlockPointer), &text) != nil {
		return false
	}
	block := document.EditText(text)
	edited := policy.EditBlock(block, at, edit)
	text, err := block.Text()
	if strings.Trim(text, "{} \r\n") == "" {
		e.Remove(e.prefix + object.BlockPointer)
	} else {
		e.Set(e.prefix+object.BlockPointer, text)
	}
	return edited && err == nil
}

func (e *templateEditor) correct(at string, r model.Requirement) {
	if parent := jsontext.Pointer(at).Parent(); parent.LastToken() == "nodeSelector" {
		corrected := string(parent.AppendToken(r.Key))
		e.Set(corrected, r.Values[0])
		if corrected != at {
			e.Remove(at)
		}
		return
	}
	if string(e.Get(at+"/key")) != fmt.Sprintf("%q", r.Key) && r.Scope == model.InLabels {
		e.Set(at+"/key", r.Key)
	} else {
		e.Set(at+"/values", r.Values)
	}
}

func (e *templateEditor) soften(at string, edit model.Edit) bool {
	affinity := e.prefix + "/spec/affinity/"
	//exhaustive:ignore Kubernetes has no soft form of any other rule, and the edit is refused.
	switch edit.Rule {
	case model.RuleSpread:
		e.Set(at+"/whenUnsatisfiable", corev1.ScheduleAnyway)
		e.Remove(at + "/minDomains")
	case model.RulePodAffinity, model.RulePodAntiAffinity:
		var term corev1.PodAffinityTerm
		if json.Unmarshal(e.Get(at), &term) != nil {
			return false
		}
		object.SetSparse(e.Editor, string(jsontext.Pointer(at).Parent().Parent())+"/"+admit.PreferredField+"/-",
			corev1.WeightedPodAffinityTerm{Weight: placement.PreferenceWeight, PodAffinityTerm: term})
		e.Remove(at)
	case model.RuleNodeAffinity:
		terms := []corev1.NodeSelectorTerm{convert.NodeSelectorTerm(edit.Requirement)}
		if strings.HasSuffix(at, "/nodeSelectorTerms") && json.Unmarshal(e.Get(at), &terms) != nil {
			return false
		}
		for _, term := range terms {
			object.SetSparse(e.Editor, affinity+"nodeAffinity/"+admit.PreferredField+"/-",
				corev1.PreferredSchedulingTerm{Weight: placement.PreferenceWeight, Preference: term})
		}
		e.Remove(at)
	default:
		return false
	}
	return true
}

func (e *templateEditor) allowUnavailable() bool {
	limits := map[string]string{
		object.Deployment: "/spec/strategy/rollingUpdate", object.DaemonSet: "/spec/updateStrategy/rollingUpdate",
	}[e.workload.Kind]
	if limits != "" {
		e.Set(limits+"/maxSurge", 0)
		e.Set(limits+"/maxUnavailable", max(1, e.workload.Rollout.Unavailable.Down(e.workload.Desired)))
	}
	return limits != ""
}

// eachContainer visits the document's containers with their pointers.
func (e *templateEditor) eachContainer(visit func(pointer, name string, init bool)) {
	for _, list := range []string{"initContainers", "containers"} {
		var containers []struct {
			Name          string `json:"name"`
			RestartPolicy string `json:"restartPolicy"`
		}
		_ = json.Unmarshal(e.Get(e.prefix+"/spec/"+list), &containers)
		for i, c := range containers {
			visit(fmt.Sprintf("%s/spec/%s/%d", e.prefix, list, i), c.Name, list == "initContainers" && c.RestartPolicy != "Always")
		}
	}
}

func (e *templateEditor) lacksAnImage() (lacks bool) {
	e.eachContainer(func(pointer, _ string, _ bool) { lacks = lacks || e.Get(pointer+"/image") == nil })
	return lacks
}

// lower writes each request out, wherever it came from.
func (e *templateEditor) lower(edit model.Edit) bool {
	resource, name := edit.Amount.Resource, string(edit.Amount.Resource)
	e.eachContainer(func(pointer, container string, _ bool) {
		if i := slices.IndexFunc(edit.Containers, func(c model.ContainerRequest) bool { return c.Name == container }); i >= 0 {
			e.Set(pointer+"/resources/requests/"+name, resource.Format(edit.Containers[i].Value))
		}
	})
	template := e.workload.Template
	if template == nil {
		template = e.workload.Replicas[0].Template
	}
	shared := edit.Amount.Value - template.Overhead.Of(resource)
	if own := e.prefix + "/spec/resources"; shared > 0 && (e.Get(own+"/requests/"+name) != nil || e.Get(own+"/limits/"+name) != nil) {
		e.Set(own+"/requests/"+name, resource.Format(shared))
	}
	return len(e.Operations) > 0
}

// restoredFields are the parts of a pod's spec that each kind of rule comes from.
var restoredFields = map[model.RuleKind][]string{
	model.RuleNodeAffinity: {"nodeSelector", "affinity/nodeAffinity/" + admit.RequiredField},
	model.RuleTaint:        {"tolerations"}, model.RuleCordon: {"tolerations"},
	model.RuleResource: {"resources"}, model.RuleHostPort: {"hostNetwork"},
	model.RuleSpread:          {"topologySpreadConstraints"},
	model.RulePodAffinity:     {"affinity/podAffinity/" + admit.RequiredField},
	model.RulePodAntiAffinity: {"affinity/podAntiAffinity/" + admit.RequiredField},
}

func (e *templateEditor) restore(kind model.RuleKind) bool {
	if e.previous != nil && kind == model.RuleDevices {
		return e.restoreDeviceClaims()
	}
	if e.previous == nil || restoredFields[kind] == nil {
		return false
	}
	encoded, _ := json.Marshal(e.previous.Template.View(), object.Sparse)
	old := document.Edit(&document.Document{JSON: encoded})
	copyField := func(from, to string) {
		if value := old.Get(from); value == nil {
			e.Remove(to)
		} else if string(value) != string(e.Get(to)) {
			e.Set(to, value)
		}
	}
	for _, field := range restoredFields[kind] {
		copyField("/spec/"+field, e.prefix+"/spec/"+field)
	}
	if kind == model.RuleNodeAffinity {
		copyField(object.BlockPointer, e.prefix+object.BlockPointer)
	}
	perContainer := map[model.RuleKind]string{model.RuleResource: "/resources", model.RuleHostPort: "/ports"}[kind]
	e.eachContainer(func(pointer, name string, _ bool) {
		spec := &e.previous.Template.View().Spec
		named := func(c corev1.Container) bool { return c.Name == name }
		list, i := "containers", slices.IndexFunc(spec.Containers, named)
		if i < 0 {
			list, i = "initContainers", slices.IndexFunc(spec.InitContainers, named)
		}
		if perContainer != "" && i >= 0 {
			copyField(fmt.Sprintf("/spec/%s/%d%s", list, i, perContainer), pointer+perContainer)
		}
	})
	return len(e.Operations) > 0
}

// colocate requires the node on which a workload's pods run.
func (e *templateEditor) colocate(peer *model.Workload) bool {
	term := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname}
	name := object.IDOfWorkload(peer)
	if c, found := e.store.Controllers.Get(name); found {
		term.LabelSelector = c.Selector()
	} else if pod, found := e.store.Pods.Get(name.Ref); found && peer.Kind == object.Pod && len(pod.Shared.Labels) > 0 {
		term.LabelSelector = &metav1.LabelSelector{MatchLabels: pod.Shared.Labels}
	}
	if term.LabelSelector == nil {
		return false
	}
	object.SetSparse(e.Editor, e.prefix+"/spec/affinity/podAffinity/"+admit.RequiredField+"/-", term)
	return true
}

// harden adds the settings that the restricted level requires, where the manifest is silent. It changes none that is there.
func (e *templateEditor) harden() bool {
	pod := e.prefix + "/spec/securityContext"
	e.eachContainer(func(pointer, _ string, _ bool) {
		own := pointer + "/securityContext"
		if e.Get(own+"/runAsNonRoot") == nil && e.Get(pod+"/runAsNonRoot") == nil {
			e.Set(pod+"/runAsNonRoot", true)
		}
		if e.Get(own+"/seccompProfile") == nil && e.Get(pod+"/seccompProfile") == nil {
			e.Set(pod+"/seccompProfile/type", corev1.SeccompProfileTypeRuntimeDefault)
		}
		if e.Get(own+"/allowPrivilegeEscalation") == nil {
			e.Set(own+"/allowPrivilegeEscalation", false)
		}
		var dropped []string
		_ = json.Unmarshal(e.Get(own+"/capabilities/drop"), &dropped) // it may have none
		if !slices.Contains(dropped, "ALL") {
			e.Set(own+"/capabilities/drop", []string{"ALL"})
		}
	})
	return len(e.Operations) > 0
}
