package redact

import (
	"crypto/rand"
	"regexp"
	"strings"

	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// A pseudonym takes the place of a hash. All are of one length, since a hash's length depends on the template too.
const (
	pseudonymPrefix = "hidden"
	pseudonymLength = 10
)

// nameWithHash is a pod's name in which a hash, or its pseudonym, does not fit whole.
type nameWithHash struct{ before, hash, suffix string }

var hashAtEndOfStem = regexp.MustCompile(`^(.*-)([4-9bcdf]{1,10})-?$`)

func cutName(name string) (cut nameWithHash, found bool) {
	stem := len(name) - object.PodSuffixLength
	if stem < object.MaxPodStem-pseudonymLength || stem > object.MaxPodStem {
		return cut, false
	}
	parts := hashAtEndOfStem.FindStringSubmatch(name[:stem])
	if parts == nil || len(parts[1])+pseudonymLength < object.MaxPodStem {
		return cut, false
	}
	return nameWithHash{parts[1], parts[2], name[stem:]}, true
}

// pseudonyms differ between namespaces, or a snapshot would show that two have the same password.
type pseudonyms struct {
	hashes map[string]secrecy
	given  map[object.Ref]string
	taken  map[string]bool
	pods   map[object.Ref]string
}

func newPseudonyms(hashes map[string]secrecy, pods map[object.Ref]nameWithHash) *pseudonyms {
	p := &pseudonyms{hashes: hashes, given: map[object.Ref]string{}, taken: map[string]bool{}, pods: map[object.Ref]string{}}
	for pod, cut := range pods {
		if cut.hash != "" && hashes[cut.hash].hides() {
			p.pods[pod] = (cut.before + p.of(pod.Namespace, cut.hash) + "-")[:object.MaxPodStem] + cut.suffix
		}
	}
	return p
}

func (p *pseudonyms) of(namespace, hash string) string {
	key := object.NewRef(namespace, hash)
	for length := pseudonymLength; p.given[key] == ""; length++ {
		name := (pseudonymPrefix + strings.ToLower(rand.Text()))[:length]
		if !p.taken[name] {
			p.given[key], p.taken[name] = name, true
		}
	}
	return p.given[key]
}

// inJSON replaces hashes in the strings of an object, whichever fields they are in.
func (p *pseudonyms) inJSON(namespace string, obj []byte) []byte {
	text := string(obj)
	result := make([]byte, 0, len(text))
	for {
		start := strings.IndexByte(text, '"') + 1
		if start == 0 {
			return append(result, text...)
		}
		end := start
		for text[end] != '"' {
			if text[end] == '\\' {
				end++
			}
			end++
		}
		result = append(result, text[:start]...)
		result = append(result, p.inText(namespace, text[start:end])...)
		result, text = append(result, '"'), text[end+1:]
	}
}

// inText replaces the hashes that are whole words, and the names of pods that have a part of one.
func (p *pseudonyms) inText(namespace, text string) string {
	var result strings.Builder
	copied := 0
	for at := 0; at < len(text); {
		length, replacement := p.atStartOf(namespace, text[at:])
		if replacement != "" {
			result.WriteString(text[copied:at] + replacement)
			copied = at + length
		}
		at += length + 1
	}
	if copied == 0 {
		return text
	}
	return result.String() + text[copied:]
}

// atStartOf returns the length of the pod's name or the word that a text starts with, and what replaces it, if anything does.
func (p *pseudonyms) atStartOf(namespace, text string) (length int, replacement string) {
	const longestName = object.MaxPodStem + object.PodSuffixLength
	for length := min(len(text), longestName); len(p.pods) > 0 && length >= longestName-pseudonymLength; length-- {
		if name, found := p.pods[object.NewRef(namespace, text[:length])]; found {
			return length, name
		}
	}
	for length < len(text) && isAlphanumeric(text[length]) {
		length++
	}
	if e, found := p.hashes[text[:length]]; found && e.hides() {
		return length, p.of(namespace, text[:length])
	}
	return length, ""
}

func isAlphanumeric(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
