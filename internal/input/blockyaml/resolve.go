package blockyaml

import (
	"math"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Resolve reads a scalar of any style as kubectl does. It returns a string's content, or else the scalar's JSON,
// which is empty for a number that JSON cannot hold.
func Resolve(node *yaml.Node) (text string, isString bool) {
	if text := Boolean(node.Value); text != "" && (node.Style == 0 || node.Tag == "!!bool") {
		return text, false
	}
	switch node.Tag {
	case "!!null":
		return "null", false
	case "!!int", "!!float":
		var whole int64
		if node.Tag == "!!int" && node.Decode(&whole) == nil {
			return strconv.FormatInt(whole, 10), false
		}
		var number float64
		if node.Decode(&number) != nil || math.IsInf(number, 0) || math.IsNaN(number) {
			return "", false
		}
		return strconv.FormatFloat(number, 'f', -1, 64), false
	}
	return node.Value, true
}

// Boolean returns what a word means to YAML 1.1 if that is true or false, and else "".
func Boolean(word string) string {
	switch word {
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
		return "true"
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
		return "false"
	}
	return ""
}
