package sizing

import "slices"

// Growth returns how much memory has been growing in each step, or 0 if it has not.
// The series has a value for each step, which is negative where nothing was measured.
func Growth(series []float64, stepsPerDay int) float64 {
	first := slices.IndexFunc(series, func(value float64) bool { return value >= 0 })
	if first < 0 {
		return 0
	}
	series = series[first:]
	for series[len(series)-1] < 0 {
		series = series[:len(series)-1]
	}
	day := max(stepsPerDay, 1)
	days := float64(len(series)) / float64(day)
	// One jump is a rise for as long as the steps are apart, so each test needs enough data for the others to outvote it.
	if days < 1.5 {
		return growthByThirds(series)
	}
	if days < 3.5 {
		return min(growthByThirds(series), riseOver(series, day, 50))
	}
	steady := riseOver(series, day, 50)
	lately := riseOver(series[len(series)-3*day:], day, 25)
	if days < 6.5 {
		return max(steady, lately)
	}
	inJumps := riseOver(series, 2*day, 50)
	return max(steady, lately, inJumps)
}

// growthByThirds sees growth in little data. One jump or one spike is none.
func growthByThirds(series []float64) float64 {
	var highs, medians [3]float64
	for i := range 3 {
		third := slices.Clone(series[i*len(series)/3 : (i+1)*len(series)/3])
		third = slices.DeleteFunc(third, func(value float64) bool { return value < 0 })
		highs[i] = Percentile(third, 95)
		medians[i] = Percentile(third, 50)
		if len(third) == 0 {
			return 0
		}
	}
	// The least rise counts, since a jump makes only some of them large, and a cache that is nearly full grows no more.
	rise := min(highs[1]-highs[0], highs[2]-highs[1], medians[1]-medians[0], medians[2]-medians[1])
	return max(rise, 0) / (float64(len(series)) / 3)
}

// riseOver compares each step with the one so many steps before, and returns a percentile of the rises for each step.
// Over whole days, that sees through daily cycles, spikes and restarts.
func riseOver(series []float64, steps int, percentile float64) float64 {
	var rises []float64
	for step := steps; step < len(series); step++ {
		if series[step] >= 0 && series[step-steps] >= 0 {
			rises = append(rises, series[step]-series[step-steps])
		}
	}
	return max(Percentile(rises, percentile), 0) / float64(steps)
}
