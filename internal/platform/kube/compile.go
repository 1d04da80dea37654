package kube

import (
	"errors"
	"fmt"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/platform"
	"github.com/berth-scheduler/berth/internal/platform/kube/compile"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/placement"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// Compile returns the files with placement blocks and the Policy written as native rules.
func (p *Platform) Compile(c *platform.Compilation) (string, error) {
	if p.err != nil {
		return "", p.err
	}
	hasDeployable := map[string]bool{}
	for start := range c.Deployable {
		hasDeployable[start.File] = true
	}
	wanted := func(doc *document.Document) bool { return c.Deployable[doc.Start] && object.Appliable(doc) }
	var texts []string
	for _, file := range c.Files {
		if !hasDeployable[file] && c.Rendered[file] == nil {
			continue
		}
		text, err := c.Rewrite(file, wanted, func(doc *document.Document, e *document.Editor) policy.Compiled {
			if warning := compile.NamespaceAssumed(p.objects, doc); warning != "" {
				c.Warnings.Add(warning)
			}
			return compile.Document(p.objects, doc, e, c.Scheduler)
		})
		if err != nil {
			return "", err
		}
		if text != "" {
			texts = append(texts, text)
		}
	}
	if texts == nil {
		return "", errors.New("the files hold nothing to deploy; for a Policy's admission policies, add --admission")
	}
	c.Notes = append(c.Notes, placement.OperatorNotes(p.objects)...)
	if c.Refusals == nil {
		c.Warnings.Add(refusals(p.objects, p.built().scenario)...)
	}
	if len(texts) == 1 {
		return texts[0], nil
	}
	var all strings.Builder
	for _, text := range texts {
		if err := document.AppendYAML(&all, text); err != nil {
			return "", err
		}
	}
	return all.String(), nil
}

// refusals words each object of the files that an API server would not take. One with a variable in it is not judged as it stands.
func refusals(objects *store.Store, scenario *model.Scenario) (lines []string) {
	for _, obj := range scenario.Refused {
		lines = append(lines, fmt.Sprintf("%s: the cluster would refuse %s: %s", obj.Source, obj.Subject, obj.Reason))
	}
	for _, w := range scenario.Workloads {
		template := w.Template
		if template == nil && len(w.Replicas) > 0 {
			template = w.Replicas[0].Template
		}
		l, _ := textOf(objects, w)
		if template != nil && template.RejectedWhole && l.Doc != nil && !manifest.Variable.Match(l.Doc.JSON) {
			lines = append(lines, fmt.Sprintf("the cluster would refuse %s: %s", w, template.Rejection))
		}
	}
	return lines
}
