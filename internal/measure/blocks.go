// This file weighs the blocks of a description against each other.

package measure

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// A Kind says what a block holds of its stage.
type Kind int

// The kinds of block.
const (
	Whole  Kind = iota // the mean over the video, by place
	Change             // how its parts differ from that
	Pairs              // which channels fire together
)

// A Block is some columns of a description.
type Block struct {
	First, End    int
	Stream, Stage int // from 0
	Kind          Kind
	Frozen        bool // the stream is a backbone's
	Needed        bool // and the encoder's own streams need it, so that leaving it out would save no time
}

// A Mix says how much of the variance each block gets.
type Mix struct {
	Depth  float64 `json:"depth"`  // each stage's share is this many times that of the one before
	Stream float64 `json:"stream"` // and likewise each stream's

	// The shares of the kinds.
	Whole  float64 `json:"whole"`
	Change float64 `json:"change"`
	Pairs  float64 `json:"pairs"`

	// Those are for the encoder's own streams. Backbone is the share of the whole that a backbone's stream has, and
	// Order the share of that for its changes.
	Backbone float64 `json:"backbone,omitempty"`
	Order    float64 `json:"order,omitempty"`
}

// Similarity is the mix by which videos are compared when there are no labels to choose one.
var Similarity = Mix{Depth: 1.5, Stream: 0.4, Whole: 0.1, Change: 0.45, Pairs: 0.45, Backbone: 0.3, Order: 0.1}

// A backbone's stages have these shares of its stream. What is not for its changes is shared by its mean and its pairs.
var frozenStages, frozenWhole = [...]float64{0.45, 0.4, 0.15}, 0.3

// shares sum to 1. A block with no columns has none.
func (m Mix) shares(blocks []Block) []float64 {
	own, frozen := make([]float64, len(blocks)), make([]float64, len(blocks))
	ownKinds := [...]float64{Whole: m.Whole, Change: m.Change, Pairs: m.Pairs}
	rest := 1 - m.Order
	frozenKinds := [...]float64{Whole: rest * frozenWhole, Change: m.Order, Pairs: rest * (1 - frozenWhole)}
	for i, b := range blocks {
		switch {
		case b.First == b.End:
		case b.Frozen:
			frozen[i] = frozenKinds[b.Kind] * frozenStages[b.Stage]
		default:
			own[i] = ownKinds[b.Kind] * math.Pow(m.Depth, float64(b.Stage)) * math.Pow(m.Stream, float64(b.Stream))
		}
	}
	floats.Scale(1/floats.Sum(own), own)
	if hasBackbone(blocks) {
		floats.Scale(1-m.Backbone, own)
		floats.AddScaled(own, m.Backbone/floats.Sum(frozen), frozen)
	}
	return own
}

func hasBackbone(blocks []Block) bool {
	return slices.ContainsFunc(blocks, func(b Block) bool { return b.Frozen })
}

const (
	// quietColumn is the share of a block's mean variance that is added to each column's, so that a column which
	// hardly varies is not blown up.
	quietColumn = 0.05
	// quietChange is the same for the changes of videos in which nothing moves: a share of their stage's variance.
	quietChange = 0.05
)

// blockScaler standardises x, and then brings each block as a whole to a variance of 1, or less if it hardly varies.
func blockScaler(x Matrix, blocks []Block) scaler {
	s := newScaler(x)
	ofWhole := 0.0 // which comes before its stage's changes
	for _, b := range blocks {
		gains := s.gain[b.First:b.End]
		variances := make([]float64, len(gains))
		for j, gain := range gains {
			if gain > 0 {
				variances[j] = 1 / (gain * gain)
			}
		}
		mean, total := stat.Mean(variances, nil), 0.0
		least := 0.0
		switch b.Kind {
		case Whole:
			ofWhole = mean
		case Change:
			least = quietChange * ofWhole
		}
		if mean == 0 {
			continue
		}
		for j, v := range variances {
			gains[j] = 1 / math.Sqrt(v+quietColumn*mean)
			total += v * gains[j] * gains[j]
		}
		floats.Scale(math.Sqrt(mean/max(mean, least)/total), gains)
	}
	return s
}

// mixed gives each block of a blockScaler its share.
func (s scaler) mixed(blocks []Block, m Mix) scaler {
	s.gain = slices.Clone(s.gain)
	for i, share := range m.shares(blocks) {
		floats.Scale(math.Sqrt(share), s.gain[blocks[i].First:blocks[i].End])
	}
	return s
}

// Comparable returns descriptions in the form whose cosines tell how alike videos are. The gallery sets the scales.
func Comparable(queries, gallery Matrix, blocks []Block) (Matrix, Matrix) {
	s := blockScaler(gallery, blocks).mixed(blocks, Similarity)
	return queries.mapRows(s.apply), gallery.mapRows(s.apply)
}

// Columns returns a copy of one block.
func (m Matrix) Columns(b Block) Matrix {
	out := EmptyMatrix(m.Rows, b.End-b.First)
	for i := range m.Rows {
		out.Append(m.Row(i)[b.First:b.End])
	}
	return out
}
