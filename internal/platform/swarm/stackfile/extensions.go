package stackfile

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/docker/cli/cli/compose/interpolation"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/input/policy"
	"github.com/berth-scheduler/berth/internal/text/spelling"
)

// CheckBlockKey refuses a misspelt block, which Docker would take for somebody's extension.
func CheckBlockKey(keys []string) error {
	for _, key := range keys {
		if hint := spelling.Hint(key, []string{blockKey}); hint != "" {
			return fmt.Errorf("unknown key %s%s", key, hint)
		}
	}
	return nil
}

// CheckBlockLabel refuses a block that is written as it would be on Kubernetes, where nothing would read it.
func CheckBlockLabel(keys iter.Seq[string]) error {
	for key := range keys {
		if strings.EqualFold(key, "berth/placement") || strings.EqualFold(key, blockKey) {
			return fmt.Errorf("the label %s has no effect in a stack; write the block as the service's %s, beside its image", key, blockKey)
		}
	}
	return nil
}

// StrayBlocks warns of a block at the top of a file, unless a service takes it from there.
func (s *Stack) StrayBlocks() (notes []note.Note) {
	for _, doc := range s.Documents() {
		text := doc.Value(BlockField)
		// Stacks also keep Docker's own placement under this name.
		block, err := policy.ParseBlock(string(text), func(jsontext.Pointer, int) model.Source { return doc.At(BlockField) })
		if text != nil && err == nil && !bytes.Contains(doc.Value("/services"), []byte(`"`+blockKey+`":`)) {
			notes = append(notes, note.StrayBlock.New("this %s applies to no service; put it in each one that it is meant for",
				blockKey).At(block.Source()))
		}
	}
	return notes
}

// readBlock merges a service's block from the files itself, since Docker's loader would join their residency lists.
func (c *conversion) readBlock() jsontext.Value {
	c.check("", CheckBlockKey(slices.Sorted(maps.Keys(c.given.Extras))))
	c.check("/labels", CheckBlockLabel(maps.Keys(c.given.Labels)))
	c.check(LabelsField, CheckBlockLabel(maps.Keys(c.given.Deploy.Labels)))
	if _, present := c.given.Extras[blockKey]; !present {
		return nil
	}
	var block jsontext.Value
	for _, file := range c.files {
		block = policy.MergeBlocks(block, file.doc.Value(ServicePointer(c.given.Name)+BlockField))
	}
	var written any
	c.check(BlockField, json.Unmarshal(block, &written))
	filled, err := interpolation.Interpolate(map[string]any{blockKey: written},
		interpolation.Options{LookupValue: func(name string) (string, bool) {
			value, set := c.environment[name]
			return value, set
		}})
	c.check(BlockField, err)
	block, err = json.Marshal(filled[blockKey], json.Deterministic(true))
	c.check(BlockField, err)
	return block
}

// readIgnores takes a list, or text with commas.
func (c *conversion) readIgnores() []string {
	given, present := c.given.Extras[IgnoreKey]
	if !present {
		return nil
	}
	return SplitIgnores(given)
}

// SplitIgnores reads a list of ids, or text with commas.
func SplitIgnores(given any) []string {
	return strings.FieldsFunc(fmt.Sprint(given), func(r rune) bool { return strings.ContainsRune("[], \n", r) })
}

// IsVolumeFinding reports whether silencing a finding marks local volumes as disposable.
func IsVolumeFinding(id string) bool {
	return id == model.LocalVolumeFinding || id == model.LeavesVolumeFinding
}

// readDisposable returns the volumes that the stack marks as disposable, by their names in the swarm. It takes
// those that the service lists among its ignores out of that list, which then holds only the ids of findings.
func (c *conversion) readDisposable(ignores []string) (volumes, findings []string) {
	findings = slices.Clone(ignores)
	for _, mounted := range c.given.Volumes {
		key := mounted.Source
		declared, found := c.config.Volumes[key]
		if found && (slices.Contains(ignores, key) || c.isMarkedDisposable(key)) {
			volumes = append(volumes, cmp.Or(declared.Name, c.Scoped(key)))
			findings = slices.DeleteFunc(findings, func(id string) bool { return id == key })
		}
	}
	return volumes, findings
}

// isMarkedDisposable reads the files themselves, since Docker's loader drops a volume's extensions.
func (c *conversion) isMarkedDisposable(key string) bool {
	pointer := string(jsontext.Pointer("/volumes").AppendToken(key).AppendToken(IgnoreKey))
	files := c.FilesWith(pointer)
	if len(files) == 0 {
		return false
	}
	var mark any
	_ = json.Unmarshal(files[len(files)-1].Value(pointer), &mark) // it was parsed before
	return slices.ContainsFunc(SplitIgnores(mark), func(word string) bool { return word == "true" || IsVolumeFinding(word) })
}
