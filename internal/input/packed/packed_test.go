package packed

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestEveryTextComesBackAndLikeOnesAreSmall(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	noise := func(length int) (text []byte) {
		for range length {
			text = append(text, byte(random.IntN(256)))
		}
		return text
	}
	var packer Packer
	var texts [][]byte
	var all []Text
	var whole, steps int
	for range 50 {
		base := noise(random.IntN(3000))
		for range 20 {
			at := random.IntN(len(base) + 1)
			text := slices.Concat(base[:at], noise(random.IntN(20)), base[min(len(base), at+random.IntN(20)):])
			texts, all = append(texts, text, text[:min(len(text), random.IntN(12))]), append(all, packer.Pack(text))
			all = append(all, new(Packer).Pack(texts[len(texts)-1]))
			whole, steps = whole+len(text), steps+len(all[len(all)-2].steps)
		}
	}
	for i, text := range texts {
		if got := all[i].Bytes(); !bytes.Equal(got, text) {
			t.Fatalf("text %d came back as %q, want %q", i, got, text)
		}
	}
	if steps > whole/10 {
		t.Errorf("%d bytes were packed into %d", whole, steps)
	}
}
