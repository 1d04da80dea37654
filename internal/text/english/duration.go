package english

import (
	"fmt"
	"time"
)

// Duration writes a duration in its two largest units, as in 7d or 1h30m.
func Duration(d time.Duration) string {
	units := []struct {
		name   string
		length time.Duration
	}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"m", time.Minute}, {"s", time.Second}}
	for i, unit := range units[:len(units)-1] {
		whole, part := d/unit.length, d%unit.length/units[i+1].length
		switch {
		case whole > 0 && part > 0:
			return fmt.Sprintf("%d%s%d%s", whole, unit.name, part, units[i+1].name)
		case whole > 0:
			return fmt.Sprintf("%d%s", whole, unit.name)
		}
	}
	return fmt.Sprintf("%ds", d/time.Second)
}

// Time writes a time with its date, since a page can be stale for days.
func Time(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// Timestamp writes a Unix time as Kubernetes does, in RFC 3339.
func Timestamp(seconds int64) string { return time.Unix(seconds, 0).UTC().Format(time.RFC3339) }
