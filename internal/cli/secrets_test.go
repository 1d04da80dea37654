package cli_test

import (
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/berth-scheduler/berth/internal/cli"
)

// hidingPlaces are parts of a pod template. In each, GUESS stands for a password, and HASH for a hash of it.
var hidingPlaces = []struct{ metadata, spec, container string }{
	{container: "env: [{name: DB_PASSWORD, value: GUESS}]"},
	{container: "env: [{name: DB, value: 'postgres://app:GUESS@db/app'}]"},
	{container: "command: [serve, --password], args: [GUESS]"},
	{
		container: "envFrom: [{secretRef: {name: db-HASH}}], env: [{name: A, valueFrom: {secretKeyRef: {name: db-HASH, key: a}}}]",
		spec:      "imagePullSecrets: [{name: db-HASH}], volumes: [{name: a, secret: {secretName: db-HASH}}, {name: b, projected: {sources: [{secret: {name: db-HASH}}]}}]",
	},
	{container: "livenessProbe: {exec: {command: [redis-cli, -a, GUESS, ping]}}"},
	{container: "readinessProbe: {httpGet: {port: 80, httpHeaders: [{name: Authorization, value: Basic GUESS}]}}"},
	{container: "lifecycle: {preStop: {httpGet: {port: 80, path: '/quit?token=GUESS'}}}"},
	{metadata: "annotations: {checksum/secret: 'HASH'}"},
	{spec: "initContainers: [{name: setup, image: app, args: [sh, -c, 'PGPASSWORD=GUESS psql']}]"},
	{spec: "volumes: [{name: share, csi: {driver: smb, volumeAttributes: {password: GUESS}}}]"},
}

// secretCluster is a Deployment that is part of the way through its third revision, and objects that name its pods.
type secretCluster struct {
	name  string
	place int
}

func templateHash(parts ...any) string {
	hash := fnv.New32a()
	fmt.Fprint(hash, parts...)
	return rand.SafeEncodeString(fmt.Sprint(hash.Sum32()))
}

func (c secretCluster) template(password string, revision int, labels string) string {
	at := hidingPlaces[c.place]
	parts := fmt.Sprintf("metadata: {labels: {app: web%s}, %s}, spec: {containers: [{name: app, image: 'app:%d', %s}], %s}",
		labels, at.metadata, revision, at.container, at.spec)
	return strings.NewReplacer("GUESS", password, "HASH", fmt.Sprintf("%.10x", templateHash(password))).Replace(parts)
}

func (c secretCluster) manifest(password string, revision int) string {
	return fmt.Sprintf("---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, namespace: shop}, spec: {replicas: 6, "+
		"selector: {matchLabels: {app: web}}, template: {%s}}}\n", c.name, c.template(password, revision, ""))
}

// dump lists each kind in order of name, as the API server does.
func (c secretCluster) dump(password string) string {
	var objects []string
	add := func(format string, args ...any) { objects = append(objects, "---\n"+fmt.Sprintf(format, args...)+"\n") }
	for revision := range 4 {
		hash := templateHash(password, revision)
		set, label := c.name+"-"+hash, ", pod-template-hash: '"+hash+"'"
		pod := func(suffix string) string { return (set + "-")[:min(len(set)+1, 58)] + suffix }
		add("{apiVersion: v1, kind: Event, metadata: {name: %s.1, namespace: shop}, type: Warning, reason: BackOff, "+
			"involvedObject: {kind: Pod, namespace: shop, name: %[1]s}}", pod(fmt.Sprint("gone", revision)))
		if revision == 0 {
			continue // only the event is left of it
		}
		add("{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: %s, namespace: shop, labels: {app: web%s}, annotations: {deployment.kubernetes.io/revision: '%d'}, "+
			"ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: %s, uid: d, controller: true}]}, "+
			"spec: {replicas: 2, selector: {matchLabels: {app: web%[2]s}}, template: {%[5]s}}}", set, label, revision, c.name, c.template(password, revision, label))
		for i := range 2 {
			name := pod(fmt.Sprintf("xyz%d%d", revision, i))
			identity := fmt.Sprintf("metadata: {name: %s, generateName: %s-, namespace: shop, "+
				"ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: %[2]s, uid: r, controller: true}], ", name, set)
			body := strings.NewReplacer("metadata: {", identity, "spec: {containers", fmt.Sprintf("spec: {nodeName: p-%d, containers", 2*revision+i)).
				Replace(c.template(password, revision, label))
			add("{apiVersion: v1, kind: Pod, %s, status: {phase: Running}}", body)
			add("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s-scratch, namespace: shop}}", name)
			add("{apiVersion: v1, kind: PersistentVolume, metadata: {name: v%d%d}, spec: {claimRef: {namespace: shop, name: %s-scratch}}}", revision, i, name)
		}
	}
	slices.Sort(objects)
	return "{apiVersion: berth/v1, kind: NodePool, metadata: {name: p}, spec: {count: 40, allocatable: {cpu: 1, memory: 1Gi}}}\n" +
		c.manifest(password, 3) + strings.Join(objects, "")
}

