// Package podsecurity judges a pod as Pod Security admission does, with Kubernetes' own checks.
package podsecurity

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
)

// Config is the part of the API server's PodSecurityConfiguration that decides what is enforced.
// Its zero value is the server's default: nothing is enforced unless a namespace asks for it.
type Config struct {
	Defaults struct {
		Enforce        string `json:"enforce"`
		EnforceVersion string `json:"enforce-version"`
	} `json:"defaults"`
	Exemptions struct {
		Namespaces     []string `json:"namespaces"`
		RuntimeClasses []string `json:"runtimeClasses"`
	} `json:"exemptions"`
}

func (c *Config) defaults() (api.LevelVersion, error) {
	level, levelErr := api.ParseLevel(cmp.Or(c.Defaults.Enforce, string(api.LevelPrivileged)))
	version, versionErr := api.ParseVersion(cmp.Or(c.Defaults.EnforceVersion, api.VersionLatest))
	return api.LevelVersion{Level: level, Version: version}, cmp.Or(levelErr, versionErr)
}

// Validate says what is wrong with the defaults.
func (c *Config) Validate() error {
	_, err := c.defaults()
	return err
}

// LabelRefusal says why Pod Security would refuse a Namespace's labels, or returns "". It lets through mistakes that were there before.
func LabelRefusal(labels, before map[string]string) string {
	_, errs := api.PolicyToEvaluate(labels, api.Policy{})
	_, earlier := api.PolicyToEvaluate(before, api.Policy{})
	if len(errs) == 0 || reflect.DeepEqual(errs, earlier) {
		return ""
	}
	return "it is invalid: " + errs.ToAggregate().Error()
}

// Standard is the level that is enforced on a pod, as of some version.
type Standard struct {
	// named is as the namespace has it, and checked what that comes to on this cluster.
	named, checked api.LevelVersion
}

// StandardFor takes the labels of the pod's namespace, and the N of the cluster's version 1.N or 0.
func (c *Config) StandardFor(pod *corev1.Pod, labels map[string]string, minor uint) Standard {
	defaults, _ := c.defaults() // Validate has passed
	// A label that does not parse means the restricted level, or the latest version.
	levels, _ := api.PolicyToEvaluate(labels, api.Policy{Enforce: defaults})
	standard := Standard{levels.Enforce, levels.Enforce}
	class := pod.Spec.RuntimeClassName
	if slices.Contains(c.Exemptions.Namespaces, pod.Namespace) || class != nil && slices.Contains(c.Exemptions.RuntimeClasses, *class) {
		standard.checked.Level = api.LevelPrivileged
	}
	if own := api.MajorMinorVersion(1, int(minor)); minor > 0 && own.Older(standard.checked.Version) {
		standard.checked.Version = own
	}
	return standard
}

// Enforced is false for the privileged level, which allows everything.
func (s Standard) Enforced() bool { return s.checked.Level != api.LevelPrivileged }

// AtMostBaseline leaves out the checks that a pod fails by omitting a field.
func (s Standard) AtMostBaseline() Standard {
	if s.Enforced() {
		s.checked.Level = api.LevelBaseline
	}
	return s
}

var evaluator = sync.OnceValue(func() policy.Evaluator {
	checks, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	if err != nil {
		panic("Kubernetes' own Pod Security checks are not valid: " + err.Error())
	}
	return checks
})

// Violation words the API server's refusal of a pod, or returns "".
func (s Standard) Violation(pod *corev1.Pod) string {
	if !s.Enforced() {
		return ""
	}
	result := policy.AggregateCheckResults(evaluator().EvaluatePod(s.checked, &pod.ObjectMeta, &pod.Spec))
	if result.Allowed {
		return ""
	}
	return fmt.Sprintf("violates PodSecurity %q: %s", s.named.String(), result.ForbiddenDetail())
}
