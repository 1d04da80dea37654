package cgroup

import (
	"math"
	"testing"
)

func TestTheKubeletsConversions(t *testing.T) {
	for _, c := range []struct {
		millicores     int64
		shares, weight uint64
		quota          int64
	}{
		{0, 2, 1, 0}, {1, 2, 1, 1000}, {100, 102, 4, 10_000}, {1000, 1024, 39, 100_000}, {256_000, 262_144, 10_000, 25_600_000},
		{math.MaxInt64, 262_144, 10_000, 100 << 30},
	} {
		if shares := Shares(c.millicores); shares != c.shares || weight(shares) != c.weight || Quota(c.millicores) != c.quota {
			t.Errorf("%+v: got %d, %d and %d", c, shares, weight(shares), Quota(c.millicores))
		}
	}
}
