package cli_test

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/berth-scheduler/berth/api"
)

// changes expects exactly these changes in the JSON just printed, each as NAME:CHANGE:BEFORE:AFTER, with a ! if it fares worse.
func changes(ts *testscript.TestScript, _ bool, want []string) {
	var diff api.Diff
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &diff))
	var got []string
	for _, c := range diff.Changes {
		text := fmt.Sprintf("%s:%s:%d/%d:%d/%d", c.Name, c.Change, c.Before.Placed, c.Before.Desired, c.After.Placed, c.After.Desired)
		if c.Harm != "" {
			text += "!"
		}
		got = append(got, text)
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		ts.Fatalf("the changes are %v", got)
	}
}
