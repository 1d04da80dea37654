package model

// FalseFirst orders two things by whether something holds of them.
func FalseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// TrueFirst is the reverse of FalseFirst.
func TrueFirst(a, b bool) int { return FalseFirst(b, a) }
