// This file finds the share of a description that a backbone deserves.

package measure

import "gonum.org/v1/gonum/stat"

const (
	// A backbone's share is within these, unless it is 0.
	leastBackbone, mostBackbone = 0.07, 0.97
	// A backbone is slow. It gets no share unless it deserves clearShare, or lowers the error by the share clearGain.
	clearShare, clearGain = 0.2, 0.05
	// A squared error under smallError for each example counts as that much. On so easy a set, even a blank backbone
	// can lower it by a large share, as a change of penalty would.
	smallError = 0.1
)

// backboneShare is that of the mix which best tells pairs of one class from pairs of two, by Fisher's discriminant on
// their inner products. With a few labels a class, the error of leaving groups out hardly depends on the share, and
// pairs are far more numerous than examples. It is m's own if there are too few pairs.
func (v *validation) backboneShare(m Mix) float64 {
	sharesAt := func(backbone float64) []float64 {
		other := m
		other.Backbone = backbone
		return other.shares(v.blocks)
	}
	shares, groupOf := [2][]float64{sharesAt(0), sharesAt(1)}, make([]int, len(v.labels))
	for group, members := range v.groups {
		for _, i := range members {
			groupOf[i] = group
		}
	}
	var alike, unlike [2][]float64 // by the encoder's own streams, and by the backbone
	for n, i := range v.judged {
		for _, j := range v.judged[:n] {
			if groupOf[i] == groupOf[j] {
				continue
			}
			pairs := &unlike
			if v.labels[i] == v.labels[j] {
				pairs = &alike
			}
			for side := range pairs {
				product := 0.0
				for b, share := range shares[side] {
					product += share * v.kernels[b].At(i, j)
				}
				pairs[side] = append(pairs[side], product)
			}
		}
	}
	if len(alike[0]) < 2 || len(unlike[0]) < 3 {
		return m.Backbone
	}
	gap := func(side int) float64 { return stat.Mean(alike[side], nil) - stat.Mean(unlike[side], nil) }
	spread := func(side int) float64 { return stat.Variance(unlike[side], nil) + 1e-9 }
	together := stat.Covariance(unlike[0], unlike[1], nil)
	own, frozen := spread(1)*gap(0)-together*gap(1), spread(0)*gap(1)-together*gap(0)
	if frozen <= 0 {
		return 0
	}
	return frozen / (frozen + max(own, 0))
}
