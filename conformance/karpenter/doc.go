// Package karpenter holds berth to Karpenter's own scheduler, used as a library. On seeded estates it compares
// the cheapest mix with what Karpenter buys, and that with what berth's plan says Karpenter would buy.
//
//	go test -v ./karpenter    # prints the figures; -estates N runs more
package karpenter
