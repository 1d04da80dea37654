package sizing

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Program is how a container is started. It can hold secrets, so only the Runtime that is read from it is kept.
type Program struct {
	Image string
	// Words are its command and arguments.
	Words []string
	// Variables are its environment. One whose value is not in the inputs has UnknownValue.
	Variables map[string]string
}

// UnknownValue stands for the value of a variable that the inputs do not give.
const UnknownValue = "$?"

// Runtime is what a program's own settings say of its needs, whatever it has used so far.
// Its texts are berth's own words, and never part of a value.
type Runtime struct {
	// Heap is the memory, in bytes, that the setting HeapBy lets it take.
	Heap   int64
	HeapBy string
	// OffHeap is what it is known to need besides.
	OffHeap int64
	// Tmpfs is what its volumes in memory may hold, which counts towards its limit.
	Tmpfs int64
	// These say why a value cannot be lowered, or the CPU limit removed, without changing how the program behaves.
	KeepsMemory     string
	KeepsCPURequest string
	KeepsCPULimit   string
}

// PlainContainersKey is the annotation or label in which a snapshot names the containers whose Runtime is empty.
// It keeps no command or environment, so that of any other is unknown.
const PlainContainersKey = "berth/plain-containers"

// UnknownRuntime is that of a container whose environment and command are not in the inputs.
func UnknownRuntime() Runtime {
	const reason = "the inputs lack its environment and command, which may depend on it; give its manifest with -f"
	return Runtime{KeepsMemory: reason, KeepsCPULimit: reason}
}

// sizeSetting is a way to tell a program how much memory to take.
type sizeSetting struct {
	name string
	// form matches the setting in a command line or in NAME=VALUE, and captures its value.
	form *regexp.Regexp
	// unit is that of a number with no suffix, in bytes.
	unit int64
	// offHeap sizes come on top of the heap. Hexadecimal ones have no suffix.
	java, offHeap, hexadecimal bool
}

