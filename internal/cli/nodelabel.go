package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/spelling"
)

// nodeLabel returns the label that a word stands for. One that no node has is
// refused, since losing nothing would pass for surviving.
func nodeLabel(given string, scenario *model.Scenario) (string, error) {
	if strings.Contains(given, "=") {
		return "", errors.New("give a label without a value; --lose takes one with a value")
	}
	given = strings.TrimPrefix(given, "node.labels.")
	keys := map[string]bool{}
	for _, node := range scenario.Nodes {
		for key := range node.Labels {
			keys[key] = true
		}
	}
	meant := scenario.Keys.Resolve(given)
	if given == "node" {
		meant = model.HostnameLabel
	}
	switch {
	case keys[meant]:
		return meant, nil
	case keys[given]:
		return given, nil
	case meant != given && given != "node":
		return "", fmt.Errorf("no node has the label %s", meant)
	}
	return "", fmt.Errorf("no node has that label%s", spelling.Hint(given, append(slices.Sorted(maps.Keys(keys)), "node", "zone")))
}
