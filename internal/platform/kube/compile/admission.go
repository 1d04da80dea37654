package compile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// AdmissionPolicies makes the ValidatingAdmissionPolicies with which a cluster enforces a policy itself.
//
// Admission cannot see a node's labels when it judges a pod. So it demands rules that
// every scheduler and kubelet must follow, and keeps the labels that they test honest.
type AdmissionPolicies struct {
	Policy *model.Policy
	// Groups may change the Policy's node labels, and taints.
	Groups []string
	// Exempt namespaces have pods that cannot be compiled. A tenant's never is.
	Exempt []string
	// Scheduler is the name under which berth schedules.
	Scheduler string
}

// YAML returns each policy with its binding.
func (g AdmissionPolicies) YAML() (string, error) {
	return object.EncodeYAML(slices.Concat(
		withBinding("berth-pods", g.podPolicy()),
		withBinding("berth-daemonsets", g.daemonSetPolicy()),
		withBinding("berth-nodes", g.nodePolicy()),
	))
}

func withBinding(name string, spec admissionv1.ValidatingAdmissionPolicySpec) []runtime.Object {
	meta := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: kind}
	}
	spec.FailurePolicy = new(admissionv1.Fail)
	for i := range spec.Validations {
		spec.Validations[i].Reason = new(metav1.StatusReasonForbidden)
	}
	return []runtime.Object{
		&admissionv1.ValidatingAdmissionPolicy{
			TypeMeta: meta("ValidatingAdmissionPolicy"), ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec,
		},
		&admissionv1.ValidatingAdmissionPolicyBinding{
			TypeMeta: meta("ValidatingAdmissionPolicyBinding"), ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
				PolicyName: name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
			},
		},
	}
}

func matching(group string, resources []string, operations ...admissionv1.OperationType) *admissionv1.MatchResources {
	rule := admissionv1.RuleWithOperations{
		Operations: operations,
		Rule:       admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"v1"}, Resources: resources},
	}
	return &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: rule}}}
}

// celList writes strings as a CEL list. Go's quoting is valid CEL.
func celList(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = strconv.Quote(value)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func (g AdmissionPolicies) keys() model.LabelKeys { return g.Policy.Keys(model.KubernetesLabels) }

// needs writes a CEL map from each tenant's namespace to the values that each label may have.
func (g AdmissionPolicies) needs() string {
	var text strings.Builder
	for _, tenant := range g.Policy.Tenants {
		labels := fmt.Sprintf("%q: %s", g.keys().Tenant, celList([]string{tenant.Name}))
		if tenant.Countries != nil {
			labels += fmt.Sprintf(", %q: %s", g.keys().Country, celList(tenant.Countries))
		}
		if tenant.Regions != nil {
			labels += fmt.Sprintf(", %q: %s", g.keys().Region, celList(tenant.Regions))
		}
		for _, namespace := range tenant.Namespaces {
			fmt.Fprintf(&text, "  %q: {%s},\n", namespace, labels)
		}
	}
	// The cast gives even an empty map a type that the other expressions accept.
	return "dyn({\n" + text.String() + "})"
}

// unmetLabels returns variables that end with unmet: the labels that a pod spec fails to require.
func (g AdmissionPolicies) unmetLabels(spec string) []admissionv1.Variable {
	return []admissionv1.Variable{
		{Name: "tenants", Expression: g.needs()},
		{Name: "needs", Expression: "request.namespace in variables.tenants ? variables.tenants[request.namespace] : {}"},
		{Name: "selector", Expression: spec + ".?nodeSelector.orValue({})"},
		{
			Name:       "terms",
			Expression: spec + ".?affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution.?nodeSelectorTerms.orValue([])",
		},
		{Name: "unmet", Expression: `variables.needs.filter(key,
  !(key in variables.selector && variables.selector[key] in variables.needs[key]) &&
  !(size(variables.terms) > 0 && variables.terms.all(term, term.?matchExpressions.orValue([]).exists(e,
    e.key == key && e.operator == "In" && e.?values.orValue([]).all(value, value in variables.needs[key])))))`},
	}
}

const unmetMessage = `"in this namespace it must require the node label " + string(variables.unmet[0]) + " to be " +
  variables.needs[variables.unmet[0]].map(value, string(value)).join(" or ") + "; berth compile adds that rule"`

// The controller manager goes by the first of these unless it uses service accounts.
const byDaemonController = `request.userInfo.username in ["system:kube-controller-manager", ` +
	`"system:serviceaccount:kube-system:daemon-set-controller"] &&
  object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == "DaemonSet")`

func (g AdmissionPolicies) podPolicy() admissionv1.ValidatingAdmissionPolicySpec {
	exempt := slices.DeleteFunc(slices.Clone(g.Exempt), func(name string) bool {
		return name == "" || g.Policy.OwnerOfNamespace(name) != nil
	})
	spec := admissionv1.ValidatingAdmissionPolicySpec{
		// A pod's rules can only be narrowed once it exists.
		MatchConstraints: matching("", []string{"pods"}, admissionv1.Create),
		MatchConditions: []admissionv1.MatchCondition{
			{Name: "not-exempt", Expression: "!(request.namespace in " + celList(exempt) + ")"},
			{Name: "not-a-static-pod", Expression: `!("system:nodes" in request.userInfo.groups)`},
		},
		Variables: append(g.unmetLabels("object.spec"), admissionv1.Variable{Name: "daemon", Expression: byDaemonController}),
		Validations: []admissionv1.Validation{{
			// The controller replaces a daemon's affinity, which is judged on the DaemonSet instead.
			Expression:        fmt.Sprintf("variables.daemon ? !(%q in variables.unmet) : size(variables.unmet) == 0", g.keys().Tenant),
			MessageExpression: unmetMessage,
		}, {
			Expression: fmt.Sprintf(`object.spec.?schedulerName.orValue("") == %q ||
  !object.metadata.?annotations[?%q].orValue("").matches("(?m)^[^#]*residency\"?\\s*:")`, g.Scheduler, object.BlockAnnotation),
			Message: "its scheduler would ignore the residency in its placement block; berth compile turns that into a rule",
		}, {
			Expression: fmt.Sprintf(`object.spec.?schedulerName.orValue("") == %q ||
  !object.metadata.?annotations[?%q].orValue("").matches("(?m)^([^#]*[\\s{,])?\"?apart\"?\\s*:")`, g.Scheduler, object.BlockAnnotation),
			Message: "its scheduler would ignore the apart list in its placement block; berth compile turns that into a rule",
		}},
	}
	if g.Policy.HasTenants() {
		spec.Validations = append(spec.Validations, admissionv1.Validation{
			Expression: fmt.Sprintf(
				"request.namespace in variables.tenants || request.namespace in %s ||\n  !request.namespace.matches(%q)",
				celList(slices.Concat(policy.SystemNamespaces, g.Policy.SharedNamespaces)), policy.LookalikePattern(g.Policy)),
			Message: "its namespace is named like a tenant's; " +
				"list it in the Policy as that tenant's or as shared, and apply these policies again",
		}, admissionv1.Validation{
			Expression: `object.spec.?nodeName.orValue("") == ""`,
			Message:    "spec.nodeName could name a tenant's node; pin it with node affinity, as node in a placement block does",
		}, admissionv1.Validation{
			Expression: fmt.Sprintf(`request.namespace in variables.tenants || variables.daemon ||
  size(variables.terms) > 0 && variables.terms.all(term, term.?matchExpressions.orValue([]).exists(e,
    e.key == %[1]q && e.operator == "DoesNotExist")) && !(%[1]q in variables.selector)`, g.keys().Tenant),
			Message: fmt.Sprintf("it belongs to no tenant, so it must require that the node label %s does not exist; "+
				"berth compile adds that rule", g.keys().Tenant),
		})
	}
	return spec
}

func (g AdmissionPolicies) daemonSetPolicy() admissionv1.ValidatingAdmissionPolicySpec {
	return admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: matching("apps", []string{"daemonsets"}, admissionv1.Create, admissionv1.Update),
		// One from before the policy can still have its finalizers removed.
		MatchConditions: []admissionv1.MatchCondition{{
			Name: "template-changes", Expression: "oldObject == null || object.spec.template != oldObject.spec.template",
		}},
		Variables:   g.unmetLabels("object.spec.template.spec"),
		Validations: []admissionv1.Validation{{Expression: "size(variables.unmet) == 0", MessageExpression: unmetMessage}},
	}
}

