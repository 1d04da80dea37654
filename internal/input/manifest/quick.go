package manifest

import (
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth-scheduler/berth/internal/input/rawjson"
)

// QuickDecoder gives what Decode gives, several times quicker, for the many like objects of a cluster. It does not say what is
// wrong with a document: it gives up, and Decode is then asked.
//
// Where a field has the same text as before, it is given the same map, slice or pointer. So nothing that it returns may be changed
// beneath the top struct. It is for one goroutine.
type QuickDecoder struct {
	pool    *Pool
	parsers map[reflect.Type]parser
	strings *recentStrings
	// borrows is set for a decoder from Borrowing. objects counts the calls of Decode, so that a list's parser can tell a new object.
	borrows bool
	objects int
	// skipped counts the fields that their types lack.
	skipped int
	// podSpec is set while pod specs are passed over, and is given the text of one.
	podSpec *[]byte
}

// parser decodes the value at an offset into a zero target, and returns its end or rawjson.Invalid.
type parser func(text []byte, i int, target reflect.Value) int

// NewQuickDecoder returns a decoder that shares values with the others of a pool, which may be nil.
func NewQuickDecoder(pool *Pool) *QuickDecoder {
	return &QuickDecoder{pool: pool, parsers: map[reflect.Type]parser{}, strings: newRecentStrings()}
}

// Decode fills target, a pointer to a zero struct, from the object that a text starts with. It returns the object's length, or 0
// if it gives up. complete is false if it has skipped a field that the target lacks.
func (d *QuickDecoder) Decode(text []byte, target any) (length int, complete bool) {
	value, skipped := reflect.ValueOf(target).Elem(), d.skipped
	d.objects++
	return max(0, d.parserOf(value.Type())(text, 0, value)), d.skipped == skipped
}

// DecodeButPodSpec is Decode for a controller whose template is a field of its spec. It leaves that template's spec empty,
// and returns its text, or nil if there is none.
func (d *QuickDecoder) DecodeButPodSpec(text []byte, target any) (length int, complete bool, podSpec []byte) {
	d.podSpec = &podSpec
	length, complete = d.Decode(text, target)
	d.podSpec = nil
	return length, complete, podSpec
}

func (d *QuickDecoder) newPodSpecParser() parser {
	parse := d.newStructParser(reflect.TypeFor[corev1.PodSpec]()).parse
	return func(text []byte, i int, target reflect.Value) int {
		if d.podSpec == nil || !rawjson.Is(text, i, '{') {
			return parse(text, i, target)
		}
		end := rawjson.ValueEnd(text, i)
		if end != rawjson.Invalid {
			*d.podSpec = text[i:end]
		}
		return end
	}
}

func (d *QuickDecoder) parserOf(t reflect.Type) parser {
	if t.Kind() == reflect.String {
		// Each field has its own, which remembers that field's last value.
		return d.newParser(t)
	}
	if d.parsers[t] == nil {
		d.parsers[t] = d.newParser(t)
	}
	return d.parsers[t]
}

func (d *QuickDecoder) newParser(t reflect.Type) parser {
	switch t {
	case reflect.TypeFor[metav1.Time]():
		return parseTime
	case reflect.TypeFor[resource.Quantity]():
		return parseQuantity
	case reflect.TypeFor[intstr.IntOrString]():
		return d.newIntOrStringParser()
	case reflect.TypeFor[corev1.PodSpec]():
		return d.newPodSpecParser()
	case reflect.TypeFor[jsontext.Value](), reflect.TypeFor[[]byte]():
		return d.pooling(t, parseSlowly)
	}
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return parseSlowly
	}
	switch t.Kind() {
	case reflect.String:
		return d.newStringParser()
	case reflect.Bool:
		return parseBool
	case reflect.Int32, reflect.Int64:
		return parseInt
	case reflect.Struct:
		return d.newStructParser(t).parse
	case reflect.Pointer:
		return d.pooling(t, d.newPointerParser(t))
	case reflect.Slice:
		if d.borrows && slices.Contains(borrowedLists, t) {
			return d.newBorrowedListParser(t)
		}
		return d.pooling(t, d.newSliceParser(t))
	case reflect.Map:
		return d.pooling(t, d.newMapParser(t))
	}
	return parseSlowly
}

