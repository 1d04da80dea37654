package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/core/sim"
)

var (
	//go:embed html/*.html
	templateFiles embed.FS
	//go:embed html/report.css
	styleSheet string
	//go:embed html/cluster.js
	clusterScript string
	//go:embed html/map.js
	mapScript string
	//go:embed html/panel.js
	panelScript string
	//go:embed html/page.js
	pageScript string
)

var pageTemplate = sync.OnceValue(func() *template.Template {
	functions := template.FuncMap{"text": Printable, "number": number, "count": count}
	return template.Must(template.New("page.html").Funcs(functions).ParseFS(templateFiles, "html/*.html"))
})

// frame is the top and the foot that every page has.
type frame struct {
	Command string
	Tone    tone
	Verdict string
	// Context says what was supposed, and how it was tried.
	Context               string
	Figures               []figure
	Gaps                  []gapGroup
	Assumptions, Warnings []string
	inline
}

// htmlPage is all that a plan's page shows. A section with nothing in it is left out.
type htmlPage struct {
	frame
	Leads  []lead
	Alerts []string

	Live        *liveView
	Capacity    *capacityView
	Cards       []card
	MoreCards   int
	ScaleUps    []string
	Overcommits []sim.Overcommit
	Rollouts    []rolloutRow
	Displaced   []displacedRow
	Health      []healthRow
	// Omitted names the rows that the tables above had no room for.
	Omitted []string

	Map template.JS
}

// lead is one line at the top of the page, which links to the whole story.
type lead struct {
	subject
	Text, Anchor string
}

// figure is one headline number.
type figure struct {
	Value, Label string
	Tone         tone
}

func (view *htmlPage) write(w io.Writer, cluster *clusterMap) error {
	// With < escaped, nothing in a name can end the element that holds the data.
	data, err := json.Marshal(cluster, jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	script := strings.Join([]string{`"use strict";`, clusterScript, mapScript, panelScript, pageScript}, "\n")
	view.Map, view.inline = template.JS(data), inlined(styleSheet, script)
	return pageTemplate().Execute(w, view)
}

// inline is a page's style and script, with the content security policy that allows only those.
type inline struct {
	Policy string
	Style  template.CSS
	Script template.JS
}

// inlined takes "" for a page with no script.
func inlined(style, script string) inline {
	// A browser hashes what it has parsed, so a checkout's CRLFs must not reach the page.
	style, script = strings.ReplaceAll(style, "\r", ""), strings.ReplaceAll(script, "\r", "")
	scripts := ""
	if script != "" {
		scripts = "script-src " + hashSource(script) + "; "
	}
	return inline{
		Policy: fmt.Sprintf("default-src 'none'; %sstyle-src %s; base-uri 'none'; form-action 'none'", scripts, hashSource(style)),
		Style:  template.CSS(style), Script: template.JS(script),
	}
}

func hashSource(inline string) string {
	sum := sha256.Sum256([]byte(inline))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// linesOf returns what a part of the text report says, so that both reports use the same words.
func linesOf(write func(*page)) (lines []string) {
	p := &page{}
	write(p)
	for line := range strings.Lines(p.out.String()) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}