// bySystem holds for the controller managers, and for add-ons such as autoscalers and network agents.
const bySystem = `request.userInfo.username in ["system:kube-controller-manager", "system:cloud-controller-manager"] ||
  "system:serviceaccounts:kube-system" in request.userInfo.groups`

func (g AdmissionPolicies) nodePolicy() admissionv1.ValidatingAdmissionPolicySpec {
	unchanged := func(key string) string {
		return fmt.Sprintf(`object.metadata.?labels[?%[1]q] == (oldObject == null ? optional.none() : oldObject.metadata.?labels[?%[1]q])`,
			key)
	}
	only := "only members of " + strings.Join(g.Groups, " or ") + " may change "
	spec := admissionv1.ValidatingAdmissionPolicySpec{
		// An update of the status can change labels too.
		MatchConstraints: matching("", []string{"nodes", "nodes/status"}, admissionv1.Create, admissionv1.Update),
		MatchConditions: []admissionv1.MatchCondition{
			{Name: "not-a-node-admin", Expression: "!request.userInfo.groups.exists(group, group in " + celList(g.Groups) + ")"},
		},
		Variables: []admissionv1.Variable{{Name: "system", Expression: bySystem}},
		Validations: []admissionv1.Validation{
			{Expression: unchanged(g.keys().Tenant), Message: only + "the node label " + g.keys().Tenant},
			{Expression: unchanged(g.keys().Country), Message: only + "the node label " + g.keys().Country},
			{
				Expression: "oldObject == null || variables.system " +
					"|| object.?spec.?taints.orValue([]) == oldObject.?spec.?taints.orValue([])",
				Message: only + "a node's taints",
			},
		},
	}
	if slices.ContainsFunc(g.Policy.Tenants, func(t model.Tenant) bool { return t.Regions != nil }) {
		// A kubelet or a cloud controller sets this one, but only once.
		spec.Validations = append(spec.Validations, admissionv1.Validation{
			Expression: fmt.Sprintf(`oldObject == null || variables.system && !oldObject.metadata.?labels[?%q].hasValue() ||
  %s`, g.keys().Region, unchanged(g.keys().Region)),
			Message: only + "the node label " + g.keys().Region,
		})
	}
	return spec
}
