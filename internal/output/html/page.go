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
	//go:embed assets/*.js
	scriptFiles embed.FS
	//go:embed assets/report.css
	styleSheet string
)

// The pages count something in nearly every row.
var number, count = english.Number, english.Count

var templates = sync.OnceValue(func() *template.Template {
	functions := template.FuncMap{
		"text": printable.Line, "number": number, "count": count, "readable": phrase.Readable, "capital": phrase.Capital,
	}
	return template.Must(template.New("page.html").Funcs(functions).ParseFS(templateFiles, "assets/*.html"))
})

// frame is the top and the foot that every page has.
type frame struct {
	Command  string
	Headline phrase.Toned
	// Context says what was supposed, and how it was tried.
	Context string
	// Peak is empty unless the answer is about peak load.
	Peak []string
	// Refreshes is set for a page that fetches itself again.
	Refreshes             bool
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
		Command: command, Headline: headline, Peak: phrase.Peak(answer.Peak, phrase.MostRaised),
		Gaps: phrase.Gaps(answer), Assumptions: phrase.Messages(answer.NotesWith(api.Assumption)), Warnings: answer.Warnings,
	}
}

// inline is a page's style and script, with the content security policy that allows only those.
type inline struct {
	Policy string
	Style  template.CSS
	Script template.JS
}

// inlined takes the names of the page's scripts, in the order in which they run.
func inlined(style string, scripts ...string) inline {
	script := `"use strict";`
	for _, name := range scripts {
		source, err := scriptFiles.ReadFile("assets/" + name)
		if err != nil {
			panic(err) // the names are constants
		}
		script += "\n" + string(source)
	}
	// A browser hashes what it has parsed, so a checkout's CRLFs must not reach the page.
	style = strings.ReplaceAll(style, "\r", "")
	script = strings.ReplaceAll(script, "\r", "")
	policy := "default-src 'none'; "
	if len(scripts) > 0 {
		policy += "script-src " + hashSource(script) + "; "
	}
	policy += "style-src " + hashSource(style) + "; base-uri 'none'; form-action 'none'"
	return inline{Policy: policy, Style: template.CSS(style), Script: template.JS(script)}
}

// anchor makes an element's id from some names. It needs no escaping in an address, and has no "=", which marks a view there.
func anchor(names ...string) string {
	var id strings.Builder
	for _, b := range []byte(strings.Join(phrase.NonEmpty(names...), ".")) {
		if 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || strings.IndexByte("-_.", b) >= 0 {
			id.WriteByte(b)
		} else {
			fmt.Fprintf(&id, "~%02x", b)
		}
	}
	return id.String()
}

func hashSource(inline string) string {
	sum := sha256.Sum256([]byte(inline))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
