// Pretraining an encoder that has several streams side by side.

package train

import (
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/engine"
	"cate/internal/model"
)

// byStream asks the objective of each stream alone, with the others' features at zero, and averages. Asked of them
// together, it would be met by whichever tells videos apart most easily, and the others would learn nothing.
func byStream(o Objective, widths []int) Objective {
	if len(widths) == 1 {
		return o
	}
	own := o.Loss
	o.Loss = func(scope model.Scope, b Batch) (*graph.Node, engine.Nodes) {
		const total = "total"
		means, first := engine.Nodes{}, 0
		for _, width := range widths {
			kept := make([]float32, b.Features.Shape().Dim(1))
			for i := range width {
				kept[first+i] = 1
			}
			first += width
			mask, alone := graph.Const(b.Features.Graph(), [][]float32{kept}), b
			alone.Features = graph.Mul(b.Features, mask)
			if b.Targets != nil {
				alone.Targets = graph.Mul(b.Targets, mask)
			}
			loss, metrics := own(scope, alone)
			for name, value := range engine.Merge(metrics, engine.Nodes{total: loss}) {
				value = graph.DivScalar(value, len(widths))
				if sum := means[name]; sum != nil {
					value = graph.Add(sum, value)
				}
				means[name] = value
			}
		}
		loss := means[total]
		delete(means, total)
		return loss, means
	}
	return o
}

// MatchByStream scores a finished head as it was trained: on each stream's features alone, and then averaged.
func MatchByStream(
	features *graph.Node, widths []int, match func(features *graph.Node) (loss, accuracy *graph.Node),
) (loss, accuracy *graph.Node) {
	o := Objective{Loss: func(_ model.Scope, b Batch) (*graph.Node, engine.Nodes) {
		loss, accuracy := match(b.Features)
		return loss, engine.Nodes{"accuracy": accuracy}
	}}
	loss, metrics := byStream(o, widths).Loss(model.Scope{}, Batch{Features: features})
	return loss, metrics["accuracy"]
}
