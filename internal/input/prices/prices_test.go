package prices_test

import (
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/prices"
)

const clean = "type,price,cpu,memory\nlarge,1.536,3.92,14.5Gi\nsmall,0.096,2,8Gi\nrare,,,\n"

func TestEveryWayOfSavingGivesTheSameTypes(t *testing.T) {
	size := func(cpu, memory int64) model.Resources {
		return model.Resources{{Resource: model.CPU, Value: cpu}, {Resource: model.Memory, Value: memory}}
	}
	none := map[string]string{}
	want := []model.NodeType{
		{Name: "large", Price: model.NewPrice(1.536), Allocatable: size(3920, 29<<29), Labels: none},
		{Name: "rare", Labels: none},
		{Name: "small", Price: model.NewPrice(0.096), Allocatable: size(2000, 8<<30), Labels: none},
	}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":           clean,
		"BOM and CRLF":    "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16 and tabs": wide,
		"title and blanks": "Our 19\" racks, and their prices,,,\n,,,\n\n" + strings.ReplaceAll(clean, "\n", ",,\n,,,\n") +
			"# the end\n",
		"twice":         clean + clean,
		"Windows-1252":  "sep=;\nType;PRICE;CPU;Memory\nlarge;1,536\xa0\x80;3,92;14,5 GiB\nsmall;0,096 \x80;2;8 GiB\nrare;-\n",
		"quoted commas": "type,price,cpu,memory\nlarge,\"1,536\",\"3,92\",\"14,5Gi\"\nsmall,\"0,096\",2,8Gi\nrare,n/a\n",
		"units in names": "Memory (GiB), Instance Type, Price (USD/h), cpu, notes\n" +
			"14.5, large, $1.536, 3920m, x\n8, small, 9.6E-02, 2\n,rare,0\n",
	} {
		list, err := prices.Parse("p.csv", []byte(text))
		for i := range list.Types {
			list.Types[i].Source = model.Source{}
		}
		if err != nil || !reflect.DeepEqual(list.Types, want) {
			t.Errorf("%s: got %+v, %v", name, list.Types, err)
		}
	}
}

func TestThousands(t *testing.T) {
	for _, cell := range []string{"1,234.50", "1.234,50", "1 234,5", "CHF 1'234.50"} {
		list, err := prices.Parse("p.csv", []byte("type;price\na;"+cell))
		if err != nil || list.Types[0].Price != model.NewPrice(1234.5) {
			t.Errorf("%s: got %+v, %v", cell, list.Types, err)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "p.csv:1: no row names the columns type and price",
		"PK\x03\x04\x00":                      "p.csv: this is not a text file",
		"type,price\n":                        "p.csv:1: there are no rows",
		"type,price,Price\na,1,2":             "p.csv:1: two columns give the price",
		"type,price (USD/month)\na,70":        "is not for an hour",
		"type;price\na;1,234":                 `p.csv:2: the price of a, "1,234", could be read in two ways; write 1234 or 1,2340`,
		"type;price\na;0,5\nb;1.234":          `p.csv:3: the price of b, "1.234", could be read in two ways`,
		"type,price\na,0,096":                 "p.csv:2: this row has 3 cells",
		"type,price\na,$1\nb,€2":              "is in €, but line 2 is in $",
		"type,price\na,$1\nb,2 USD\nc,3 CAD":  "is in CAD, but line 3 is in USD",
		"type,price\na,1\n\nA,2":              `p.csv:4: "A" is also on line 2, with another price`,
		"type,price\na,-1":                    "is below 0",
		"type,price\na,1.2.3":                 "is not a number",
		"type,price\na,NaN":                   "is not a number",
		"type,price\na,1e99":                  "berth's limit",
		"type,price\n,1":                      "p.csv:2: this row has no type",
		"type,price\na,\"1\nb,2":              "p.csv:2: a quotation mark",
		"type,price,cpu,memory\na,1,2,16":     `the memory of a, "16", has no unit`,
		"type,price,cpu,memory\na,1,1930,8Gi": "is too many cores",
		"type,price,cpu,memory\na,1,2,":       "needs both cpu and memory",
		"type,price,labels\na,1,ssd":          `"ssd" is not a label`,
	} {
		if _, err := prices.Parse("p.csv", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
