package read

import "github.com/berth-scheduler/berth/internal/platform/kube/object"

// sharedNames lets equal names share their memory. The zero value is empty.
type sharedNames struct{ byText map[string]string }

func (n *sharedNames) of(name string) string {
	shared, known := n.byText[name]
	if !known {
		n.byText, shared = object.WithKey(n.byText, name, name), name
	}
	return shared
}

// ofBytes allocates nothing for a name that it knows.
func (n *sharedNames) ofBytes(name []byte) string {
	if shared, known := n.byText[string(name)]; known || len(name) == 0 {
		return shared
	}
	return n.of(string(name))
}
