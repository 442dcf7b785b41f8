// The paper's objective (section 3.3): InfoNCE on projections from a head that is told how the views differ.

package train

import (
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/model"
	"cate/internal/tensor"
	"cate/internal/work"
)

func init() { RegisterObjective(config.Contrastive, contrastive) }

func contrastive(s config.Settings, p *augment.Pipeline) Objective {
	return Objective{
		Loss: func(scope model.Scope, b Batch) (*graph.Node, engine.Nodes) {
			features, delta := b.ByAnchor(augment.Anchors(s.Views))
			tokens := model.Tokens(scope, s.Head, p.Encodings(), delta, b.Masks)
			projections := model.Project(scope, s.Head, features, tokens)
			loss, accuracy := model.Contrast(projections, s.Views, s.Temperature)
			return loss, engine.Nodes{"loss": loss, "accuracy": accuracy}
		},
		Masks: func(step int) tensor.Named { return dropoutMasks(s, p.Encodings(), step) },
		Annotate: func(m *work.Metrics) {
			m.Chance = model.Chance(s.Batch)
			m.Information = new(model.InformationBound(m.Loss, s.Batch))
		},
	}
}

// dropoutMasks are drawn on the host, so that they depend on the seed and the step alone, like every other draw.
func dropoutMasks(s config.Settings, encodings []augment.Encoding, step int) tensor.Named {
	masks := tensor.Named{}
	projections := augment.Anchors(s.Views) * s.Views * s.Batch
	for _, e := range encodings {
		if e.Dropout == 0 {
			continue
		}
		r := augment.Rand(s.Seed, "dropout "+e.Name, step)
		mask := make([]float32, projections*s.Hidden)
		for i := range mask {
			if r.Float64() >= e.Dropout {
				mask[i] = float32(1 / (1 - e.Dropout))
			}
		}
		masks[e.Name] = tensor.Tensor{Dims: []int{projections, s.Hidden}, Data: mask}
	}
	return masks
}
