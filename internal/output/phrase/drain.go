package phrase

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// verb agrees with a count.
func verb(n int, one, several string) string {
	if n == 1 {
		return one
	}
	return several
}

// OldSteps leaves out the steps of an upgrade's extra nodes.
func OldSteps(d *api.Drain) []api.Step {
	return Those(d.Steps, func(s api.Step) bool { return !s.Extra })
}

// Moves counts those of some steps.
func Moves(steps []api.Step) (total int) {
	for _, s := range steps {
		total += len(s.Moves)
	}
	return total
}

// DrainHeadline says in one sentence how a drain ends.
func DrainHeadline(d *api.Drain) Toned {
	words, old := d.Plan.Cluster.Words, OldSteps(d)
	nodes, done := len(old), "drained"
	if d.Upgrade != nil {
		nodes, done = nodes+len(d.Upgrade.NotReached), "upgraded"
	}
	all := "All " + count(nodes, "node")
	switch nodes {
	case 1:
		all = old[0].Node
	case 2:
		all = "Both nodes"
	}
	found := all + " can be " + done
	blocked := Those(d.Steps, func(s api.Step) bool { return s.State == api.Blocked })
	switch {
	case len(blocked) == 1:
		found = blocked[0].Node + " is blocked"
	case len(blocked) == nodes:
		found = all + " are blocked"
	case len(blocked) > 1:
		found = number(len(blocked)) + " of " + count(max(nodes, len(blocked)), "node") + " are blocked"
	}
	if slices.ContainsFunc(blocked, func(s api.Step) bool { return s.Forced }) {
		found += " until GKE forces " + verb(len(blocked), "it", "them")
	}
	stranded, down := Lacking(d.Stranded), len(Those(d.Workloads, api.Disruption.GoesDown))
	back := len(Those(d.Workloads, func(w api.Disruption) bool { return w.ComesBack }))
	joint := ", but "
	if blocked != nil {
		joint = ", and "
	}
	switch {
	case stranded > 0:
		found += joint + count(stranded, words.Replica) + verb(stranded, " does", " do") + " not come back"
	case blocked != nil:
	case len(d.Waiting)+len(d.Refused) > 0:
		found += ", but there is trouble before the drain begins"
	case back > 0:
		found += ", though " + count(back, words.Workload) + verb(back, " lands", " land") + " on a drained node again"
	case down > 0:
		found += ", though " + count(down, words.Workload) + verb(down, " is", " are") + " briefly down"
	case Moves(d.Steps) == 0:
		found += ": no " + words.Replica + " has to move"
	default:
		found += ", with " + count(Moves(d.Steps), "move") + " and no outage"
	}
	if losers := Those(d.Workloads, func(w api.Disruption) bool { return w.DataDestroyed }); losers != nil {
		who := count(len(losers), words.Workload) + verb(len(losers), " keeps", " keep")
		found += ". The upgrade destroys the data that " + who + " on the nodes"
	}
	if d.Fit == api.Sometimes {
		found = fmt.Sprintf("It passes in only %d of %s. In the worst, %s", d.PassedTrials, count(d.Trials, "trial"),
			strings.NewReplacer("All ", "all ", "Both ", "both ").Replace(found))
	}
	return Headline(&d.Answer, found)
}

// UpgradeLines say how an upgrade goes, and what surge it needs. There are none for a plain drain.
func UpgradeLines(d *api.Drain) (lines []string) {
	u := d.Upgrade
	if u == nil {
		return nil
	}
	how := fmt.Sprintf("%s at a time, with %s", count(u.AtOnce, "node"), count(u.Surge, "extra node"))
	if u.Provider != "" {
		how = "As on " + strings.ToUpper(string(u.Provider)) + ": " + how
	}
	lines = append(lines, how+", tried in "+count(d.Trials, "order")+". "+surgeNeeded(d))
	if slices.ContainsFunc(d.Steps, func(s api.Step) bool { return s.State == api.Blocked }) {
		lines = append(lines, NonEmpty(whenBlocked[u.Provider]+notReached(u))...)
	}
	if u.WorkingOrder != nil {
		lines = append(lines, "The order of the nodes matters, and a provider chooses its own. One that works: "+
			english.Abridge(u.WorkingOrder, 12)+".")
	}
	return lines
}

var whenBlocked = map[api.Provider]string{
	api.EKS: "EKS waits 15 minutes for a blocked node, and then fails the update with PodEvictionFailure.",
	api.GKE: "GKE waits an hour for a blocked node, and then deletes its pods in spite of their budgets.",
	api.AKS: "AKS waits 30 minutes for a blocked node, and then stops the upgrade.",
}

func notReached(u *api.Upgrade) string {
	if len(u.NotReached) == 0 {
		return ""
	}
	return " It does not reach the " + count(len(u.NotReached), "other node") + "; what would block there is listed too."
}

func surgeNeeded(d *api.Drain) string {
	replica := d.Plan.Cluster.Words.Replica
	switch {
	case d.SurgeNeeded == nil:
		return "With any surge, some " + replica + " is left waiting for a node."
	case *d.SurgeNeeded == 0:
		return "No surge is needed: every " + replica + " finds a node without one."
	}
	sentence := fmt.Sprintf("The least surge with which no %s waits for a node is %d", replica, *d.SurgeNeeded)
	var zones []string
	for _, zone := range slices.SortedFunc(maps.Keys(d.SurgeByZone), english.CompareNames) {
		zones = append(zones, fmt.Sprintf("%d in %s", d.SurgeByZone[zone], zone))
	}
	if zones != nil {
		sentence += "; volumes need it in their own zone (" + strings.Join(zones, ", ") + ")"
	}
	return sentence + "."
}

