package document_test

import (
	"testing"

	"github.com/berth-scheduler/berth/internal/input/document"
)

func TestDiffShowsOnlyWhatChanges(t *testing.T) {
	const before = `{"kind": "Pod", "spec": {"containers": [{"name": "log", "cpu": 1},
		{"name": "app", "env": [{"name": "PASSWORD", "value": "hunter2"}], "cpu": 2}], "tolerations": [{"key": "a"}]}}`
	const after = `{"kind": "Pod", "spec": {"containers": [{"name": "log", "cpu": 1},
		{"name": "app", "env": [{"name": "PASSWORD", "value": "hunter2"}], "cpu": 1}], "tolerations": [{"key": "a"}, {"key": "b"}]}}`
	const want = `--- pod.yaml
+++ pod.yaml
@@ -1,5 +1,6 @@
 spec:
   containers:
     - name: app
-      cpu: 2
+      cpu: 1
   tolerations:
+    - key: b
`
	if got := document.Diff("pod.yaml", []byte(before), []byte(after)); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := document.Diff("pod.yaml", []byte(before), []byte(before)); got != "" {
		t.Errorf("a document differs from itself:\n%s", got)
	}
}
