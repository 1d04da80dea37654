package podspec

import (
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// eachLeaf sets one value at a time, however deep it lies, and visits while it is set.
func eachLeaf(value reflect.Value, visit func()) {
	defer value.SetZero()
	switch {
	case value.Type() == reflect.TypeFor[resource.Quantity]():
		value.Set(reflect.ValueOf(resource.MustParse("1")))
	case value.Type() == reflect.TypeFor[corev1.PodConditionType]():
		value.SetString(string(corev1.PodResizePending))
	case value.Kind() == reflect.Struct:
		for field, inner := range value.Fields() {
			if field.IsExported() {
				eachLeaf(inner, visit)
			}
		}
	case value.Kind() == reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		eachLeaf(value.Elem(), visit)
	case value.Kind() == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		eachLeaf(value.Index(0), visit)
	case value.Kind() == reflect.Map:
		value.Set(reflect.MakeMap(value.Type()))
		value.SetMapIndex(reflect.Zero(value.Type().Key()), reflect.Zero(value.Type().Elem()))
	case value.Kind() == reflect.String:
		value.SetString("x")
	case value.Kind() == reflect.Bool:
		value.SetBool(true)
	case value.CanInt():
		value.SetInt(1)
	}
	visit()
}

func TestCompactingKeepsEveryFieldThatPruningDoes(t *testing.T) {
	var pod corev1.Pod
	var pruner Pruner
	eachLeaf(reflect.ValueOf(&pod).Elem(), func() {
		for _, bound := range []bool{false, true} {
			want := pruner.PrunePod(&pod, bound)
			if got := pruner.Compacted().View(); !reflect.DeepEqual(got, want) {
				t.Fatalf("the compact pod is\n%v\nwant\n%v", got, want)
			}
		}
	})
}
