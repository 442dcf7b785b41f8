// Labelling videos with a model's classifier.

package encoder

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"cate/internal/dataset"
	"cate/internal/engine"
	"cate/internal/measure"
	"cate/internal/model"
	"cate/internal/tensor"
	"cate/internal/work"
)

// PredictOptions say which predictions Predict gives.
type PredictOptions struct {
	Hop float64 // if not 0, label a window every Hop seconds instead of each whole video
	Top int     // the likeliest labels to give; 0 is all
}

// Prediction is the labels of a video, or of one window.
type Prediction struct {
	Path   string  `json:"path"`  // as the set names it
	From   float64 `json:"start"` // seconds
	To     float64 `json:"end"`
	Labels []Guess `json:"labels"` // the likeliest first
}

// Guess is a label and its probability, from 0 to 1.
type Guess struct {
	Label       string  `json:"label"`
	Probability float32 `json:"probability"`
}

var errNoClassifier = errors.New("the model has no classifier: " +
	"make one with `cate eval linear MODEL LABELLED-DATA -o classifier.safetensors`")

// Predict yields predictions in the set's order. It treats unreadable videos as Embed does.
func (m *Model) Predict(
	ctx context.Context, set *dataset.Set, o PredictOptions, yield func(Prediction) error,
) (skipped int, err error) {
	switch {
	case o.Top < 0 || !(o.Hop >= 0):
		return 0, work.Usagef("top and hop cannot be negative")
	case yield == nil:
		return 0, work.Usagef("there is no function to yield predictions to")
	case len(m.Classes) == 0:
		return 0, errNoClassifier
	}
	classifier := m.Classifier()
	classify := func(e Embedding) error {
		probabilities, err := classifier.Probabilities(measure.Matrix{Rows: 1, Cols: len(e.Features), Data: e.Features})
		if err != nil {
			return err
		}
		return yield(Prediction{Path: e.Path, From: e.From, To: e.To, Labels: m.likeliest(probabilities.Data, o.Top)})
	}
	m = m.Classifying()
	switch {
	case m.Readout == nil:
		return m.Embed(ctx, set, EmbedOptions{Hop: o.Hop}, classify)
	case o.Hop == 0:
		return m.Embed(ctx, set, EmbedOptions{Windows: m.Readout.Windows}, classify)
	}
	if err := set.CheckUsable(); err != nil {
		return 0, err
	}
	failed, err := m.describeEvery(ctx, set.Items, o.Hop, classify)
	return set.Skipped() + failed, err
}

func (m *Model) likeliest(probabilities []float32, top int) []Guess {
	guesses := make([]Guess, len(m.Classes))
	for i, class := range m.Classes {
		guesses[i] = Guess{class, probabilities[i]}
	}
	slices.SortStableFunc(guesses, func(a, b Guess) int { return cmp.Compare(b.Probability, a.Probability) })
	if top > 0 && top < len(guesses) {
		return slices.Clone(guesses[:top])
	}
	return guesses
}

// Classifier is that of a model which has classes. Predictions and scores alike apply it to a video's Row, as the
// model gives it when Classifying.
func (m *Model) Classifier() measure.Classifier {
	weight := m.Weights["classifier.weight"]
	return measure.Classifier{
		Weight: measure.Matrix{Rows: weight.Dims[0], Cols: weight.Dims[1], Data: weight.Data},
		Bias:   m.Weights["classifier.bias"].Data,
	}
}

// WithClassifier is the file of this model's encoder under a new classifier.
func (m *Model) WithClassifier(c measure.Classifier, facts model.Facts) *model.File {
	weights := engine.Merge(model.Part("encoder", m.Weights), tensor.Named{
		"classifier.weight": {Dims: []int{c.Weight.Rows, c.Weight.Cols}, Data: c.Weight.Data},
		"classifier.bias":   {Dims: []int{len(c.Bias)}, Data: c.Bias},
	})
	return &model.File{Settings: m.Settings, Weights: weights, Facts: facts}
}
