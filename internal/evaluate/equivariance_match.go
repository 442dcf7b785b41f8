// Does the head use what it is told? Its match with the true τ, against that with another pair's.

package evaluate

import (
	"context"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/model"
	"cate/internal/tensor"
	"cate/internal/train"
)

// Match is how well the head pairs up the views of a batch of videos.
type Match struct {
	Accuracy float64 `json:"accuracy"` // percent of views whose nearest neighbour is their partner
	Loss     float64 `json:"loss"`     // as in pretraining
}

const matchBatch = 64

// A matcher scores a head on the features of first views and then second views, and their differences in τ.
type matcher func(
	scope model.Scope, s config.Settings, e []augment.Encoding, features, delta *graph.Node,
) (loss, accuracy *graph.Node)

// matchers are by objective.
var matchers = map[string]matcher{config.Contrastive: contrastViews, train.BYOL: train.PredictSecondViews}

func contrastViews(
	scope model.Scope, s config.Settings, e []augment.Encoding, features, delta *graph.Node,
) (loss, accuracy *graph.Node) {
	tokens := model.Tokens(scope, s.Head, e, delta, nil)
	return model.InfoNCE(model.Project(scope, s.Head, features, tokens), s.Temperature)
}

// scoreHead takes the head's weights, "features" and "delta". Like pretraining, it gives the head one stream at a time.
// No running statistics suit several streams, so those take the batch's.
func scoreHead(ops engine.Ops, s config.Settings, e []augment.Encoding, streams []int, in engine.Nodes) engine.Nodes {
	norm := model.Frozen
	if len(streams) > 1 {
		norm = model.Local
	}
	score := train.ByStream(train.Objective{Loss: func(scope model.Scope, b train.Batch) (*graph.Node, engine.Nodes) {
		loss, accuracy := matchers[s.Objective](scope, s, e, b.Features, b.Delta)
		return loss, engine.Nodes{"loss": loss, "accuracy": accuracy}
	}}, streams)
	_, scores := score.Loss(model.NewScope(ops, norm, in), train.Batch{Features: in["features"], Delta: in["delta"]})
	return scores
}

// matchAll adds the head's matches to the transformations that it encodes.
func (j *Job) matchAll(ctx context.Context, p *augment.Pipeline, pairs []viewPair, r *Result) error {
	batches := matchBatches(pairs)
	if len(batches) == 0 {
		j.Notef("the head is not measured, since that takes two videos to score")
		return nil
	}
	r.MatchBatch = len(batches[0])
	d, s := j.Model.Device, j.Model.Settings
	streams, err := model.Streams(s)
	if err != nil {
		return err
	}
	weights, err := d.UploadAll(model.Part("head", j.Model.Weights))
	if err != nil {
		return err
	}
	defer weights.Free()
	head := d.Jit("the head", func(_ *graph.Graph, in engine.Nodes) engine.Nodes {
		return scoreHead(d.Ops, s, p.Encodings(), streams, in)
	})
	defer head.Free()
	match := func(shuffled string) (*Match, error) {
		mean := &Match{}
		from, to := p.Span(shuffled)
		for _, batch := range batches {
			out, err := call(d, head, weights, headInput(batch, from, to))
			if err != nil {
				return nil, err
			}
			mean.Accuracy += float64(out["accuracy"].Data[0]) / float64(len(batches))
			mean.Loss += float64(out["loss"].Data[0]) / float64(len(batches))
		}
		return mean, ctx.Err()
	}
	truth, err := match("")
	if err != nil {
		return err
	}
	for i := range r.Equivariance {
		if found := &r.Equivariance[i]; found.Encoded {
			found.True = truth
			if found.Shuffled, err = match(found.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

func call(d *engine.Device, f *engine.Function, weights engine.Arrays, inputs tensor.Named) (tensor.Named, error) {
	in, err := d.UploadAll(inputs)
	if err != nil {
		return nil, err
	}
	defer in.Free()
	out, err := f.Call(engine.Merge(weights, in))
	if err != nil {
		return nil, err
	}
	defer out.Free()
	return out.Download()
}

// matchBatches cuts the pairs into batches of one size. Each lies within a round, so no video is its own negative.
func matchBatches(pairs []viewPair) (batches [][]viewPair) {
	counts, size := map[int]int{}, 0
	for _, p := range pairs {
		counts[p.round]++
		size = min(max(size, counts[p.round]), matchBatch)
	}
	for size > 1 && len(pairs) >= size {
		if pairs[0].round == pairs[size-1].round {
			batches = append(batches, pairs[:size])
			pairs = pairs[size:]
		} else {
			pairs = pairs[1:]
		}
	}
	return batches
}

// headInput lays a batch out as first views, then second views. Each pair takes the given columns of its difference
// from the next pair, which is a random other one.
func headInput(batch []viewPair, from, to int) tensor.Named {
	n := len(batch)
	width, taus := len(batch[0].features)/2, len(batch[0].delta)
	features, delta := make([]float32, 2*n*width), make([]float32, n*taus)
	for i, p := range batch {
		copy(features[i*width:], p.features[:width])
		copy(features[(n+i)*width:], p.features[width:])
		delta = append(delta, slices.Concat(p.delta[:from], batch[(i+1)%n].delta[from:to], p.delta[to:])...)
	}
	return tensor.Named{
		"features": {Dims: []int{2 * n, width}, Data: features},
		"delta":    {Dims: []int{2 * n, taus}, Data: delta},
	}
}
