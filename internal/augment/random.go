// Random numbers that are a function of where they are used, so that no generator's state is shared or saved.

package augment

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
)

// Rand returns the generator for one purpose at one place, such as a step and a slot.
func Rand(seed uint64, purpose string, place ...int) *rand.Rand {
	return rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, seed, purpose, place))))
}

func uniform(r *rand.Rand, low, high float64) float64 { return low + (high-low)*r.Float64() }
