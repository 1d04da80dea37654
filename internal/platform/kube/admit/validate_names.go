package admit

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Every template has several names to check, and Kubernetes' regular expressions are slow. These checks pass the usual
// names by themselves, and leave it to Kubernetes to judge the rest and to word the complaints.

func checkQualifiedName(text string) []string {
	if isUsualQualifiedName(text) {
		return nil
	}
	return validation.IsQualifiedName(text)
}

func checkLabelValue(text string) []string {
	if isUsualName(text, "-_.") {
		return nil
	}
	return validation.IsValidLabelValue(text)
}

func checkDNSLabel(text string) []string {
	if isUsualName(text, "-") {
		return nil
	}
	return validation.IsDNS1123Label(text)
}

func isUsualQualifiedName(text string) bool {
	prefix, name, hasPrefix := strings.Cut(text, "/")
	if !hasPrefix {
		return isUsualName(text, "-_.")
	}
	for part := range strings.SplitSeq(prefix, ".") {
		if !isUsualName(part, "-") {
			return false
		}
	}
	return len(prefix) <= validation.DNS1123SubdomainMaxLength && isUsualName(name, "-_.")
}

// isUsualName holds for 1 to 63 lower-case letters and digits, which may have some punctuation between them.
func isUsualName(text, punctuation string) bool {
	for i := range len(text) {
		c := text[i]
		alphanumeric := 'a' <= c && c <= 'z' || '0' <= c && c <= '9'
		if !alphanumeric && (i == 0 || i == len(text)-1 || strings.IndexByte(punctuation, c) < 0) {
			return false
		}
	}
	return text != "" && len(text) <= validation.DNS1123LabelMaxLength
}