// parseSlowly also takes what the other parsers do not expect, such as null.
func parseSlowly(text []byte, i int, target reflect.Value) int {
	end := rawjson.ValueEnd(text, i)
	if end == rawjson.Invalid || json.Unmarshal(text[i:end], target.Addr().Interface(), strict) != nil {
		return rawjson.Invalid
	}
	return end
}

func (d *QuickDecoder) newStringParser() parser {
	var last string
	return func(text []byte, i int, target reflect.Value) int {
		content, end := rawjson.Unquote(text, i)
		if end == rawjson.Invalid {
			return parseSlowly(text, i, target)
		}
		if last != string(content) {
			last = d.strings.of(content)
		}
		target.SetString(last)
		return end
	}
}

func parseBool(text []byte, i int, target reflect.Value) int {
	if !rawjson.Is(text, i, 't') && !rawjson.Is(text, i, 'f') {
		return parseSlowly(text, i, target)
	}
	target.SetBool(text[i] == 't')
	return rawjson.ValueEnd(text, i)
}

func parseInt(text []byte, i int, target reflect.Value) int {
	end := rawjson.ValueEnd(text, i)
	if end == rawjson.Invalid {
		return end
	}
	number, err := strconv.Atoi(string(text[i:end]))
	if err != nil || target.OverflowInt(int64(number)) {
		return parseSlowly(text, i, target)
	}
	target.SetInt(int64(number))
	return end
}

// ParseTime reads the content of a string as metav1.Time does. It fails on a few odd forms that the type takes.
func ParseTime(content []byte) (parsed metav1.Time, ok bool) {
	var t time.Time
	err := t.UnmarshalText(content)
	return metav1.NewTime(t.Local()), err == nil
}

func parseTime(text []byte, i int, target reflect.Value) int {
	if rawjson.Is(text, i, 'n') {
		return rawjson.ValueEnd(text, i)
	}
	content, end := rawjson.Unquote(text, i)
	parsed, ok := ParseTime(content)
	if !ok {
		return parseSlowly(text, i, target)
	}
	*target.Addr().Interface().(*metav1.Time) = parsed
	return end
}

func parseQuantity(text []byte, i int, target reflect.Value) int {
	parsed, end := plainQuantity(text, i)
	if end == rawjson.Invalid {
		return parseSlowly(text, i, target)
	}
	*target.Addr().Interface().(*resource.Quantity) = parsed
	return end
}

// plainQuantity takes only a string with no escapes.
func plainQuantity(text []byte, i int) (parsed resource.Quantity, end int) {
	end, plain := rawjson.StringEnd(text, i)
	if !plain {
		return parsed, rawjson.Invalid
	}
	parsed, err := ParseQuantity(string(text[i+1 : end-1]))
	if err != nil {
		return parsed, rawjson.Invalid
	}
	return parsed, end
}

func (d *QuickDecoder) newIntOrStringParser() parser {
	parseString := d.newStringParser()
	return func(text []byte, i int, target reflect.Value) int {
		value := target.Addr().Interface().(*intstr.IntOrString)
		if rawjson.Is(text, i, '"') {
			value.Type = intstr.String
			return parseString(text, i, reflect.ValueOf(&value.StrVal).Elem())
		}
		return parseInt(text, i, reflect.ValueOf(&value.IntVal).Elem())
	}
}

func (d *QuickDecoder) newPointerParser(t reflect.Type) parser {
	parse := d.parserOf(t.Elem())
	return func(text []byte, i int, target reflect.Value) int {
		if rawjson.Is(text, i, 'n') {
			return rawjson.ValueEnd(text, i)
		}
		target.Set(reflect.New(t.Elem()))
		return parse(text, i, target.Elem())
	}
}

