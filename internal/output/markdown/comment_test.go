package markdown

import (
	"html"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	renderer "github.com/yuin/goldmark/renderer/html"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
)

// render writes a comment with one text in every place, and renders it by GitHub's rules, HTML included.
func render(t *testing.T, text string) string {
	t.Helper()
	var comment, page strings.Builder
	toned := phrase.Toned{Text: text}
	err := Write(&comment, "test", toned, func(c *Comment) {
		c.Paragraph(toned)
		c.Table([]string{"a", "b"}, [][]string{{text, text}}, "row")
		c.Folded(toned, func() {
			c.List([]phrase.Toned{toned, toned})
			c.Code("sh", text)
		})
	})
	if err == nil {
		parser := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(renderer.WithUnsafe()))
		err = parser.Convert([]byte(comment.String()), &page)
	}
	if err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func TestAnyTextStaysText(t *testing.T) {
	pieces := []string{
		"*", "**", "_", "`", "```", "~~", "~~~", "[a](http://b.example)", "![a](b)", "<b>", "</details>", "<!--", "-->", "&amp;", "|", `\`,
		"#", "# ", "- ", "+ ", "1. ", "2) ", "> ", "---", "===", "    ", "\n", "\n\n", "\r", "\t", " ", "a", "$x$", "[^1]", "[ ] ",
		"www.example.com", "https://example.com", "a@example.com", "@all", "#12", ":+1:", "/merge", "\x1b[31m",
	}
	tag := regexp.MustCompile(`<[^>]*>`)
	active := regexp.MustCompile(`@all|#12|:\+1:|(?m)^/merge`)
	want := tag.FindAllString(render(t, "a"), -1)
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		text := ""
		for range 1 + random.IntN(4) {
			text += pieces[random.IntN(len(pieces))]
		}
		page := render(t, text+"z")
		if got := tag.FindAllString(page, -1); !slices.Equal(got, want) {
			t.Fatalf("%q became markup:\n%s", text, page)
		}
		if prose, _, _ := strings.Cut(page, "<pre>"); active.MatchString(prose) {
			t.Fatalf("%q would mention, link or act:\n%s", text, page)
		}
		shown := strings.ReplaceAll(html.UnescapeString(page), "\u200b", "")
		if !strings.ContainsAny(text, "\n\r\t\x1b") && strings.Count(shown, strings.TrimSpace(text+"z")) < 8 {
			t.Fatalf("%q was changed:\n%s", text, page)
		}
	}
}

func TestAHugeChangeStillFitsInAComment(t *testing.T) {
	long := strings.Repeat("<界", 5000)
	d := &api.Diff{Plan: &api.Plan{}}
	d.Plan.Cluster.Words.Workload = "workload"
	for range 100 {
		d.Changes = append(d.Changes, api.WorkloadChange{Object: api.Object{Kind: long, Name: long}, Change: api.Removed, Harm: long})
		d.Findings = append(d.Findings, api.Finding{Severity: api.SeverityError, Message: long})
		d.Warnings = append(d.Warnings, long)
	}
	var comment strings.Builder
	if err := Diff(&comment, d); err != nil {
		t.Fatal(err)
	}
	text := comment.String()
	if len(text) > MaxBytes || strings.Count(text, "<details>") != strings.Count(text, "</details>") || !strings.Contains(text, "more workloads") {
		t.Errorf("the comment has %d bytes, and ends:\n%s", len(text), text[max(0, len(text)-300):])
	}
}
