package stackfile

import (
	"bytes"
	"regexp"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/input/document"
)

// Limits on one stack file. Docker's loader compares each key of a map with every
// other, and writes out each port of a range.
const (
	maxMapKeys     = 10_000
	maxStackValues = 500_000
	maxRangedPorts = 200_000
)

var portRange = regexp.MustCompile(`(\d{1,5})-(\d{1,5})(/\w+)?"`)

// checkSize refuses a stack file that Docker's loader would take too long over.
func checkSize(doc *document.Document) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(doc.JSON), jsontext.AllowDuplicateNames(true))
	for values := 0; ; values++ {
		if _, err := decoder.ReadToken(); err != nil {
			break
		}
		if within, read := decoder.StackIndex(decoder.StackDepth()); within == '{' && read > 2*maxMapKeys {
			return document.Errorf(doc.AtOffset(int(decoder.InputOffset())),
				"more than %d services, or keys in one map, which is berth's limit", maxMapKeys)
		}
		if values > maxStackValues {
			return document.Errorf(doc.Start,
				"with its aliases written out the stack has more than %d keys and values, which is berth's limit", maxStackValues)
		}
	}
	ports := 0
	for _, name := range doc.Members("/services") {
		pointer := ServicePointer(name) + PortsField
		for _, bounds := range portRange.FindAllSubmatch(doc.Value(pointer), -1) {
			first, _ := strconv.Atoi(string(bounds[1]))
			last, _ := strconv.Atoi(string(bounds[2]))
			ports += max(0, last-first+1)
			if ports > maxRangedPorts {
				return document.Errorf(doc.At(pointer), "with these the stack's ranges hold more than %d ports, which is berth's limit",
					maxRangedPorts)
			}
		}
	}
	return nil
}
