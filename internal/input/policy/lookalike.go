package policy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// SystemNamespaces are Kubernetes' own, and are never refused for being named like a tenant's.
var SystemNamespaces = []string{"default", "kube-system", "kube-public", "kube-node-lease"}

// CheckNamespace refuses a namespace that the policy does not list, and that is named like a tenant's.
func CheckNamespace(p *model.Policy, name string) error {
	if !p.HasTenants() || p.OwnerOfNamespace(name) != nil || slices.Contains(p.SharedNamespaces, name) ||
		slices.Contains(SystemNamespaces, name) {
		return nil
	}
	return checkLikeness(p, "namespace", name)
}

// CheckStack does the same for a stack.
func CheckStack(p *model.Policy, name string) error {
	if !p.HasTenants() || p.OwnerOfStack(name) != nil || slices.Contains(p.SharedStacks, name) {
		return nil
	}
	return checkLikeness(p, "stack", name)
}

// word matches the parts of a name: acme-prod, acme_prod and AcmeProd have two, and so has acme2.
var word = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+|[0-9]+`)

// lastCapital ends a run of capitals. It may belong to the word before it, as in ACMEprod, or after it, as in ACMEProd.
var lastCapital = regexp.MustCompile(`([A-Z])([A-Z])([a-z])`)

// fold leaves out case and punctuation.
func fold(name string) string { return strings.ToLower(strings.Join(word.FindAllString(name, -1), "")) }

// longestName bounds the search. Neither orchestrator takes a longer name.
const longestName = 63

// checkLikeness looks for adjacent words of a name that spell one of a tenant's names.
func checkLikeness(p *model.Policy, kind, name string) error {
	words := word.FindAllString(lastCapital.ReplaceAllString(name[:min(len(name), longestName)], "$1-$2-$3"), -1)
	for first := range words {
		run := ""
		for _, next := range words[first:] {
			run += strings.ToLower(next)
			if like, found := p.TenantNames[run]; found {
				return document.Errorf(like.Source, "the %s %s is named like a tenant's (%s), and the Policy does not list it; "+
					"add it to that tenant's %[1]ss, or to shared.%[1]ss if it belongs to no tenant", kind, name, like.Name)
			}
		}
	}
	return nil
}

// LookalikePattern returns a regular expression for the lower-case names that resemble a tenant's.
func LookalikePattern(p *model.Policy) string {
	var choices []string
	for name := range p.TenantNames {
		// A word ends where letters give way to anything else, or digits do.
		edge := func(end byte) string {
			if end <= '9' {
				return "[^0-9]"
			}
			return "[^a-z]"
		}
		choices = append(choices, "(^|"+edge(name[0])+")"+strings.Join(strings.Split(name, ""), "-*")+"($|"+edge(name[len(name)-1])+")")
	}
	slices.Sort(choices)
	return strings.Join(choices, "|")
}