var (
	randomParts = regexp.MustCompile(`[0-9a-f]{32}\.[A-Z2-7]{26}\.[0-9a-f]{32}|hidden[a-z2-7]{4}|hidden[a-z2-7]{0,3}(gone|xyz)`)
	setName     = regexp.MustCompile(`"kind":"ReplicaSet","apiVersion":"apps/v1","metadata":\{"name":"([^"]+)"`)
	filePlace   = regexp.MustCompile(`(dump\.yaml|saved\.json)(:\d+)?`)
)

func snapshotOf(t *testing.T, dump string) string {
	t.Helper()
	var out, errs strings.Builder
	if cli.Run([]string{"snapshot", "-c", dump}, cli.Streams{Out: &out, Err: &errs}) != 0 {
		t.Fatal(errs.String())
	}
	return out.String()
}

func TestASnapshotSaysNothingOfAPassword(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	plan := func(cluster string, flags ...string) string {
		return filePlace.ReplaceAllString(berth(t, append([]string{"plan", "-o", "json", "-c", cluster}, flags...)...), "")
	}
	for place := range hidingPlaces {
		// The longer names leave room for only a part of the hash in a pod's name.
		c := secretCluster{strings.Repeat("w", []int{3, 46, 47, 48, 52, 56, 57, 60, 3, 3}[place]), place}
		var first []string
		for _, password := range []string{"hunter2", "letmein", "a1"} {
			dump := write("dump.yaml", c.dump(password))
			text := snapshotOf(t, dump)
			lines := slices.Sorted(strings.Lines(strings.ReplaceAll(randomParts.ReplaceAllString(text, "RANDOM$1"), ",\n", "\n")))
			if first == nil {
				first = lines
			}
			if !slices.Equal(lines, first) {
				t.Fatalf("%+v: the snapshot depends on the password:\n%s\n%s", hidingPlaces[place], lines, first)
			}
			sets := setName.FindAllString(text, -1)
			if len(sets) != 3 || !slices.IsSorted(sets) {
				t.Fatalf("the ReplicaSets are still in the order of their hashes: %q", sets)
			}

			saved := write("saved.json", text)
			if right, wrong := plan(saved, "-f", write("file.yaml", c.manifest(password, 3))), plan(saved, "-f", write("file.yaml", c.manifest("wrong", 3))); right != wrong {
				t.Fatalf("%+v: the right guess gives\n%s\nand a wrong one\n%s", hidingPlaces[place], right, wrong)
			}
			for _, flags := range [][]string{nil, {"-f", write("file.yaml", c.manifest(password, 4))}} {
				if got, want := plan(saved, flags...), plan(dump, flags...); got != want {
					t.Fatalf("%+v: the snapshot gives\n%s\nand the dump\n%s", hidingPlaces[place], got, want)
				}
			}
		}
	}
}
