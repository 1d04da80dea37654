package manifest

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth-scheduler/berth/internal/input/document"
)

// randomJSON writes a value of a type, from so few choices that parts of it repeat. Now and then a part is wrong.
func randomJSON(random *rand.Rand, t reflect.Type) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	if random.IntN(150) == 0 {
		return pick("null", "null", "null", "7", "1.5", "9999999999", `"text"`, "true",
			"[]", "{}", `{"unknown":1}`, `{"name":"a","name":"a"}`, "tru")
	}
	switch t {
	case reflect.TypeFor[metav1.Time]():
		return pick(`"2026-01-05T09:00:00Z"`, `"2026-01-05T09:00:00.5+02:00"`, "null")
	case reflect.TypeFor[resource.Quantity]():
		return pick(`"1"`, `"1000m"`, `" 2Gi"`, "3")
	case reflect.TypeFor[intstr.IntOrString]():
		return pick(`"25%"`, "8", "80")
	}
	var parts []string
	switch t.Kind() {
	case reflect.String:
		return pick(`"a"`, `""`, `"é \"b\"\u0041"`)
	case reflect.Bool:
		return pick("true", "false")
	case reflect.Int32, reflect.Int64:
		return pick("3", "30", "-1")
	case reflect.Pointer:
		return randomJSON(random, t.Elem())
	case reflect.Slice:
		for range random.IntN(3) {
			parts = append(parts, randomJSON(random, t.Elem()))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case reflect.Map:
		for _, key := range []string{"cpu", "memory"}[:random.IntN(3)] {
			parts = append(parts, strconv.Quote(key)+":"+randomJSON(random, t.Elem()))
		}
	case reflect.Struct:
		fields := fieldsOf(t)
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			if random.IntN(len(fields)) < 3 {
				parts = append(parts, strconv.Quote(name)+pick(":", " : ")+randomJSON(random, fields[name]))
			}
		}
	}
	return "{" + strings.Join(parts, pick(",", ",\n    ")) + "}"
}

func TestTheQuickDecoderGivesWhatDecodeGives(t *testing.T) {
	const objects = 3000
	random, decoder := rand.New(rand.NewPCG(1, 1)), NewQuickDecoder(&Pool{})
	types := []reflect.Type{
		reflect.TypeFor[corev1.Pod](), reflect.TypeFor[appsv1.StatefulSet](), reflect.TypeFor[corev1.PersistentVolume](),
	}
	var got, want []any
	for i := range objects {
		goType := types[i%len(types)]
		text := []byte(randomJSON(random, goType))
		quick, slow := reflect.New(goType).Interface(), reflect.New(goType).Interface()
		length, complete := decoder.Decode(text, quick)
		unknown, err := Decode(&document.Document{JSON: text}, slow)
		switch {
		case length > 0 && (length != len(text) || !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true))):
			t.Fatalf("it takes %d bytes of %s", length, text)
		case length > 0 && complete && (err != nil || unknown != nil):
			t.Fatalf("it takes %s, of which Decode says %v and %v", text, err, unknown)
		case length > 0 && complete:
			got, want = append(got, quick), append(want, slow)
		}
	}
	// They are compared last, since decoding one must not change another with which it shares values.
	for i := range got {
		if !reflect.DeepEqual(got[i], want[i]) {
			gotText, _ := json.Marshal(got[i])
			wantText, _ := json.Marshal(want[i])
			t.Fatalf("got\n%s\nwant\n%s", gotText, wantText)
		}
	}
	if len(got) < objects/2 {
		t.Errorf("it decoded only %d objects of %d", len(got), objects)
	}
}

func TestABorrowingDecoderGivesWhatDecodeGivesButForUnreadFields(t *testing.T) {
	const objects = 4000
	random, decoder := rand.New(rand.NewPCG(2, 1)), NewQuickDecoder(&Pool{}).Borrowing()
	var kept, wanted []corev1.Volume
	for range objects {
		spec, status := randomJSON(random, reflect.TypeFor[corev1.PodSpec]()), randomJSON(random, reflect.TypeFor[corev1.PodStatus]())
		if random.IntN(2) == 0 {
			containers := randomJSON(random, reflect.TypeFor[[]corev1.Container]())
			volumes := randomJSON(random, reflect.TypeFor[[]corev1.Volume]())
			spec = `{"initContainers":` + containers + `,"containers":` + containers + `,"volumes":` + volumes + `}`
		}
		text := []byte(`{"spec":` + spec + `,"status":` + status + `}`)
		var got, want corev1.Pod
		if length, complete := decoder.Decode(text, &got); length == 0 || !complete {
			continue
		}
		if unknown, err := Decode(&document.Document{JSON: text}, &want); err != nil || unknown != nil {
			t.Fatalf("it takes %s, of which Decode says %v and %v", text, err, unknown)
		}
		blankUnreadFields(reflect.ValueOf(&want))
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("of %s it makes\n%v\nwant\n%v", text, got, want)
		}
		kept, wanted = append(kept, got.Spec.Volumes...), append(wanted, want.Spec.Volumes...)
	}
	if !reflect.DeepEqual(kept, wanted) || len(kept) < objects/10 {
		t.Errorf("of %d items that were copied from borrowed lists, some have changed since", len(kept))
	}
}

func blankUnreadFields(value reflect.Value) {
	switch value.Kind() {
	case reflect.Pointer:
		blankUnreadFields(value.Elem())
	case reflect.Slice:
		for _, item := range value.Seq2() {
			blankUnreadFields(item)
		}
	case reflect.Struct:
		for field, inner := range value.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); slices.Contains(unreadFields[value.Type()], name) {
				inner.SetZero()
			} else if field.IsExported() {
				blankUnreadFields(inner)
			}
		}
	}
}
