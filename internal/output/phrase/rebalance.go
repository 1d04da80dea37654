package phrase

import (
	"fmt"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// RebalanceHeadline counts the moves, and the hard rules that stay broken.
func RebalanceHeadline(r *api.Rebalance) Toned {
	moves := count(len(r.Moves), "move") + " would improve the balance"
	switch {
	case len(r.Moves) > 0:
	case r.Further > 0:
		moves = "No step fits within --max-moves"
	case len(r.Left) > 0:
		moves = "Nothing can safely move"
	default:
		moves = "Nothing needs to move"
	}
	if broken := len(Those(r.Left, func(i api.Imbalance) bool { return i.Needed })); broken > 0 {
		moves = fmt.Sprintf("No move can mend %s. %s", count(broken, "broken rule"), moves)
	}
	return Headline(&r.Answer, moves)
}

var causeWords = map[api.ImbalanceCause]string{
	api.BrokenRule: "broken rules", api.SkewedSpread: "skewed spreads", api.Stacked: "stacking",
	api.UnmetPreference: "preferences", api.FullNode: "full nodes",
}

// RebalanceLines say what the moves are for, and how many more there are.
func RebalanceLines(r *api.Rebalance) (lines []string) {
	var parts []string
	for _, steps := range GroupBy(r.Steps, func(s api.RebalanceStep) api.ImbalanceCause { return s.Mends.Cause }) {
		moves := 0
		for _, s := range steps {
			moves += len(s.Moves)
		}
		parts = append(parts, number(moves)+" for "+causeWords[steps[0].Mends.Cause])
	}
	if len(parts) > 1 {
		lines = append(lines, strings.Join(parts, ", ")+".")
	}
	if r.Further > 0 {
		lines = append(lines, count(r.Further, "more move")+" would help; ask again after these.")
	}
	return lines
}

// StepTitle names what a step of a rebalance evicts or restarts.
func StepTitle(s api.RebalanceStep) string {
	if s.Restarts > 0 {
		return s.Moves[0].Owner().Path()
	}
	return Mover(s.Moves[0])
}

// Route says which nodes lose and gain in a step, as in "n1 → n2, n3 ×2".
func Route(s api.RebalanceStep) string {
	list := func(nodeOf func(api.Move) string) string {
		var names []string
		for _, moves := range GroupBy(s.Moves, nodeOf) {
			name := nodeOf(moves[0])
			if len(moves) > 1 {
				name += " ×" + number(len(moves))
			}
			names = append(names, name)
		}
		return english.Abridge(names, 6)
	}
	route := list(func(m api.Move) string { return m.From }) + " → " + list(func(m api.Move) string { return m.To })
	if s.MayDiffer {
		route += " (or similar)"
	}
	return route
}

// StepReason says why a step is taken, and what else it does.
func StepReason(s api.RebalanceStep, words api.Words) string {
	sentences := []string{s.Mends.Problem + "."}
	switch {
	case s.Restarts == 1:
		sentences = append(sentences, "A restart starts the new "+words.Replica+" first.")
	case s.Restarts > 1:
		sentences = append(sentences, "It restarts all "+count(s.Restarts, words.Replica)+".")
	}
	if len(s.Cordons) > 0 {
		sentences = append(sentences, "Closed meanwhile: "+english.Abridge(s.Cordons, 4)+".")
	}
	return strings.Join(sentences, " ")
}

// LeftOver says what stays wrong, and why.
func LeftOver(i api.Imbalance) Toned {
	left := Toned{Doubt, i.Problem + ". It stays, since " + strings.TrimSuffix(i.Obstacle, ".") + "."}
	if i.Kind == "Node" {
		left.Text = i.Problem + ". Moving " + strings.TrimSuffix(i.Obstacle, ".") + "."
	}
	if i.Needed {
		left.Tone = Bad
	}
	return left
}

// Script joins commands so that none runs after one has failed.
func Script(commands []string) (lines []string) {
	if len(commands) == 0 {
		return nil
	}
	return strings.Split(strings.Join(commands, " &&\n"), "\n")
}
