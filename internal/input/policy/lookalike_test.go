package policy

import (
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

func policyOf(t *testing.T, spec Spec) *model.Policy {
	p, err := new(Set).Add(Document{Name: "default", Spec: spec, Document: &document.Document{}})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestNamesLikeATenantsAreRefused(t *testing.T) {
	p := policyOf(t, Spec{
		Tenants: []TenantSpec{{Name: "acme", Stacks: []string{"acme-eu"}}, {Name: "team1", Stacks: []string{"big-bank"}}},
		Shared:  SharedSpec{Stacks: []string{"acme-docs"}},
	})
	for _, name := range []string{"acme", "Acme", "ACME", "acme-prod", "prod_acme", "AcmeProd", "acme2",
		"acmeeu", "BigBank", "big_bank.old", "team-1", "Acme-Docs",
		"ACMEProd", "ACMEprod", "prodACME", "EUAcme"} {
		if CheckStack(p, name) == nil {
			t.Errorf("%s is let through", name)
		}
	}
	for _, name := range []string{"acme-eu", "acme-docs", "acmeology", "ACMEOLOGYProd", "team12", "team2", "bank", "blog", ""} {
		if err := CheckStack(p, name); err != nil {
			t.Error(err)
		}
	}
}

func TestThePatternForAdmissionAgreesWithTheCheck(t *testing.T) {
	p := policyOf(t, Spec{Tenants: []TenantSpec{{Name: "ab"}, {Name: "B1"}, {Name: "2-a"}}})
	pattern := regexp.MustCompile(LookalikePattern(p))
	random := rand.New(rand.NewPCG(1, 2))
	refused := 0
	for range 5000 {
		name := make([]byte, 1+random.IntN(7))
		for i := range name {
			name[i] = "ab12-"[random.IntN(5)]
		}
		err := CheckNamespace(p, string(name))
		if pattern.Match(name) != (err != nil) {
			t.Fatalf("the pattern and the check differ on %s: %v", name, err)
		}
		if err != nil {
			refused++
		}
	}
	if refused < 100 || refused > 4900 {
		t.Errorf("%d of the names are refused, which shows too little", refused)
	}
}