// Block is the blockers of one workload that have one reason.
type Block struct {
	// Who names the workload and the nodes.
	Who, Reason string
}

// Blocks puts like blockers together.
func Blocks(blockers []api.Blocker) (blocks []Block) {
	type key struct {
		owner  api.Object
		budget string
		cause  api.BlockCause
	}
	for _, alike := range GroupBy(blockers, func(b api.Blocker) key { return key{b.Owner(), b.Budget, b.Cause} }) {
		var nodes []string
		for _, onNode := range GroupBy(alike, func(b api.Blocker) string { return b.Node }) {
			nodes = append(nodes, onNode[0].Node)
		}
		who := english.Abridge(nodes, 4)
		if alike[0].Workload != "" {
			who = alike[0].Owner().String() + " on " + who
		}
		blocks = append(blocks, Block{who, alike[0].Reason})
	}
	return blocks
}

// DrainEffect says how the drain goes with a fix.
func DrainEffect(d *api.Drain, fix api.DrainFix) Toned {
	words := d.Plan.Cluster.Words
	switch {
	case fix.Cures && d.Fit == api.Always:
		return Toned{Good, "That avoids the downtime."}
	case fix.Cures:
		return Toned{Good, "Every node then drains."}
	}
	var left []string
	if fix.Blocked > 0 {
		left = append(left, count(fix.Blocked, "node")+" blocked")
	}
	if fix.Stranded > 0 {
		left = append(left, count(fix.Stranded, words.Replica)+" stranded")
	}
	return Toned{Doubt, "By itself it leaves " + strings.Join(left, " and ") + "."}
}

// DrainCaution is what to know before running a fix's commands, or "".
func DrainCaution(fix api.DrainFix) string {
	if fix.Caution == "" {
		return ""
	}
	return "Caution: " + english.FullStop(fix.Caution)
}

// FixesCutShort is for a drain whose search for fixes was given up.
const FixesCutShort = "This drain is too big to try every fix; ask about fewer nodes for more."

// DrainCautions list the workloads that suffer along the way, with at most so many names in each line.
func DrainCautions(d *api.Drain, most int) (lines []string) {
	add := func(lead string, test func(api.Disruption) bool) {
		var paths []string
		for _, w := range Those(d.Workloads, test) {
			paths = append(paths, w.Path())
		}
		if paths != nil {
			lines = append(lines, lead+": "+english.Abridge(paths, most))
		}
	}
	stranded := map[api.Object]bool{}
	for _, s := range d.Stranded {
		stranded[s.Object] = true
	}
	add("Down until a replacement is ready", func(w api.Disruption) bool { return w.GoesDown() && !stranded[w.Object] })
	add("Interrupted, and must start its work again", func(w api.Disruption) bool { return w.Job && !stranded[w.Object] })
	add("Must wait for a node for a while", func(w api.Disruption) bool { return w.Waits > 0 })
	add("Lands on a drained node again, despite the cordon", func(w api.Disruption) bool { return w.ComesBack })
	add("Its data on the old nodes is destroyed for good", func(w api.Disruption) bool { return w.DataDestroyed })
	losers := Those(d.Workloads, func(w api.Disruption) bool { return w.LosesData != "" && !w.DataDestroyed })
	for _, alike := range GroupBy(losers, func(w api.Disruption) string { return w.LosesData }) {
		kind := alike[0].LosesData
		add("Loses the data in its "+kind, func(w api.Disruption) bool { return w.LosesData == kind && !w.DataDestroyed })
	}
	return lines
}

// StepOutcome says what becomes of a node.
func StepOutcome(s api.Step) Toned {
	outcome := Toned{Good, "drained"}
	switch {
	case s.Forced:
		outcome = Toned{Bad, "blocked, then forced"}
	case s.State == api.Blocked:
		outcome = Toned{Bad, "blocked"}
	case slices.ContainsFunc(s.Moves, func(m api.Move) bool { return m.To == "" }):
		outcome.Tone = Bad
	}
	if s.Extra {
		outcome.Text = "an extra node, " + outcome.Text
	}
	if len(s.Moves) > 0 {
		outcome.Text += ", " + count(len(s.Moves), "move")
	}
	if s.Replacement != "" && (s.State == api.Drained || s.Forced) {
		outcome.Text += ", replaced by " + s.Replacement
	}
	return outcome
}

// Mover names the replica that moves, or its workload if it has no name yet.
func Mover(m api.Move) string {
	owner := m.Owner()
	if m.Name != "" {
		owner.Name = m.Name
	}
	return owner.Path()
}

// Destination says where a replica's replacement goes.
func Destination(m api.Move) Toned {
	to := Toned{Neutral, m.To}
	switch {
	case m.Gone:
		to = Toned{Bad, "not replaced"}
	case m.To == "":
		to = Toned{Bad, "no node"}
	case m.Waits:
		to = Toned{Doubt, m.To + ", after a wait"}
	}
	if m.PreemptedBy != "" {
		to.Text += " (preempted on " + m.From + " by " + m.PreemptedBy + ")"
	}
	return to
}

// FewestReady says how many of a workload's replicas are ready at the worst moment.
func FewestReady(d api.Disruption) string { return number(d.FewestReady) + " of " + number(d.Ready) }
