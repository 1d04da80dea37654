// Package prices reads the user's table of node types and their prices, as people type it and as spreadsheets save it.
// Whatever could be read in two ways is an error that names the line.
package prices

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// maxBytes bounds the file. A cloud's whole list of types takes a few hundred kilobytes.
const maxBytes = 4 << 20

// ReadFile reads a price list. With no path it returns an empty one.
func ReadFile(path string) (model.PriceList, error) {
	if path == "" {
		return model.PriceList{}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return model.PriceList{}, fmt.Errorf("--prices: %w", err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return model.PriceList{}, fmt.Errorf("--prices: %w", err)
	}
	return Parse(path, content)
}

// Parse reads the content of a price list.
func Parse(file string, content []byte) (model.PriceList, error) {
	t, err := readTable(file, content)
	if err != nil {
		return model.PriceList{}, err
	}
	r := rowReader{table: t, decimalMark: decimalMarkOf(t), currency: t.currency, currencyLine: t.headerLine}
	byName := map[string]model.NodeType{}
	for _, row := range t.rows {
		at := model.Source{File: file, Line: row.line}
		next, err := r.nodeType(row)
		if err != nil {
			return model.PriceList{}, document.Errorf(at, "%v", err)
		}
		next.Source = at
		key := strings.ToLower(next.Name)
		first, repeated := byName[key]
		if !repeated {
			byName[key] = next
		} else if differs := difference(first, next); differs != "" {
			return model.PriceList{}, document.Errorf(at, "%q is also on line %d, with %s; keep one row for each type",
				next.Name, first.Source.Line, differs)
		}
	}
	if len(byName) == 0 {
		return model.PriceList{}, document.Errorf(model.Source{File: file, Line: t.headerLine}, "there are no rows below the column names")
	}
	types := slices.SortedFunc(maps.Values(byName), func(a, b model.NodeType) int { return model.CompareTypeNames(a.Name, b.Name) })
	return model.PriceList{File: file, Currency: r.currency, Types: types}, nil
}

func difference(a, b model.NodeType) string {
	switch {
	case a.Price != b.Price:
		return "another price"
	case !slices.Equal(a.Allocatable, b.Allocatable):
		return "another size"
	case !maps.Equal(a.Labels, b.Labels):
		return "other labels"
	}
	return ""
}

// rowReader holds what the rows of one file must agree on.
type rowReader struct {
	*table
	// decimalMark is '.' or ',' if the file's numbers show which it uses, and else 0.
	decimalMark  byte
	currency     string
	currencyLine int
}

func (r *rowReader) nodeType(row row) (t model.NodeType, err error) {
	t.Name = row.cells[typeColumn]
	if t.Name == "" {
		return t, errors.New("this row has no type")
	}
	t.Price, err = r.price(row)
	if err != nil {
		return t, fmt.Errorf("the price of %s, %q, %w", t.Name, row.cells[priceColumn], err)
	}
	t.Allocatable, err = r.size(row)
	if err != nil {
		return t, err
	}
	t.Labels, err = labelsOf(row)
	return t, err
}

func (r *rowReader) price(row row) (model.Price, error) {
	text := row.cells[priceColumn]
	if isBlank(text) {
		return model.Price{}, nil
	}
	digits, currency, err := splitPrice(text)
	if err != nil {
		return model.Price{}, err
	}
	if r.currency == "" {
		r.currency, r.currencyLine = currency, row.line
	}
	if currency != "" && !sameCurrency(currency, r.currency) {
		return model.Price{}, fmt.Errorf("is in %s, but line %d is in %s; give all prices in one currency", currency, r.currencyLine, r.currency)
	}
	// A code says more than a sign, which several currencies may share.
	if isCode(currency) && !isCode(r.currency) {
		r.currency, r.currencyLine = currency, row.line
	}
	amount, err := parseNumber(digits, r.decimalMark)
	switch {
	case err != nil:
		return model.Price{}, err
	case amount > model.MaxPrice:
		return model.Price{}, fmt.Errorf("is above %d, which is berth's limit", model.MaxPrice)
	case amount == 0:
		// Price lists write 0 for a type that is not on sale.
		return model.Price{}, nil
	}
	return model.NewPrice(amount), nil
}

// sizeColumns are in the order of model.Resources.
var sizeColumns = []struct {
	column   column
	resource model.Resource
}{
	{podsColumn, model.Pods}, {cpuColumn, model.CPU}, {memoryColumn, model.Memory},
	{storageColumn, model.EphemeralStorage}, {gpuColumn, "nvidia.com/gpu"},
}

func (r *rowReader) size(row row) (size model.Resources, err error) {
	name := row.cells[typeColumn]
	for _, c := range sizeColumns {
		text := row.cells[c.column]
		if isBlank(text) {
			continue
		}
		value, err := parseAmount(text, c.resource, r.units[c.column], r.decimalMark)
		if err != nil {
			return nil, fmt.Errorf("the %s of %s, %q, %w", columnNames[c.column][0], name, text, err)
		}
		if value == 0 && c.column != gpuColumn {
			return nil, fmt.Errorf("the %s of %s must be above 0", columnNames[c.column][0], name)
		}
		if value > 0 {
			size = append(size, model.Amount{Resource: c.resource, Value: value})
		}
	}
	switch hasCPU, hasMemory := size.Of(model.CPU) > 0, size.Of(model.Memory) > 0; {
	case hasCPU != hasMemory:
		return nil, fmt.Errorf("%s needs both cpu and memory, or neither", name)
	case !hasCPU:
		return nil, nil
	}
	return size, nil
}

var architectures = map[string]string{"x86_64": "amd64", "x86-64": "amd64", "x64": "amd64", "aarch64": "arm64"}

func labelsOf(row row) (map[string]string, error) {
	labels := map[string]string{}
	if arch := strings.ToLower(row.cells[archColumn]); !isBlank(arch) {
		labels[model.ArchLabel] = cmp.Or(architectures[arch], arch)
	}
	for _, pair := range strings.FieldsFunc(row.cells[labelsColumn], func(r rune) bool { return strings.ContainsRune(" ,;\n", r) }) {
		key, value, paired := strings.Cut(pair, "=")
		if !paired || len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) > 0 {
			return nil, fmt.Errorf("%q is not a label; write KEY=VALUE, with spaces between labels", pair)
		}
		labels[key] = value
	}
	return labels, nil
}

// isBlank reports whether a cell says that it has no value.
func isBlank(text string) bool {
	return slices.Contains([]string{"", "-", "–", "—", "?", "n/a", "#n/a", "na", "none", "null", "unavailable"}, strings.ToLower(text))
}
