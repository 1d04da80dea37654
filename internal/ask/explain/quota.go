package explain

import (
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// InMebibytes reads a limit of so many thousandths of a byte, such as 900m, as 900Mi. It returns 0 for any other.
func InMebibytes(limit model.ShortLimit) int64 {
	digits, inThousandths := strings.CutSuffix(limit.Written, "m")
	number, err := strconv.ParseInt(digits, 10, 64)
	if !limit.Resource.InBytes() || !inThousandths || err != nil || number >= 1<<20 {
		return 0
	}
	return number << 20
}

// quotaSlips points out the limits whose unit looks like a mistake.
func quotaSlips(shortage *model.QuotaShortage) (sentences []string) {
	if shortage == nil {
		return nil
	}
	for _, limit := range shortage.Limits {
		if meant := InMebibytes(limit); meant > 0 {
			sentences = append(sentences, english.Sentence("quota %s has %s: %s, and the suffix m means thousandths of a byte",
				shortage.Quota, limit.Name, limit.Written)+didYouMean(limit.Resource.Format(meant)))
		}
	}
	return sentences
}
