// Labelling new videos with a model's classifier.

package cate

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"cate/internal/encoder"
)

// PredictOptions say which predictions [Model.Predict] gives.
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

var errNoClassifier = errors.New("the model has no classifier: make one with `cate eval linear MODEL LABELLED-DATA -o classifier.safetensors`")

// Predict yields predictions in the set's order, from a model that [Model.Evaluate] saved. It ignores the set's own
// labels and splits, and treats unreadable videos as [Model.Embed] does.
func (m *Model) Predict(ctx context.Context, data *Data, o PredictOptions, yield func(Prediction) error) (skipped int, err error) {
	if err := m.holdFor(data); err != nil {
		return 0, err
	}
	defer m.release()
	classes := m.file.Classes
	switch {
	case o.Top < 0 || !(o.Hop >= 0):
		return 0, Usage(errors.New("top and hop cannot be negative"))
	case yield == nil:
		return 0, Usage(errors.New("there is no function to yield predictions to"))
	case len(classes) == 0:
		return 0, errNoClassifier
	}
	return m.Embed(ctx, data, EmbedOptions{Hop: o.Hop}, func(e Embedding) error {
		probabilities, err := m.classify(encoder.Video{Windows: []encoder.Window{{Weight: 1, Features: e.Features}}})
		if err != nil {
			return err
		}
		guesses := make([]Guess, len(classes))
		for i, class := range classes {
			guesses[i] = Guess{class, probabilities[i]}
		}
		slices.SortStableFunc(guesses, func(a, b Guess) int { return cmp.Compare(b.Probability, a.Probability) })
		if o.Top > 0 && o.Top < len(guesses) {
			guesses = slices.Clone(guesses[:o.Top])
		}
		return yield(Prediction{e.Path, e.From, e.To, guesses})
	})
}
