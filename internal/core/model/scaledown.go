package model

// SuddenScaleDown is a fall in a workload's count that is a side effect of applying its file.
type SuddenScaleDown struct {
	// Problem gives the two counts and the cause. It completes "applying its file cuts it".
	Problem string
	Source  Source
}
