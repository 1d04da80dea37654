package manifest

import "hash/maphash"

// recentStrings lets equal strings share their memory, if they come often.
type recentStrings struct {
	seed  maphash.Seed
	slots [1 << 12]recentString
}

type recentString struct {
	text string
	// hash spares reading a text that differs.
	hash uint32
	// repeated texts get a second chance, so that the many names which come only once do not push them out.
	repeated bool
}

func newRecentStrings() *recentStrings { return &recentStrings{seed: maphash.MakeSeed()} }

func (r *recentStrings) of(content []byte) string {
	hash := maphash.Bytes(r.seed, content)
	slot, check := &r.slots[hash%uint64(len(r.slots))], uint32(hash>>32)
	switch {
	case slot.hash == check && slot.text == string(content):
		slot.repeated = true
	case slot.repeated:
		slot.repeated = false
		return string(content)
	default:
		slot.text, slot.hash = string(content), check
	}
	return slot.text
}
