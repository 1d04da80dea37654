package render

import (
	"regexp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/input/document"
)

// settle replaces each text in which two renders differ, such as a random password, with document.Varying. Every render of
// the same chart then gives the same documents. unsettled names the first object that differs in some other way.
func settle(first, second []object) (settled []object, unsettled string, err error) {
	if len(first) != len(second) {
		return first, "the list of objects", nil
	}
	for i, obj := range first {
		s := settling{doc: obj.doc}
		if !s.compare(nil, decode(obj.doc.JSON), decode(second[i].doc.JSON)) && unsettled == "" {
			unsettled = "a " + obj.doc.Kind
		}
		obj.doc, err = s.result()
		if err != nil {
			return nil, "", err
		}
		settled = append(settled, obj)
	}
	return settled, unsettled, nil
}

// settling is the work on one document. editor is nil until something differs.
type settling struct {
	doc    *document.Document
	editor *document.Editor
}

func (s *settling) set(path []string, text string) {
	if s.editor == nil {
		s.editor = document.Edit(s.doc)
	}
	s.editor.Set(pointerTo(path), text)
}

// compare reports whether it could settle every difference.
func (s *settling) compare(path []string, a, b value) bool {
	switch {
	case a.equals(b) || a.kind == '[' && b.kind == '[' && isReordering(a.children, b.children):
		// Helm's keys and values functions give a map's entries in no fixed order.
		return true
	case (a.kind == '"' || b.kind == '"') && !a.isNested() && !b.isNested():
		s.set(path, standIn(a.text, b.text))
		return true
	case !a.isNested() || a.kind != b.kind || len(a.keys) != len(b.keys):
		return false
	}
	settled := true
	for _, key := range a.keys {
		settled = s.compare(append(slices.Clip(path), key), a.child(key), b.child(key)) && settled
	}
	return settled
}

func isReordering(a, b []value) bool {
	sorted := func(items []value) (texts []string) {
		for _, item := range items {
			texts = append(texts, item.String())
		}
		slices.Sort(texts)
		return texts
	}
	return slices.Equal(sorted(a), sorted(b))
}

func (s *settling) result() (*document.Document, error) {
	if s.editor == nil {
		return s.doc, nil
	}
	text, err := s.editor.Text()
	if err != nil {
		return nil, err
	}
	docs, err := readDocuments("", []byte(text))
	if err != nil {
		return nil, err
	}
	return docs[0], nil
}

var wordOfName = regexp.MustCompile(`^[a-z][a-z0-9]*$`)

// standIn keeps the words at each end that two texts share, so that shop-migrate-k2x8q can still be told from shop-seed-w7m4z.
// It keeps only words that start with a letter, since two times share their first numbers only for a while.
func standIn(a, b string) string {
	const longestLabel = 63
	first, second := strings.Split(a, "-"), strings.Split(b, "-")
	isKept := func(word, other string) bool { return word == other && wordOfName.MatchString(word) }
	most, head, tail := min(len(first), len(second))-1, 0, 0
	for head < most && isKept(first[head], second[head]) {
		head++
	}
	for head+tail < most && isKept(first[len(first)-1-tail], second[len(second)-1-tail]) {
		tail++
	}
	before := strings.Join(append(slices.Clip(first[:head]), ""), "-")
	after := strings.Join(append([]string{document.Varying}, first[len(first)-tail:]...), "-")
	return before[:max(0, min(len(before), longestLabel-len(after)))] + after
}

// Memory holds each chart's last render, for a caller that renders again whenever any file changes.
// Without it, each would give a running workload a new password.
type Memory struct{ charts map[string]remembered }

type remembered struct{ settled, exact []object }

// recall returns the exact objects of an earlier render that settled in the same way, or else these.
func (m *Memory) recall(chart string, settled, exact []object) []object {
	same := func(a, b object) bool { return decode(a.doc.JSON).equals(decode(b.doc.JSON)) }
	if m.charts == nil {
		m.charts = map[string]remembered{}
	}
	if !slices.EqualFunc(m.charts[chart].settled, settled, same) {
		m.charts[chart] = remembered{settled, exact}
	}
	// The caller changes the documents, and may have given the earlier ones to another goroutine.
	recalled := slices.Clone(m.charts[chart].exact)
	for i := range recalled {
		recalled[i].doc = recalled[i].doc.Clone()
		recalled[i].doc.IgnoredKeys = slices.Clone(recalled[i].doc.IgnoredKeys)
	}
	return recalled
}
