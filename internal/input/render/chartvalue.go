package render

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// The actions that copy one of a chart's values into a field as it is. Any other might do anything with it.
const (
	valueReference = `\$?\.Values((?:\.\w+)+)`
	harmlessPipes  = `(?:\s*\|\s*(?:quote|toYaml|toJson|trim|n?indent \d+))*`
	throughCommon  = `include "common\.tplvalues\.render" \(\s*dict "value" ` + valueReference + ` "context" [$.]\s*\)`
)

var (
	copiesValue = action(`(?:(?:toYaml |toJson )?` + valueReference + `|` + throughCommon + `)` + harmlessPipes)
	copiesDot   = action(`(?:toYaml |toJson )?\.` + harmlessPipes)
	withValue   = action(`with ` + valueReference)
)

func action(body string) *regexp.Regexp {
	return regexp.MustCompile(`^"?\{\{-?\s*` + body + `\s*-?\}\}"?$`)
}

// valueKey returns the key of the value that a field is a copy of, as in ".resources", or "".
func (f *field) valueKey() string {
	actions := append([]string{f.text}, f.inside...)
	if f.text == "" {
		actions = f.inside
	}
	with := withValue.FindStringSubmatch(f.before)
	if len(actions) > 1 && withValue.MatchString(actions[0]) {
		with, actions = withValue.FindStringSubmatch(actions[0]), actions[1:]
	}
	if len(actions) == 0 || len(f.children) > 0 {
		return ""
	}
	if parts := copiesValue.FindStringSubmatch(actions[0]); parts != nil {
		return parts[1] + parts[2]
	}
	if with != nil && copiesDot.MatchString(actions[0]) {
		return with[1]
	}
	return ""
}

// advise names the value to set where the template plainly copies one into the field, and else the field.
func (c *Chart) advise(o *origin, t template, wanted change) string {
	fields, used := o.follow(wanted.path)
	key := ""
	for _, f := range fields {
		if key = f.valueKey(); key != "" {
			break
		}
	}
	if key == "" || used == 0 {
		return "in " + o.locate(pointerTo(wanted.path)).String() + " or the values behind it, " + wanted.wording(o.fieldName(wanted.path))
	}
	name := t.valuesPrefix + key
	for i := used; i < len(wanted.path); i++ {
		// Values replace a list whole.
		if list := wanted.edited.at(wanted.path[:i]); list.kind == '[' {
			wanted.to = list
			break
		}
		name += keyStep(wanted.path[i])
	}
	advice := "in the chart's values, " + wanted.wording(name[1:])
	if others := c.othersUsing(t, key); others != nil {
		advice += " (" + strings.Join(others, " and ") + " may change with it)"
	}
	return advice
}

// othersUsing names the other templates of the same chart that mention a value.
func (c *Chart) othersUsing(t template, key string) (names []string) {
	mention := regexp.MustCompile(regexp.QuoteMeta(".Values"+key) + `\b`)
	templates, _, _ := strings.Cut(t.name[len(t.chartFolder):], "/")
	for name, content := range c.files {
		if name != t.name && strings.HasPrefix(name, t.chartFolder+templates+"/") && mention.Match(content) {
			names = append(names, path.Base(name))
		}
	}
	slices.Sort(names)
	return names
}
