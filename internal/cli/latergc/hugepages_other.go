//go:build !linux

package latergc

// useHugePages does nothing, since only Linux has to be asked for them.
func useHugePages(int) {}
