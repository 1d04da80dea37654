package devices

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// FailingSelectors implements model.DeviceExaminer.
func (a *Allocator) FailingSelectors(nodes []*model.Node) (failing []model.FailingSelector) {
	// A selector is known by where it is written, since several requests may share a class.
	type place struct {
		claim        *model.DeviceClaim
		class, field string
	}
	positions := map[place]int{}
	var asked [][]reachedDevice
	for _, node := range nodes {
		devices := a.catalog.devicesReachedBy(node)
		for _, c := range a.claimsOn(node) {
			for _, r := range requestsOf(&c.claim.Spec) {
				for _, selector := range a.catalog.match(r, c.spec, devices).Selectors {
					if selector.Error == "" {
						continue
					}
					at := place{a.namedBy(c), r.DeviceClassName, selector.Source.Field}
					if selector.OfClass {
						at.claim = nil
					}
					if _, known := positions[at]; !known {
						positions[at] = len(failing)
						found := model.FailingSelector{SelectorMatch: selector, Claim: a.namedBy(c), Request: r.Name, Class: r.DeviceClassName}
						failing, asked = append(failing, found), append(asked, a.catalog.devicesAsked(selector, r, nodes))
					}
					if f := &failing[positions[at]]; len(f.Nodes) == 0 || f.Nodes[len(f.Nodes)-1] != node {
						f.Nodes = append(f.Nodes, node)
					}
				}
			}
		}
	}
	for i := range failing {
		a.catalog.mend(&failing[i], asked[i])
	}
	return failing
}

// devicesAsked returns the devices of some nodes that pass all the selectors before one of a request's or of its class's.
func (c *Catalog) devicesAsked(selector model.SelectorMatch, r request, nodes []*model.Node) (devices []reachedDevice) {
	all := slices.Concat(c.classes[r.DeviceClassName].Spec.Selectors, r.Selectors)
	before := all[:slices.IndexFunc(all, func(other resourcev1.DeviceSelector) bool { return expressionOf(other) == selector.Expression })]
	for _, node := range nodes {
		devices = append(devices, c.passing(before, c.devicesReachedBy(node))...)
	}
	return devices
}

// missingKey returns the name that an error says a device lacks, or "".
func missingKey(message string) string {
	_, key, _ := strings.Cut(message, "no such key: ")
	return key
}

// mend looks for an expression that gives an answer for each of the devices that a selector is asked about.
func (c *Catalog) mend(f *model.FailingSelector, devices []reachedDevice) {
	f.Missing = missingKey(f.Error)
	if f.Missing == "" {
		return
	}
	names, domains := map[string]bool{}, map[string]bool{}
	answersSome := false
	for _, d := range devices {
		for name := range d.values() {
			names[bareName(name)] = true
			if bareName(name) == f.Missing {
				domains[d.qualified(name)] = true
			}
		}
		_, err := c.selects(selectorOf(f.Expression), d)
		answersSome = answersSome || err == nil
	}
	switch {
	case !names[f.Missing]:
		f.Meant = spelling.Nearest(f.Missing, slices.Sorted(maps.Keys(names)))
	case !answersSome:
		// The devices have it under another domain, and a guard would only hide that.
		for _, name := range slices.Sorted(maps.Keys(domains)) {
			if domain, _, _ := strings.Cut(name, "/"); !strings.Contains(f.Expression, strconv.Quote(domain)) &&
				!strings.Contains(f.Expression, "'"+domain+"'") {
				f.Meant = name
				return
			}
		}
	}
	mended := f.Expression
	if f.Meant != "" {
		mended = regexp.MustCompile(`\.`+regexp.QuoteMeta(f.Missing)+`\b`).ReplaceAllLiteralString(mended, "."+f.Meant)
	}
	if mended = c.guardedFor(mended, devices); mended != "" && c.agree(f.Expression, mended, devices) {
		f.Mended = mended
	}
}

// guardedFor guards each name that one of the devices lacks. It returns "" if the expression fails even then.
func (c *Catalog) guardedFor(expression string, devices []reachedDevice) string {
	guardedNames := map[string]bool{}
	for i := 0; i < len(devices); {
		_, err := c.selects(selectorOf(expression), devices[i])
		if err == nil {
			i++
			continue
		}
		name := missingKey(err.Error())
		if name == "" || guardedNames[name] {
			return ""
		}
		expression, guardedNames[name] = guard(expression, name), true
	}
	return expression
}

// agree reports whether a mended expression answers for every device, and as the original does wherever that gives an answer.
func (c *Catalog) agree(original, mended string, devices []reachedDevice) bool {
	return !slices.ContainsFunc(devices, func(d reachedDevice) bool {
		was, failed := c.selects(selectorOf(original), d)
		is, stillFails := c.selects(selectorOf(mended), d)
		return stillFails != nil || failed == nil && is != was
	})
}

func selectorOf(expression string) resourcev1.DeviceSelector {
	return resourcev1.DeviceSelector{CEL: &resourcev1.CELDeviceSelector{Expression: expression}}
}

// bareName is an attribute's or a capacity's name without its domain.
func bareName(name string) string { return name[strings.LastIndex(name, "/")+1:] }

func (d reachedDevice) qualified(name string) string {
	if strings.Contains(name, "/") {
		return name
	}
	return d.pool.driver + "/" + name
}

// values returns a device's attributes and capacities as text.
func (d reachedDevice) values() map[string]string {
	values := map[string]string{}
	for name, attribute := range d.Attributes {
		switch {
		case attribute.StringValue != nil:
			values[string(name)] = *attribute.StringValue
		case attribute.IntValue != nil:
			values[string(name)] = strconv.FormatInt(*attribute.IntValue, 10)
		case attribute.BoolValue != nil:
			values[string(name)] = strconv.FormatBool(*attribute.BoolValue)
		case attribute.VersionValue != nil:
			values[string(name)] = *attribute.VersionValue
		}
	}
	for name, capacity := range d.Capacity {
		values[string(name)] = capacity.Value.String()
	}
	return values
}

var identifier = regexp.MustCompile(`\w+`)

// valuesNamedIn returns, as NAME=VALUE and in order, what some devices have for the attributes and capacities that a text names.
func valuesNamedIn(text string, devices []reachedDevice) []string {
	words, found := identifier.FindAllString(text, -1), map[string]bool{}
	for _, d := range devices {
		for name, value := range d.values() {
			if slices.Contains(words, bareName(name)) {
				found[bareName(name)+"="+value] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}
