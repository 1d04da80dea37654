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
