package quantity

import (
	"strconv"
	"strings"
)

// InBytes reports whether a resource, such as memory, is a size.
func InBytes(resource string) bool {
	return resource == "memory" || resource == "ephemeral-storage" || strings.HasPrefix(resource, "hugepages-")
}

// Millicores writes an amount of CPU, as in 250m or 2.
func Millicores(value int64) string {
	if value%1000 == 0 {
		return strconv.FormatInt(value/1000, 10)
	}
	return strconv.FormatInt(value, 10) + "m"
}

var byteUnits = []struct {
	suffix string
	size   int64
}{
	{"Ti", 1 << 40}, {"Gi", 1 << 30}, {"Mi", 1 << 20}, {"Ki", 1 << 10},
	{"T", 1e12}, {"G", 1e9}, {"M", 1e6}, {"k", 1e3},
}

// Bytes writes a size exactly, in the shortest form that a manifest takes.
func Bytes(value int64) string {
	shortest := strconv.FormatInt(value, 10)
	for _, unit := range byteUnits {
		if value%unit.size != 0 {
			continue
		}
		if text := strconv.FormatInt(value/unit.size, 10) + unit.suffix; len(text) < len(shortest) {
			shortest = text
		}
	}
	return shortest
}

// ReadableBytes is Bytes, except that an awkward size is rounded down to a tenth of its unit.
func ReadableBytes(value int64) string {
	const longest = 6
	exact := Bytes(value)
	if len(exact) <= longest {
		return exact
	}
	for _, unit := range byteUnits {
		if value >= unit.size {
			return strconv.FormatFloat(float64(value*10/unit.size)/10, 'f', -1, 64) + unit.suffix
		}
	}
	return exact
}
