package prices

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

type column int

const (
	typeColumn column = iota
	priceColumn
	cpuColumn
	memoryColumn
	podsColumn
	storageColumn
	gpuColumn
	archColumn
	labelsColumn
	columnCount
)

// columnNames holds each column's name, and then the other headings that it is known by.
var columnNames = [columnCount][]string{
	typeColumn:    {"type", "instance type", "instancetype", "machine type", "node type"},
	priceColumn:   {"price", "hourly price", "price per hour", "price/hour", "price/h"},
	cpuColumn:     {"cpu", "cpus"},
	memoryColumn:  {"memory"},
	podsColumn:    {"pods", "max pods"},
	storageColumn: {"ephemeral-storage", "ephemeral storage"},
	gpuColumn:     {"gpu", "gpus", "nvidia.com/gpu"},
	archColumn:    {"arch", "architecture"},
	labelsColumn:  {"labels"},
}

// table is the cells of the columns that berth knows.
type table struct {
	headerLine int
	// units holds what each heading has in brackets, as in "memory (GiB)". currency is what that of the prices names.
	units    [columnCount]string
	currency string
	rows     []row
}

type row struct {
	line  int
	cells [columnCount]string
}

// record is one row of the file as it stands.
type record struct {
	line   int
	fields []string
}

func readTable(file string, content []byte) (*table, error) {
	text, err := decode(content)
	if err != nil {
		return nil, document.Errorf(model.Source{File: file}, "%v", err)
	}
	// A line such as sep=; is passed over like a title, since only one separator gives the column names.
	for _, separator := range ",;\t|" {
		records, broken := split(text, separator)
		at := slices.IndexFunc(records, isHeader)
		if at < 0 {
			continue
		}
		if broken != nil {
			return nil, document.Errorf(model.Source{File: file, Line: broken.StartLine},
				"a quotation mark in this row is out of place or never closed")
		}
		return newTable(file, records[at], records[at+1:])
	}
	return nil, document.Errorf(model.Source{File: file, Line: 1},
		"no row names the columns type and price; begin the file with the line type,price")
}

// decode returns UTF-8 with plain line ends. Text that is not Unicode is taken as Windows-1252, in which Excel saves CSV.
func decode(content []byte) (string, error) {
	if len(content) > maxBytes {
		return "", errors.New("the price list is larger than 4 MiB, which is berth's limit")
	}
	fallback := unicode.UTF8.NewDecoder()
	if !utf8.Valid(content) {
		fallback = charmap.Windows1252.NewDecoder()
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(fallback), content)
	if err != nil || bytes.IndexByte(decoded, 0) >= 0 {
		return "", errors.New("this is not a text file; save the sheet as CSV")
	}
	plain := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\u202f", " ", "\u200b", "", "\ufeff", "")
	return plain.Replace(string(decoded)), nil
}

// split returns the rows that are not blank or comments, and the first fault of quoting below the column names.
func split(text string, separator rune) (records []record, broken *csv.ParseError) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.Comment, reader.FieldsPerRecord = separator, '#', -1
	reader.TrimLeadingSpace = separator != '\t'
	for {
		fields, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return records, nil
		}
		if fault, found := errors.AsType[*csv.ParseError](err); found {
			if len(records) > 0 {
				return records, fault
			}
			continue
		}
		for i := range fields {
			fields[i] = strings.TrimSpace(fields[i])
		}
		for len(fields) > 0 && fields[len(fields)-1] == "" {
			fields = fields[:len(fields)-1]
		}
		line, _ := reader.FieldPos(0)
		if next := (record{line, fields}); len(fields) > 0 && (len(records) > 0 || isHeader(next)) {
			records = append(records, next)
		}
	}
}

var headingWithUnit = regexp.MustCompile(`^(.*?)\s*[(\[](.*)[)\]]$`)

// columnOf returns -1 for a heading that berth does not know.
func columnOf(heading string) (c column, unit string) {
	if parts := headingWithUnit.FindStringSubmatch(heading); parts != nil {
		heading, unit = parts[1], strings.TrimSpace(parts[2])
	}
	heading = strings.Join(strings.Fields(strings.NewReplacer("_", " ", "-", " ").Replace(strings.ToLower(heading))), " ")
	return column(slices.IndexFunc(columnNames[:], func(names []string) bool { return slices.Contains(names, heading) })), unit
}

func isHeader(r record) bool {
	has := func(wanted column) bool {
		return slices.ContainsFunc(r.fields, func(heading string) bool {
			c, _ := columnOf(heading)
			return c == wanted
		})
	}
	return has(typeColumn) && has(priceColumn)
}

func newTable(file string, header record, records []record) (*table, error) {
	t := &table{headerLine: header.line}
	at := model.Source{File: file, Line: header.line}
	positions := map[column]int{}
	for i, heading := range header.fields {
		c, unit := columnOf(heading)
		if _, repeated := positions[c]; repeated {
			return nil, document.Errorf(at, "two columns give the %s; keep one", columnNames[c][0])
		}
		if c >= 0 {
			positions[c], t.units[c] = i, unit
		}
	}
	var err error
	t.currency, err = currencyIn(t.units[priceColumn])
	if err != nil {
		return nil, document.Errorf(at, "the column %q %v", header.fields[positions[priceColumn]], err)
	}
	for _, r := range records {
		// Lists that were pasted together repeat their column names.
		if slices.Equal(r.fields, header.fields) {
			continue
		}
		if len(r.fields) > len(header.fields) {
			return nil, document.Errorf(model.Source{File: file, Line: r.line},
				"this row has %d cells, and line %d names %d columns; if a number has a decimal comma, put it in quotes",
				len(r.fields), header.line, len(header.fields))
		}
		next := row{line: r.line}
		for c, i := range positions {
			if i < len(r.fields) {
				next.cells[c] = r.fields[i]
			}
		}
		t.rows = append(t.rows, next)
	}
	return t, nil
}
