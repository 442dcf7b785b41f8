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
	label := func(path string, w Window) error {
		return yield(Prediction{Path: path, From: w.From, To: w.To, Labels: m.likeliest(w.Features, o.Top)})
	}
	reader, rows := m.Classifying(), EmbedOptions{Hop: o.Hop}
	if m.Readout != nil && o.Hop > 0 {
		if err := set.CheckUsable(); err != nil {
			return 0, err
		}
		failed, err := reader.classifyEvery(ctx, set.Items, o.Hop, m.mostWindows(), label)
		return set.Skipped() + failed, err
	}
	if m.Readout != nil {
		rows.Windows = m.Readout.Windows
	}
	return reader.Embed(ctx, set, rows, func(e Embedding) error {
		probabilities, err := m.probabilities(e.Features)
		if err != nil {
			return err
		}
		return label(e.Path, Window{From: e.From, To: e.To, Features: probabilities})
	})
}

func (m *Model) probabilities(row []float32) ([]float32, error) {
	p, err := m.Classifier().Probabilities(measure.Matrix{Rows: 1, Cols: len(row), Data: row})
	return p.Data, err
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
	c := measure.Classifier{
		Weight: measure.Matrix{Rows: weight.Dims[0], Cols: weight.Dims[1], Data: weight.Data},
		Bias:   m.Weights["classifier.bias"].Data,
	}
	if m.Readout != nil {
		c.Standard = &measure.Standard{
			Centre: m.Weights["classifier.centre"].Data, Gain: m.Weights["classifier.gain"].Data,
		}
	}
	return c
}

// WithClassifier is the file of this model's encoder under a new classifier.
func (m *Model) WithClassifier(c measure.Classifier, facts model.Facts) *model.File {
	weights := engine.Merge(model.Part("encoder", m.Weights), tensor.Named{
		"classifier.weight": {Dims: []int{c.Weight.Rows, c.Weight.Cols}, Data: c.Weight.Data},
		"classifier.bias":   {Dims: []int{len(c.Bias)}, Data: c.Bias},
	})
	if s := c.Standard; s != nil {
		weights["classifier.centre"] = tensor.Tensor{Dims: []int{len(s.Centre)}, Data: s.Centre}
		weights["classifier.gain"] = tensor.Tensor{Dims: []int{len(s.Gain)}, Data: s.Gain}
	}
	return &model.File{Settings: m.Settings, Weights: weights, Facts: facts}
}
