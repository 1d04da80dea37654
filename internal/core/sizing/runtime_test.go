package sizing_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/sizing"
)

// program takes NAME=VALUE for a variable, and anything else for the command.
func program(parts ...string) sizing.Program {
	p := sizing.Program{Image: "app", Variables: map[string]string{}}
	for _, part := range parts {
		if name, value, found := strings.Cut(part, "="); found && !strings.ContainsAny(name, " -") {
			p.Variables[name] = value
		} else {
			p.Words = append(p.Words, part)
		}
	}
	return p
}

func TestAProgramsSettingsAreRead(t *testing.T) {
	for _, c := range []struct {
		parts       []string
		heap        int64
		keepsMemory bool
	}{
		{[]string{"PATH=/bin:$HOME", "PASSWORD=a-Xmx9", "serve", "--max-size=9"}, 0, false},
		{[]string{"JAVA_TOOL_OPTIONS=-Xms1g -Xmx1536m"}, 1536 * mi, false},
		{[]string{"java", "-Xmx2G", "-Xmx512M"}, 2048 * mi, false},
		{[]string{"java", "-XX:MaxHeapSize=1073741824"}, 1024 * mi, false},
		{[]string{"sh", "-c", `exec java "-Xmx524288k" -jar a.jar`}, 512 * mi, false},
		{[]string{"bin/app", "-J-Xmx1g"}, 1024 * mi, false},
		{[]string{"HEAP=768", "java", "-Xmx$(HEAP)m"}, 768 * mi, false},
		{[]string{"HEAP=1g", "JAVA_OPTS=-Xmx${HEAP}"}, 1024 * mi, false},
		{[]string{"sh", "-c", "java -Xmx${HEAP:-1g}"}, 0, true},
		{[]string{"MAX_HEAP_SIZE=2G"}, 2048 * mi, false},
		{[]string{"HADOOP_HEAPSIZE=1000"}, 1000 * mi, false},
		{[]string{"JAVA_OPTS=-XX:MaxRAMPercentage=75.0"}, 0, true},
		{[]string{"JAVA_OPTS=-Xms256m"}, 256 * mi, true},
		{[]string{"/usr/bin/java", "-jar", "a.jar"}, 0, true},
		{[]string{"JAVA_OPTS=" + sizing.UnknownValue}, 0, true},
		{[]string{"GOMEMLIMIT=900MiB"}, 900 * mi, false},
		{[]string{"GOMEMLIMIT=1073741824B"}, 1024 * mi, false},
		{[]string{"GOMEMLIMIT=off"}, 0, false},
		{[]string{"GOMEMLIMIT=" + sizing.UnknownValue}, 0, true},
		{[]string{"sh", "-c", "GOMEMLIMIT=2GiB exec app"}, 2048 * mi, false},
		{[]string{"NODE_OPTIONS=--enable-source-maps --max_old_space_size=4096"}, 4096 * mi, false},
		{[]string{"node", "--max-old-space-size", "512"}, 512 * mi, false},
		{[]string{"node", "server.js"}, 0, true},
		{[]string{"agent", "--role", "node", "--verbose"}, 0, false},
		{[]string{"DOTNET_GCHeapHardLimit=0x20000000"}, 512 * mi, false},
		{[]string{"redis-server", "--maxmemory", "2gb", "--maxmemory-policy", "allkeys-lru"}, 2048 * mi, false},
		{[]string{"postgres", "-c", "a shared_buffers=1GB"}, 1024 * mi, false},
		{[]string{"mongod", "--wiredTigerCacheSizeGB=1.5"}, 1536 * mi, false},
		{[]string{"java", "-Xmx99999999999999999999g"}, 0, true},
	} {
		if got := program(c.parts...).Runtime(); got.Heap != c.heap || (got.KeepsMemory != "") != c.keepsMemory {
			t.Errorf("%q gave %+v, want a heap of %d and %v for keeping its memory", c.parts, got, c.heap, c.keepsMemory)
		}
	}
}

func TestNoValueIsQuoted(t *testing.T) {
	for _, form := range []string{"JAVA_OPTS=-Xmx%s", "GOMEMLIMIT=%s", "A_HEAP_SIZE=%s", "X=%[1]s -XX:MaxRAMPercentage=%[1]s", "java %[1]s_HEAPSIZE=%[1]s"} {
		if got := program(fmt.Sprintf(form, "SECRET")).Runtime(); got.KeepsMemory == "" || strings.Contains(fmt.Sprint(got), "SECRET") {
			t.Errorf("%s gave %+v", form, got)
		}
	}
}
