package secret

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

const masked = "(secret)"

// Mask replaces whole values that look like secrets with one fixed text. It changes nothing that it is given.
type Mask struct {
	// Found is set once it has replaced one.
	Found bool
	// Memo may be nil.
	Memo *Memo
}

// Memo remembers what LooksLike has said of recent values, which is slow to work out. The zero value is empty.
type Memo struct{ known map[[2]string]bool }

func (m *Memo) looksLike(name, value string) bool {
	if m == nil {
		return LooksLike(name, value)
	}
	const most = 1 << 13
	if m.known == nil || len(m.known) == most {
		m.known = map[[2]string]bool{}
	}
	looks, found := m.known[[2]string{name, value}]
	if !found {
		looks = LooksLike(name, value)
		m.known[[2]string{name, value}] = looks
	}
	return looks
}

// Value masks one value.
func (m *Mask) Value(name, value string) string {
	if !m.Memo.looksLike(name, value) {
		return value
	}
	m.Found = true
	return masked
}

// Map masks each value, going by its key.
func (m *Mask) Map(values map[string]string) map[string]string {
	values = maps.Clone(values)
	for name, value := range values {
		values[name] = m.Value(name, value)
	}
	return values
}

// Variables masks entries of the form NAME=value.
func (m *Mask) Variables(entries []string) []string {
	entries = slices.Clone(entries)
	for i, entry := range entries {
		if name, value, given := strings.Cut(entry, "="); given {
			entries[i] = name + "=" + m.Value(name, value)
		}
	}
	return entries
}

// Command masks a command and its arguments, which are one line to the program.
func (m *Mask) Command(command, args []string) (maskedCommand, maskedArgs []string) {
	line := slices.Concat(command, args)
	if len(line) == 0 {
		return nil, nil
	}
	kept := slices.Clone(line)
	firstPlain := firstPasswordArgument(line)
	for i, arg := range line {
		flag := ""
		if i > 0 && takesNext(line[0], line[i-1]) {
			flag = line[i-1]
		}
		if i >= firstPlain || i > 0 && isPasswordOption(line[0], flag, arg) {
			kept[i], m.Found = masked, true
		} else {
			kept[i] = m.Value(flag, arg)
		}
	}
	return kept[:len(command):len(command)], kept[len(command):]
}

// firstPasswordArgument returns the index from which any argument may be a password, or the line's length.
func firstPasswordArgument(line []string) int {
	at := passwordCommand.FindStringIndex(strings.Join(line, " "))
	offset := 0
	for i, arg := range line {
		if at != nil && offset >= at[1] {
			return i
		}
		offset += len(arg) + len(" ")
	}
	return len(line)
}

// takesNext reports whether an argument is a flag whose value may follow it.
func takesNext(program, arg string) bool {
	return strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=") && !isPasswordOption(program, "", arg)
}

func isPasswordOption(program, flag, arg string) bool {
	return passwordOption.MatchString(program+" "+arg) || flag != "" && passwordOption.MatchString(program+" "+flag+" "+arg)
}

// contentHash is the end of a name that Kustomize, or a script, made from a secret's content.
var contentHash = regexp.MustCompile(`[-_.]([24-9bcdfghkmt]{10}|[0-9a-f]{8,})$`)

// ObjectName masks the hash at the end of a secret object's name.
func (m *Mask) ObjectName(name string) string {
	at := contentHash.FindStringIndex(name)
	if at == nil {
		return name
	}
	m.Found = true
	return name[:at[0]] + masked
}
