package manifest

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/input/rawjson"
)

// Borrowing returns a decoder for pods and pod specs of which only a summary is kept. Its next call overwrites their lists of
// containers, statuses, volumes, mounts and variables, so the caller must copy any item that it keeps. The maps, pointers and other
// lists in an item stay valid. The unreadFields are left empty. Only the receiver's goroutine may use it.
func (d *QuickDecoder) Borrowing() *QuickDecoder {
	return &QuickDecoder{pool: d.pool, parsers: map[reflect.Type]parser{}, strings: d.strings, borrows: true}
}

// borrowedLists are large, and are seldom the same in two workloads.
var borrowedLists = []reflect.Type{
	reflect.TypeFor[[]corev1.Container](), reflect.TypeFor[[]corev1.ContainerStatus](), reflect.TypeFor[[]corev1.Volume](),
	reflect.TypeFor[[]corev1.VolumeMount](), reflect.TypeFor[[]corev1.VolumeMountStatus](), reflect.TypeFor[[]corev1.EnvVar](),
}

// unreadFields are strings that differ from pod to pod, and that berth has no use for. They go by their names in JSON.
var unreadFields = map[reflect.Type][]string{
	reflect.TypeFor[corev1.ContainerStatus](): {"containerID", "imageID"},
	reflect.TypeFor[corev1.PodStatus]():       {"hostIP", "podIP"},
	reflect.TypeFor[metav1.OwnerReference]():  {"uid"},
}

// skipString takes what the parser of newStringParser does, and sets nothing.
func skipString(text []byte, i int, target reflect.Value) int {
	if end, _ := rawjson.StringEnd(text, i); end != rawjson.Invalid {
		return end
	}
	return parseSlowly(text, i, target)
}

// newBorrowedListParser decodes lists into memory that it uses again for the next object.
func (d *QuickDecoder) newBorrowedListParser(t reflect.Type) parser {
	parse := d.parserOf(t.Elem())
	var lists []reflect.Value
	object, used := d.objects, 0
	return func(text []byte, i int, target reflect.Value) int {
		if !rawjson.Is(text, i, '[') {
			return parseSlowly(text, i, target)
		}
		if object != d.objects {
			object, used = d.objects, 0
		}
		if used == len(lists) {
			lists = append(lists, reflect.New(t).Elem())
			lists[used].Grow(1)
		}
		list := lists[used]
		used++
		i = parseItems(text, i, list, parse)
		target.Set(list)
		return i
	}
}

// holdsBorrowedList reports whether a value of some type is one of the borrowedLists, or may refer to one.
func holdsBorrowedList(t reflect.Type) bool {
	if slices.Contains(borrowedLists, t) {
		return true
	}
	if t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		return holdsBorrowedList(t.Elem())
	}
	for _, field := range fieldsOf(t) {
		if holdsBorrowedList(field) {
			return true
		}
	}
	return false
}
