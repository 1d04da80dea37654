// Package generate makes random Kubernetes objects from a seed. Names and values
// come from small pools, so that selectors match and rules collide.
package generate

import (
	"math/rand/v2"
	"slices"
)

// Dice is a seeded source of choices.
type Dice struct{ *rand.Rand }

// NewDice returns dice that always fall the same way for one seed.
func NewDice(seed uint64) Dice { return Dice{rand.New(rand.NewPCG(seed, 0))} }

// Percent is true that often.
func (d Dice) Percent(chance int) bool { return d.IntN(100) < chance }

func (d Dice) between(least, most int) int { return least + d.IntN(most-least+1) }

func (d Dice) weight() int32 { return pick[int32](d, 1, 7, 29, 50, 100) }

func pick[T any](d Dice, options ...T) T { return options[d.IntN(len(options))] }

// some returns from least to most of the options, in any order.
func some[T any](d Dice, least, most int, options ...T) []T {
	shuffled := slices.Clone(options)
	d.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	return shuffled[:d.between(least, most)]
}

func several[T any](d Dice, least, most int, one func() T) (all []T) {
	for range d.between(least, most) {
		all = append(all, one())
	}
	return all
}

// perhaps returns nil or one of the options.
func perhaps[T any](d Dice, chance int, options ...T) *T {
	if !d.Percent(chance) {
		return nil
	}
	return new(pick(d, options...))
}
