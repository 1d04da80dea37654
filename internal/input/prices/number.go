package prices

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
)

var (
	// numberInCell divides a cell into what comes before its number, the number, and what follows.
	numberInCell = regexp.MustCompile(`^([^0-9.,]*)([.,]?[0-9](?:[0-9.,'’ ]*[0-9])?(?:[eE][-+]?[0-9]+)?)\s*([^0-9]*)$`)
	// eitherWay matches a number whose one mark may stand for decimals or for thousands.
	eitherWay = regexp.MustCompile(`^[1-9][0-9]{0,2}[.,][0-9]{3}$`)
	grouped   = regexp.MustCompile(`^[1-9][0-9]{0,2}([.,'’ ][0-9]{3})+$`)

	errNotANumber = errors.New("is not a number")
)

// markIn returns the decimal mark that a number shows beyond doubt, or 0.
func markIn(number string) byte {
	last := strings.LastIndexAny(number, ".,")
	if last < 0 || eitherWay.MatchString(number) || strings.Count(number, number[last:last+1]) > 1 {
		return 0
	}
	return number[last]
}

// decimalMarkOf returns the mark that the prices show, or failing that the sizes. It is 0 if they show none, or both.
func decimalMarkOf(t *table) byte {
	for _, columns := range [][]column{{priceColumn}, {cpuColumn, memoryColumn}} {
		seen := map[byte]bool{}
		for _, row := range t.rows {
			for _, c := range columns {
				if parts := numberInCell.FindStringSubmatch(row.cells[c]); parts != nil {
					seen[markIn(parts[2])] = true
				}
			}
		}
		switch {
		case seen['.'] && seen[',']:
			return 0
		case seen['.']:
			return '.'
		case seen[',']:
			return ','
		}
	}
	return 0
}

// parseNumber reads digits with marks between them. fileMark settles a number such as 1,234. Without one, a point is decimal.
func parseNumber(number string, fileMark byte) (float64, error) {
	mark := markIn(number)
	if eitherWay.MatchString(number) {
		mark = number[len(number)-4]
		if mark != cmp.Or(fileMark, '.') {
			whole, rest := number[:len(number)-4], number[len(number)-3:]
			return 0, fmt.Errorf("could be read in two ways; write %s%s or %s%c%s0", whole, rest, whole, mark, rest)
		}
	}
	whole, fraction := number, ""
	if mark != 0 {
		at := strings.LastIndexByte(number, mark)
		whole, fraction = number[:at], "."+number[at+1:]
	}
	if grouped.MatchString(whole) {
		whole = strings.NewReplacer(".", "", ",", "", "'", "", "’", "", " ", "").Replace(whole)
	}
	value, err := strconv.ParseFloat(whole+fraction, 64)
	if err != nil {
		return 0, errNotANumber
	}
	return value, nil
}

// splitPrice divides a cell such as "$0.10/h" into its number and its currency.
func splitPrice(text string) (number, currency string, err error) {
	parts := numberInCell.FindStringSubmatch(text)
	switch {
	case parts == nil:
		return "", "", errNotANumber
	case strings.ContainsAny(parts[1], "-−(") || strings.HasSuffix(parts[3], "-"):
		return "", "", errors.New("is below 0")
	}
	currency, err = currencyIn(parts[1] + " " + parts[3])
	return parts[2], currency, err
}

// currencySigns gives the codes that each sign may stand for.
var currencySigns = map[string]string{
	"$": "USD CAD AUD NZD SGD HKD MXN", "US$": "USD", "CA$": "CAD", "A$": "AUD", "R$": "BRL", "€": "EUR", "£": "GBP", "¥": "JPY CNY",
	"￥": "JPY CNY", "₹": "INR", "₩": "KRW", "₽": "RUB", "₺": "TRY", "₪": "ILS", "zł": "PLN",
	"kr": "SEK NOK DKK", "kr.": "DKK", "Kč": "CZK",
}

var currencyCodes = strings.Fields(`USD CAD AUD NZD SGD HKD MXN BRL EUR GBP JPY CNY
	INR KRW RUB TRY ILS PLN SEK NOK DKK CZK CHF ZAR IDR TWD`)

func isCode(currency string) bool { return slices.Contains(currencyCodes, currency) }

func sameCurrency(a, b string) bool {
	return a == b || isCode(b) && strings.Contains(currencySigns[a], b) || isCode(a) && strings.Contains(currencySigns[b], a)
}

// currencyIn reads the words around a price, which may name a currency and the hour.
func currencyIn(text string) (currency string, err error) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, "/", " ")) {
		switch lower := strings.ToLower(word); {
		case slices.Contains([]string{"per", "h", "hr", "hour", "hourly"}, lower):
		case slices.Contains([]string{"mo", "month", "monthly", "day", "daily", "yr", "year", "yearly"}, lower):
			return "", errors.New("is not for an hour; give prices per node and hour")
		case isCode(strings.ToUpper(word)):
			currency = strings.ToUpper(word)
		case currencySigns[word] != "":
			currency = cmp.Or(currency, word)
		default:
			return "", fmt.Errorf("has %q, which berth does not know as a currency; leave that out", word)
		}
	}
	return currency, nil
}

var byteUnits = map[string]float64{
	"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	"k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "b": 1, "bytes": 1,
}

// A number with no unit that is beyond these was meant in another unit than bytes or cores.
const (
	fewestBytes = 1 << 29
	mostCores   = 900
)

// parseAmount reads a cell in a resource's units. headingUnit serves a cell that has none.
func parseAmount(text string, resource model.Resource, headingUnit string, fileMark byte) (int64, error) {
	parts := numberInCell.FindStringSubmatch(text)
	if parts == nil || parts[1] != "" {
		return 0, errNotANumber
	}
	number, err := parseNumber(parts[2], fileMark)
	if err != nil {
		return 0, err
	}
	scale, err := scaleOf(strings.ToLower(cmp.Or(parts[3], headingUnit)), resource, number)
	switch {
	case err != nil:
		return 0, err
	case number*scale > model.MaxAmount || resource == model.CPU && number*scale > 1e9:
		return 0, errors.New("is too large")
	case resource != model.CPU && !resource.InBytes() && number != math.Trunc(number):
		return 0, errors.New("is not a whole number")
	}
	return int64(math.Round(number * scale)), nil
}

func scaleOf(unit string, resource model.Resource, number float64) (float64, error) {
	isCPU := resource == model.CPU
	switch {
	case resource.InBytes() && unit == "" && number < fewestBytes:
		return 0, errors.New("has no unit; write it as in 16Gi, or put the unit in the column's name, as in memory (GiB)")
	case resource.InBytes() && byteUnits[unit] > 0:
		return byteUnits[unit], nil
	case isCPU && unit == "" && number > mostCores:
		return 0, errors.New("is too many cores; for millicores write it as in 3920m")
	case isCPU && slices.Contains([]string{"", "core", "cores", "vcpu", "vcpus"}, unit):
		return 1e3, nil
	case isCPU && (unit == "m" || unit == "millicores"), unit == "":
		return 1, nil
	}
	return 0, fmt.Errorf("has the unit %q, which berth does not know", unit)
}
