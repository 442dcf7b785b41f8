// Pretraining an encoder that has several streams side by side.

package train

import (
	"maps"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/engine"
	"cate/internal/model"
)

// ByStream asks the objective of each stream alone, with the others' features at zero, and averages. Asked of them
// together, it would be met by whichever tells videos apart most easily, and the others would learn nothing.
// Features beyond the widths, which are a backbone's, are never shown.
//
// The head's batch norms take each stream's own statistics. The running ones are their mean, which suits no stream,
// so a head of several streams must be scored with those of its batch.
func ByStream(o Objective, widths []int) Objective {
	own := o.Loss
	o.Loss = func(scope model.Scope, b Batch) (*graph.Node, engine.Nodes) {
		if widths[0] == b.Features.Shape().Dim(1) {
			return own(scope, b)
		}
		var losses []*graph.Node
		var metrics, statistics []engine.Nodes
		first := 0
		for _, width := range widths {
			apart := scope
			apart.Statistics = engine.Nodes{}
			loss, measured := own(apart, b.only(first, width))
			losses, metrics = append(losses, loss), append(metrics, measured)
			statistics = append(statistics, apart.Statistics)
			first += width
		}
		maps.Copy(scope.Statistics, meansOf(statistics))
		return meanOf(losses), meansOf(metrics)
	}
	return o
}

// only sets to zero all features and targets but so many from the first.
func (b Batch) only(first, width int) Batch {
	kept := make([]float32, b.Features.Shape().Dim(1))
	for i := range width {
		kept[first+i] = 1
	}
	mask := graph.Const(b.Features.Graph(), [][]float32{kept})
	b.Features = graph.Mul(b.Features, mask)
	if b.Targets != nil {
		b.Targets = graph.Mul(b.Targets, mask)
	}
	return b
}

func meanOf(values []*graph.Node) *graph.Node {
	sum := values[0]
	for _, value := range values[1:] {
		sum = graph.Add(sum, value)
	}
	return graph.DivScalar(sum, len(values))
}

// meansOf averages maps that have the same names.
func meansOf(all []engine.Nodes) engine.Nodes {
	means := engine.Nodes{}
	for _, name := range slices.Sorted(maps.Keys(all[0])) {
		var values []*graph.Node
		for _, each := range all {
			values = append(values, each[name])
		}
		means[name] = meanOf(values)
	}
	return means
}
