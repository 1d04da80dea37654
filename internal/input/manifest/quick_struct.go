package manifest

import (
	"bytes"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/internal/input/rawjson"
)

// structParser is a QuickDecoder's parser of one struct type.
type structParser struct {
	decoder *QuickDecoder
	fields  map[string]*structField
	// start stands before the first member.
	start structField
}

type structField struct {
	// quoted is the field's name as JSON has it.
	quoted []byte
	index  []int
	// position is its place among the struct's fields.
	position int
	// parse is made when first needed, since a cluster uses few of the API's types.
	parse parser
	// next is the field that followed this one last time, as it most likely will again.
	next *structField

	// lastValue is what lastText gave. It is valid only for a pointer, a slice or a map.
	lastText  []byte
	lastValue reflect.Value
}

// maxFields is more than any API type has.
const maxFields = 128

func (d *QuickDecoder) newStructParser(t reflect.Type) *structParser {
	p := &structParser{decoder: d, fields: map[string]*structField{}}
	p.addFields(t, nil)
	return p
}

// addFields lets a struct's own field hide one of the same name in a struct that it embeds.
func (p *structParser) addFields(t reflect.Type, within []int) {
	var embedded []reflect.StructField
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			embedded = append(embedded, field)
		case name != "" && name != "-" && p.fields[name] == nil:
			p.fields[name] = &structField{
				quoted: []byte(strconv.Quote(name)), index: slices.Concat(within, field.Index), position: len(p.fields),
			}
			if p.decoder.borrows && slices.Contains(unreadFields[t], name) {
				p.fields[name].parse = skipString
			}
		}
	}
	for _, field := range embedded {
		p.addFields(field.Type, slices.Concat(within, field.Index))
	}
}

func (p *structParser) parse(text []byte, i int, target reflect.Value) int {
	if !rawjson.Is(text, i, '{') {
		return parseSlowly(text, i, target)
	}
	var seen [maxFields]bool
	previous, isTop := &p.start, i == 0
	i, more := rawjson.First(text, i)
	for ; more; i, more = rawjson.Next(text, i, '}') {
		field := previous.next
		if field != nil && bytes.HasPrefix(text[i:], field.quoted) {
			i += len(field.quoted)
		} else {
			var name []byte
			name, i = rawjson.Unquote(text, i)
			field = p.fields[string(name)]
			previous.next = field
		}
		i = rawjson.AfterName(text, i)
		switch {
		// Nothing would find a repeat among skipped names, and at the top Decode's caller relies on there being none.
		case i == rawjson.Invalid, field == nil && isTop, field != nil && seen[field.position]:
			return rawjson.Invalid
		case field == nil:
			p.decoder.skipped++
			i = rawjson.ValueEnd(text, i)
		default:
			seen[field.position], previous = true, field
			i = p.parseField(field, text, i, target.FieldByIndex(field.index))
		}
	}
	return i
}

func (p *structParser) parseField(field *structField, text []byte, i int, target reflect.Value) int {
	if field.parse == nil {
		field.parse = p.decoder.parserOf(target.Type())
		kind, borrowed := target.Kind(), p.decoder.borrows && holdsBorrowedList(target.Type())
		if !borrowed && (kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map) {
			field.lastValue = reflect.New(target.Type()).Elem()
		}
	}
	if !field.lastValue.IsValid() {
		return field.parse(text, i, target)
	}
	// The last text goes with the byte that ended it, since a number may be the start of another.
	if len(field.lastText) > 0 && bytes.HasPrefix(text[i:], field.lastText) {
		target.Set(field.lastValue)
		return i + len(field.lastText) - 1
	}
	skipped := p.decoder.skipped
	end := field.parse(text, i, target)
	if end != rawjson.Invalid && end < len(text) && p.decoder.skipped == skipped {
		field.lastText = append(field.lastText[:0], text[i:end+1]...)
		field.lastValue.Set(target)
	}
	return end
}
