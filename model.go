package cate

import (
	"context"
	"image"

	"cate/internal/config"
	"cate/internal/encoder"
	"cate/internal/mirror"
)

// Model is a trained encoder on a device. Its methods are safe to call from many goroutines.
type Model struct {
	shared   *encoder.Shared
	settings config.Settings
}

// Open loads a run folder's model, a .safetensors file that cate wrote, or a published network: a folder in the layout
// of the Hugging Face hub, or hf://OWNER/NAME[@REVISION], which is downloaded unless the hub's cache has it.
func Open(path string, o Options) (*Model, error) { return OpenContext(context.Background(), path, o) }

// OpenContext is [Open] with a context that can end a download.
func OpenContext(ctx context.Context, path string, o Options) (*Model, error) {
	m, err := encoder.Open(ctx, path, o.internal())
	if err != nil {
		return nil, err
	}
	return &Model{encoder.Share(m), m.Settings}, nil
}

// Close releases the device, as soon as any calls under way have returned. Later calls give an error.
func (m *Model) Close() {
	if m != nil {
		m.shared.Close()
	}
}

// use keeps the model open while do runs.
func use[T any](m *Model, do func(*encoder.Model) (T, error)) (T, error) {
	if m == nil {
		m = &Model{}
	}
	return encoder.Use(m.shared, do)
}

// useOn is use for work on a set.
func useOn[T any](m *Model, data *Data, do func(*encoder.Model) (T, error)) (none T, err error) {
	if err := data.check(); err != nil {
		return none, err
	}
	return use(m, do)
}

// Settings are those that the model was trained with. Settings().Features() is the length of an embedding.
func (m *Model) Settings() Settings {
	if m == nil {
		return Settings{}
	}
	return settingsOf(m.settings)
}

// EmbedFile gives the features of a video, an image or a folder of frames: the mean over eight windows.
func (m *Model) EmbedFile(ctx context.Context, path string) ([]float32, error) {
	return meanOf(use(m, func(e *encoder.Model) (encoder.Video, error) { return e.EmbedFile(ctx, path, nil) }))
}

// EmbedFrames is [Model.EmbedFile] for frames of one size in memory, taken to be Settings().FPS to the second.
func (m *Model) EmbedFrames(frames []image.Image) ([]float32, error) {
	return meanOf(use(m, func(e *encoder.Model) (encoder.Video, error) { return e.EmbedFrames(frames) }))
}

func meanOf(v encoder.Video, err error) ([]float32, error) {
	if err != nil {
		return nil, err
	}
	return v.Mean(), nil
}

// EmbedOptions say which rows [Model.Embed] gives.
type EmbedOptions struct {
	Windows int     // evenly spaced, and averaged into one row for each video; 0 is eight
	Hop     float64 // if not 0, give a row for each window instead, one starting every Hop seconds
}

// Embedding is the features of a video, or of one window.
type Embedding struct {
	Path, Label string    // as the set names them
	From, To    float64   // seconds
	Features    []float32 // Settings().Features() of them
}

// Embed yields embeddings in the set's order. It leaves out videos that cannot be read, names them through
// Notify, and returns how many there were in all.
func (m *Model) Embed(
	ctx context.Context, data *Data, o EmbedOptions, yield func(Embedding) error,
) (skipped int, err error) {
	return useOn(m, data, func(e *encoder.Model) (int, error) {
		return e.Embed(ctx, data.set, encoder.EmbedOptions(o), yielding[encoder.Embedding](yield))
	})
}

// PredictOptions say which predictions [Model.Predict] gives.
type PredictOptions struct {
	Hop float64 // if not 0, label a window every Hop seconds instead of each whole video
	Top int     // the likeliest labels to give; 0 is all
}

// Prediction is the labels of a video, or of one window.
type Prediction struct {
	Path   string  `json:"path"`   // as the set names it
	From   float64 `json:"start"`  // seconds
	To     float64 `json:"end"`    // seconds
	Labels []Guess `json:"labels"` // the likeliest first
}

// Guess is one label of a [Prediction].
type Guess struct {
	Label       string  `json:"label"`       // one of the classifier's classes
	Probability float32 `json:"probability"` // from 0 to 1
}

// Predict yields predictions in the set's order, from a model that [Model.Evaluate] saved. It ignores the set's own
// labels and splits, and treats unreadable videos as [Model.Embed] does.
func (m *Model) Predict(
	ctx context.Context, data *Data, o PredictOptions, yield func(Prediction) error,
) (skipped int, err error) {
	return useOn(m, data, func(e *encoder.Model) (int, error) {
		return e.Predict(ctx, data.set, encoder.PredictOptions(o), yielding[encoder.Prediction](yield))
	})
}

// yielding passes internal rows on to the caller's function, if there is one.
func yielding[Internal, Public any](yield func(Public) error) func(Internal) error {
	if yield == nil {
		return nil
	}
	return func(row Internal) error { return yield(mirror.As[Public](row)) }
}