func (d *QuickDecoder) newSliceParser(t reflect.Type) parser {
	parse := d.parserOf(t.Elem())
	// Items are gathered here, so that the slice that is kept is allocated once. No API type holds itself.
	gathered := reflect.New(t).Elem()
	return func(text []byte, i int, target reflect.Value) int {
		if !rawjson.Is(text, i, '[') {
			return parseSlowly(text, i, target)
		}
		i = parseItems(text, i, gathered, parse)
		count := gathered.Len()
		if count == 0 {
			target.Set(reflect.MakeSlice(t, 0, 0))
			return i
		}
		target.Grow(count)
		target.SetLen(count)
		target.SetCap(count)
		reflect.Copy(target, gathered)
		return i
	}
}

// parseItems replaces a slice's items with those of the array at an offset.
func parseItems(text []byte, i int, list reflect.Value, parse parser) int {
	list.SetLen(0)
	i, more := rawjson.First(text, i)
	for count := 0; more; count++ {
		list.Grow(1)
		list.SetLen(count + 1)
		item := list.Index(count)
		item.SetZero()
		i, more = rawjson.Next(text, parse(text, i, item), ']')
	}
	return i
}

// newMapParser has a quicker one for each of the two commonest maps.
func (d *QuickDecoder) newMapParser(t reflect.Type) parser {
	switch t {
	case reflect.TypeFor[map[string]string]():
		return d.parseLabels
	case reflect.TypeFor[corev1.ResourceList]():
		return d.parseResources
	}
	parse := d.parserOf(t.Elem())
	key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
	return func(text []byte, i int, target reflect.Value) int {
		if !rawjson.Is(text, i, '{') {
			return parseSlowly(text, i, target)
		}
		target.Set(reflect.MakeMap(t))
		i, more := rawjson.First(text, i)
		for count := 1; more; count++ {
			name, nameEnd := rawjson.Unquote(text, i)
			key.SetString(d.strings.of(name))
			value.SetZero()
			i, more = rawjson.Next(text, parse(text, rawjson.AfterName(text, nameEnd), value), '}')
			target.SetMapIndex(key, value)
			if target.Len() < count {
				return rawjson.Invalid
			}
		}
		return i
	}
}

func (d *QuickDecoder) parseResources(text []byte, start int, target reflect.Value) int {
	if !rawjson.Is(text, start, '{') {
		return parseSlowly(text, start, target)
	}
	list := corev1.ResourceList{}
	i, more := rawjson.First(text, start)
	for count := 1; more; count++ {
		name, nameEnd := rawjson.Unquote(text, i)
		value, end := plainQuantity(text, rawjson.AfterName(text, nameEnd))
		list[corev1.ResourceName(d.strings.of(name))] = value
		if end == rawjson.Invalid || len(list) < count {
			return parseSlowly(text, start, target)
		}
		i, more = rawjson.Next(text, end, '}')
	}
	target.Set(reflect.ValueOf(list))
	return i
}

func (d *QuickDecoder) parseLabels(text []byte, start int, target reflect.Value) int {
	if !rawjson.Is(text, start, '{') {
		return parseSlowly(text, start, target)
	}
	labels := map[string]string{}
	i, more := rawjson.First(text, start)
	for count := 1; more; count++ {
		name, nameEnd := rawjson.Unquote(text, i)
		value, end := rawjson.Unquote(text, rawjson.AfterName(text, nameEnd))
		labels[d.strings.of(name)] = d.strings.of(value)
		if end == rawjson.Invalid || len(labels) < count {
			return parseSlowly(text, start, target)
		}
		i, more = rawjson.Next(text, end, '}')
	}
	target.Set(reflect.ValueOf(labels))
	return i
}
