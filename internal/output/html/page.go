// Package html writes answers as pages that need nothing else: their styles, scripts and data are inline.
package html

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"strings"
	"sync"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
	"github.com/berth-scheduler/berth/internal/text/english"
	"github.com/berth-scheduler/berth/internal/text/printable"
)

var (
	//go:embed assets/*.html
	templateFiles embed.FS
	//go:embed assets/report.css
	styleSheet string
)

// The pages count something in nearly every row.
var number, count = english.Number, english.Count

var templates = sync.OnceValue(func() *template.Template {
	functions := template.FuncMap{"text": printable.Line, "number": number, "count": count, "readable": phrase.Readable}
	return template.Must(template.New("page.html").Funcs(functions).ParseFS(templateFiles, "assets/*.html"))
})

// frame is the top and the foot that every page has.
type frame struct {
	Command  string
	Headline phrase.Toned
	// Context says what was supposed, and how it was tried.
	Context               string
	Figures               []figure
	Gaps                  []phrase.GapGroup
	Assumptions, Warnings []string
	inline
}

// figure is one headline number.
type figure struct {
	Value, Label string
	Tone         phrase.Tone
}

func newFrame(command string, answer *api.Answer, headline phrase.Toned) frame {
	return frame{
		Command: command, Headline: headline,
		Gaps: phrase.Gaps(answer), Assumptions: phrase.Messages(answer.NotesWith(api.Assumption)), Warnings: answer.Warnings,
	}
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
	style = strings.ReplaceAll(style, "\r", "")
	script = strings.ReplaceAll(script, "\r", "")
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
