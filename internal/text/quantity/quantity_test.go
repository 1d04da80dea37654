package quantity_test

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/internal/text/quantity"
)

func TestParseAgreesWithKubernetes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	digits := func() string { return pick("", "0", "00") + strconv.Itoa(random.IntN(1<<random.IntN(40))) }
	const most = 1 << 55
	valid, refused := 0, 0
	for range 20_000 {
		text := pick("", "", "", "+", "-", "+-", " ") + pick(digits(), digits()+".", "."+digits(), digits()+"."+digits(), "1.2.3") +
			pick("", "n", "u", "m", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei",
				"e3", "E-2", "e+11", "e-12", "K", "mi", "MB", "e", "e1m", "i", "_0", " ")
		want, err := resource.ParseQuantity(text)
		got, ok := quantity.Parse(text)
		if ok != (err == nil) {
			t.Fatalf("%q: valid is %v, but Kubernetes says %v", text, ok, err)
		}
		if !ok {
			refused++
			continue
		}
		valid++
		if got.Negative() != (want.Sign() < 0) {
			t.Fatalf("%q: negative is %v", text, got.Negative())
		}
		for perUnit, scale := range map[int64]resource.Scale{1: 0, 1e3: resource.Milli, 1e9: resource.Nano} {
			wanted := int64(0)
			switch {
			case want.Cmp(*resource.NewScaledQuantity(most, scale)) >= 0:
				wanted = most
			case want.Sign() > 0:
				wanted = want.ScaledValue(scale)
			}
			if scaled := got.Scaled(perUnit, most); scaled != wanted {
				t.Fatalf("%q times %d is %d, want %d", text, perUnit, scaled, wanted)
			}
		}
	}
	if valid < 5000 || refused < 5000 {
		t.Errorf("only %d texts were valid and %d refused", valid, refused)
	}
}

func TestParseRefusesWhatHasNoDigitsOrTooMany(t *testing.T) {
	for _, text := range []string{"", "-", ".", "Mi", "e3", "1e9999", "1" + string(make([]byte, 64))} {
		if q, ok := quantity.Parse(text); ok || q.Float() != 0 {
			t.Errorf("%q was read as %v", text, q.Float())
		}
	}
}

func TestSpellingsOfOneAmountAreEqual(t *testing.T) {
	half, _ := quantity.Parse("0.5Gi")
	same, _ := quantity.Parse("512Mi")
	other, _ := quantity.Parse("512M")
	if !half.Equal(same) || half.Equal(other) || half.Float() != 1<<29 {
		t.Errorf("0.5Gi is %v, 512Mi is %v and 512M is %v", half.Float(), same.Float(), other.Float())
	}
}

func TestParseScaledAgreesWithExactArithmetic(t *testing.T) {
	for _, number := range []string{"", "0", "1", "007", "999", "1000", "1001", "999999", "1000000", "99999999999", "1.5", "-1", "+1"} {
		for _, unit := range []string{"", "m", "Mi", "Gi", "Ti", "k", "e3", "mi"} {
			exact, _ := quantity.Parse(number + unit)
			for _, perUnit := range []int64{1, 1000, 1e9} {
				for _, most := range []int64{500, 1 << 55} {
					if got, want := quantity.ParseScaled(number+unit, perUnit, most), exact.Scaled(perUnit, most); got != want {
						t.Errorf("%s%s times %d, up to %d, is %d and not %d", number, unit, perUnit, most, want, got)
					}
				}
			}
		}
	}
}
