package document

import (
	"bufio"
	"io"
	"math"
	"strings"
)

// lineBreaks are all those that the YAML parser counts. Its line numbers are only of
// use if text is cut at the same places.
var lineBreaks = []string{"\r\n", "\n", "\r", "\u0085", "\u2028", "\u2029"}

// lineScanner yields lines of any length, each with its end.
func lineScanner(input io.Reader) *bufio.Scanner {
	scanner, searched := bufio.NewScanner(input), 0
	scanner.Buffer(nil, math.MaxInt)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		const longestBreak = 3
		for ; searched < len(data) && (atEOF || searched+longestBreak <= len(data)); searched++ {
			if c := data[searched]; c > '\r' && c < 0x80 {
				continue
			}
			for _, end := range lineBreaks {
				if length := searched + len(end); length <= len(data) && string(data[searched:length]) == end {
					searched = 0
					return length, data[:length], nil
				}
			}
		}
		if !atEOF || len(data) == 0 {
			return 0, nil, nil
		}
		searched = 0
		return len(data), data, nil
	})
	return scanner
}

// linesOf returns each line with its end.
func linesOf(text string) (all []string) {
	for scanner := lineScanner(strings.NewReader(text)); scanner.Scan(); {
		all = append(all, scanner.Text())
	}
	return all
}
