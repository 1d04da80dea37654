package phrase

import "github.com/berth-scheduler/berth/api"

// Effect says what a fix does. whose is "its" for one workload, and "their" for several.
func Effect(fix api.Fix, whose string, words api.Words) Toned {
	var effect Toned
	switch replicas := whose + " " + words.Replica + "s."; {
	case fix.KeepsData && fix.Cures:
		effect = Toned{Good, "Keeps it with its data."}
	case fix.KeepsData:
		effect = Toned{Doubt, "It then waits, and does not start without its data."}
	case fix.Places == 0 && fix.Cures:
		effect = Toned{Good, "Starts all " + replicas}
	case fix.Places == 0:
		effect = Toned{Doubt, "Starts more, but not all."}
	case fix.Cures && whose == "their":
		effect = Toned{Good, "Places " + count(fix.Places, "more "+words.Replica) + ", and none is left waiting."}
	case fix.Cures:
		effect = Toned{Good, "Places all " + replicas}
	default:
		effect = Toned{Doubt, "Places " + number(fix.Places) + " more, but not all."}
	}
	if len(fix.Harms) > 0 {
		return Toned{Bad, effect.Text + " Harms " + count(len(fix.Harms), "other "+words.Workload) + "."}
	}
	return effect
}

// Cost says what a fix gives up, or returns "" if that goes without saying.
func Cost(fix api.Fix) string {
	if fix.GivesUp == api.CostOfNodes {
		return ""
	}
	return "Gives up " + fix.GivesUp + "."
}
