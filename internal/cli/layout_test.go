package cli_test

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/berth-scheduler/berth/internal/cli"
)

func isCommand(line string) bool {
	program, _, _ := strings.Cut(strings.TrimSpace(line), " ")
	return program == "kubectl" || program == "docker" || program == "echo"
}

func TestTextLeadsWithTheVerdictAndFitsTheTerminal(t *testing.T) {
	const shop, lab = " --trials 2 -f ../../examples/shop", " --trials 2 -f ../../examples/swarm-lab"
	mostLines := map[string]int{
		"plan --lose zone=eu-1a" + shop: 70, "plan" + lab: 40, "check" + lab: 40, "check" + shop: 40,
		"why web --lose zone=eu-1a" + shop: 30, "why report" + lab: 30, "why --lose zone=eu-1a" + shop: 60,
		"capacity --survive zone --fit web" + shop: 70, "capacity --survive node" + lab: 60,
		"rebalance -c ../../examples/uneven": 50,
		"drain zone=eu-1a" + shop:            60, "drain berth/pool=general --upgrade --provider eks" + shop: 50, "drain zone=a" + lab: 40,
		"cost --survive node" + shop: 60, "cost" + lab: 60,
		"why web -v --lose zone=eu-1a" + shop: 100,
	}
	for setting, width := range map[string]int{"": 100, "80": 80} {
		t.Setenv("COLUMNS", setting)
		for command, most := range mostLines {
			var out, errs bytes.Buffer
			cli.Run(strings.Fields(command), cli.Streams{Out: &out, Err: &errs})
			lines := strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
			if !signInText.MatchString(lines[0]) || len(lines) > most {
				t.Errorf("%s does not lead with its verdict, or passes %d lines:\n%s%s", command, most, &out, &errs)
			}
			for _, line := range lines {
				if utf8.RuneCountInString(line) > width && !isCommand(line) {
					t.Errorf("%s passes %d columns: %s", command, width, line)
				}
			}
		}
	}
}
