package text

import (
	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/output/phrase"
)

func (p *page) devices(uses []api.DeviceUse) {
	if len(uses) == 0 {
		return
	}
	rows := [][]cell{{
		left(title("CLASS")), left(title("POOL")), right(title("DEVICES")), right(title("IN USE")), right(title("FREE")),
		right(title("STRANDED")),
	}}
	most := p.most(mostNodeRows)
	for _, use := range phrase.First(uses, most) {
		class, pool := phrase.DeviceNames(use)
		stranded := plain(number(use.Stranded))
		if use.Stranded > 0 {
			stranded = stranded.in(yellow)
		}
		rows = append(rows, []cell{
			left(plain(class)), left(plain(pool)), right(plain(number(use.Total))), right(plain(number(use.InUse))),
			right(plain(number(use.Free))), right(stranded), left(span{phrase.DeviceRemarks(use), faint}),
		})
	}
	p.heading("Devices")
	p.table(2, rows)
	p.more(2, len(uses)-most, "row")
}