func settingForm(prefix string) *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[\s"'=,;:(\[])(?:` + prefix + `)["']?([^\s"',;}\]]+)`)
}

var sizeSettings = []sizeSetting{
	{name: "-Xmx", form: settingForm(`(?:-J)?-?-Xmx`), unit: 1, java: true},
	{name: "-XX:MaxHeapSize", form: settingForm(`(?:-J)?-?-XX:MaxHeapSize=`), unit: 1, java: true},
	{name: "-XX:MaxRAM", form: settingForm(`(?:-J)?-?-XX:MaxRAM=`), unit: 1, java: true},
	{name: "heap size", form: settingForm(`\w*(?:HEAP_?SIZE|HEAP_MAX|MAX_HEAP|XMX|heap_max__size)(?:_MB)?=`), unit: 1 << 20, java: true},
	{name: "-Xms", form: settingForm(`(?:-J)?-?-Xms|-XX:InitialHeapSize=`), unit: 1},
	{name: "-XX:MaxDirectMemorySize", form: settingForm(`(?:-J)?-XX:MaxDirectMemorySize=`), unit: 1, offHeap: true},
	{name: "-XX:MaxMetaspaceSize", form: settingForm(`(?:-J)?-XX:MaxMetaspaceSize=`), unit: 1, offHeap: true},
	{name: "GOMEMLIMIT", form: settingForm(`GOMEMLIMIT=`), unit: 1},
	{name: "--max-old-space-size", form: settingForm(`--?max[-_]old[-_]space[-_]size[= ]`), unit: 1 << 20},
	{name: "--max-heap-size", form: settingForm(`--?max[-_]heap[-_]size[= ]`), unit: 1 << 20},
	{name: "GCHeapHardLimit", form: settingForm(`(?:DOTNET|COMPlus)_GCHeapHardLimit=`), hexadecimal: true},
	{name: "--maxmemory", form: settingForm(`--maxmemory[= ]`), unit: 1},
	{name: "--innodb-buffer-pool-size", form: settingForm(`--innodb[-_]buffer[-_]pool[-_]size[= ]`), unit: 1},
	{name: "shared_buffers", form: settingForm(`(?:--)?shared[-_]buffers=`), unit: 8 << 10},
	{name: "--wiredTigerCacheSizeGB", form: settingForm(`--wiredTigerCacheSizeGB[= ]`), unit: 1 << 30},
}

// lacksSizeSetting spares most texts the forms, which are slow. Every one of the sizeSettings has one of these words.
func lacksSizeSetting(text string) bool {
	text = strings.ToLower(text)
	words := []string{"xm", "heap", "max", "gomemlimit", "buffer", "wiredtiger"}
	return !slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

var (
	// shareSetting makes the heap a share of the container's memory limit.
	shareSetting = regexp.MustCompile(`(?:Max|Min|Initial)RAM(?:Percentage|Fraction)|GCHeapHardLimitPercent|max-old-space-size-percentage|AUTOMEMLIMIT`)
	javaSign     = regexp.MustCompile(`(?:^|[\s/"'])java\s|(?:^|[\s"'=])(?:-J)?(?:-XX:|-Xm[sx])|^\w*(?:JAVA|JVM|CATALINA)\w*_(?:OPTS|OPTIONS|ARGS)\w*=`)
	javaImage    = regexp.MustCompile(`(?:^|[/:-])(?:openjdk|temurin|amazoncorretto|tomcat|jetty|jre|jdk)(?:$|[\d:@-])`)
	nodeCommand  = regexp.MustCompile(`(?:^|exec |-c )(?:\S*/)?(?:node|npm|yarn)\s`)
	nodeImage    = regexp.MustCompile(`^(?:docker\.io/)?(?:library/)?node(?:$|[:@])`)
	// unknownOptions is a variable that usually holds one of the sizeSettings, with a value that is not known.
	unknownOptions = regexp.MustCompile(`^(?:\w*(?:JAVA|JVM|CATALINA|HEAP)\w*_(?:OPTS|OPTIONS|ARGS)\w*|NODE_OPTIONS)=.*` + regexp.QuoteMeta(UnknownValue))
	variableUse    = regexp.MustCompile(`\$(?:\((\w+)\)|\{(\w+)\}|(\w+))`)
	sizeForm       = regexp.MustCompile(`(?i)^(\d+(?:\.\d+)?)(?:([kmgt])i?)?(b?)\)?$`)
)

// javaOffHeap is the least that is allowed for a JVM's classes, compiled code and threads.
const javaOffHeap = 256 << 20

// Runtime reads the program's settings. Where several give a size, the largest counts,
// since which of them takes effect depends on scripts in the image.
func (p Program) Runtime() Runtime {
	texts := p.texts()
	mentions := func(form *regexp.Regexp) string {
		for _, text := range texts {
			if found := form.FindString(text); found != "" {
				return found
			}
		}
		return ""
	}

	var r Runtime
	javaHeapSet := false
	withSizes := slices.DeleteFunc(slices.Clone(texts), lacksSizeSetting)
	for _, setting := range sizeSettings {
		size, unreadable := setting.largestIn(withSizes)
		javaHeapSet = javaHeapSet || setting.java && size > 0
		switch {
		case unreadable:
			r.KeepsMemory = "the inputs do not give the size in its " + setting.name + " setting"
		case setting.offHeap:
			r.OffHeap += size
		}
		if !setting.offHeap && size > r.Heap {
			r.Heap, r.HeapBy = size, setting.name
		}
	}

	isJava := mentions(javaSign) != "" || javaImage.MatchString(p.Image)
	switch share := mentions(shareSetting); {
	case share != "":
		r.KeepsMemory = share + " makes its heap a share of the memory limit"
	case mentions(unknownOptions) != "":
		r.KeepsMemory = "its runtime's options, which may set the size of its heap, are not in the inputs"
	case isJava && !javaHeapSet && r.KeepsMemory == "":
		r.KeepsMemory = "a JVM with no -Xmx takes a share of the memory limit for its heap"
	case r.Heap == 0 && r.KeepsMemory == "" && (nodeCommand.MatchString(texts[0]) || nodeImage.MatchString(p.Image)):
		r.KeepsMemory = "Node.js with no --max-old-space-size takes a share of the memory limit for its heap"
	}

	_, threadsSet := p.Variables["GOMAXPROCS"]
	_, isGo := p.Variables["GOMEMLIMIT"]
	switch {
	case isJava:
		r.OffHeap += javaOffHeap
		r.KeepsCPULimit = "a JVM sizes its thread pools by it"
	case isGo && !threadsSet:
		r.KeepsCPULimit = "Go sets GOMAXPROCS by it"
	}
	return r
}

// texts returns the command line and each NAME=VALUE, with the variables that they use filled in.
func (p Program) texts() []string {
	expand := func(text string) string {
		return variableUse.ReplaceAllStringFunc(text, func(use string) string {
			// A long value is no size, and many uses of one would take much memory. It is searched by itself.
			const longest = 64
			value, set := p.Variables[strings.Trim(use, "$(){}")]
			if !set || len(value) > longest {
				return use
			}
			return value
		})
	}
	texts := []string{expand(strings.Join(p.Words, " ") + " ")}
	for _, name := range slices.Sorted(maps.Keys(p.Variables)) {
		texts = append(texts, name+"="+expand(p.Variables[name]))
	}
	return texts
}

func (s sizeSetting) largestIn(texts []string) (largest int64, unreadable bool) {
	for _, text := range texts {
		for _, match := range s.form.FindAllStringSubmatch(text, -1) {
			size, ok := s.parse(match[1])
			largest = max(largest, size)
			unreadable = unreadable || !ok
		}
	}
	return largest, unreadable
}

func (s sizeSetting) parse(value string) (size int64, ok bool) {
	if s.hexadecimal {
		number, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(value), "0x"), 16, 50)
		if err != nil {
			return 0, false
		}
		return int64(number), true
	}
	parts := sizeForm.FindStringSubmatch(value)
	if parts == nil {
		return 0, value == "off"
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // sizeForm lets only numbers through
	unit := s.unit
	switch {
	case parts[2] != "":
		unit = 1 << (10 * (1 + strings.Index("kmgt", strings.ToLower(parts[2]))))
	case parts[3] != "":
		unit = 1
	}
	// No machine has this much, so the number is in another unit, or is no size at all.
	const most = 1 << 44
	if bytes := number * float64(unit); bytes < most {
		return int64(bytes), true
	}
	return 0, false
}
