// A folder in the layout of the Hugging Face hub: config.json, the weights, and how images are prepared.

package exchange

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/hub"
)

// published is a network as its config.json describes it.
type published struct {
	// transformer is nil for a ResNet, whose shape follows from its weights.
	transformer *transformer
	// processor is the kind of image processor that a network of transformers' usually has. Its own is described in
	// a second file. A network of timm's has none, and has input instead.
	processor string
	input     input
}

// checkFolder is the hub.Check that refuses a network that cate cannot compute.
func checkFolder(dir string) (needsPreprocessing bool, err error) {
	p, err := readConfig(dir)
	return p.processor != "", err
}

// ImportFolder reads a network with its preprocessing. An image ResNet is inflated to 3D, unless keep2D is set; other
// networks stay as they are.
func ImportFolder(dir string, keep2D bool) (*Imported, error) {
	p, err := readConfig(dir)
	if err != nil {
		return nil, err
	}
	in := p.input
	if p.processor != "" {
		in, err = readProcessor(dir, p.processor)
	}
	if err != nil {
		return nil, err
	}
	c, err := readWeights(dir)
	if err != nil {
		return nil, err
	}
	var m *Imported
	if p.transformer != nil {
		m, err = p.transformer.convert(c.tensors, in)
	} else {
		m, err = convert(c, keep2D)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	in.apply(&m.Settings)
	m.Stated = true
	if err := m.Settings.Check(); err != nil {
		return nil, fmt.Errorf("%s: by its preprocessing, %w", dir, err)
	}
	return m, nil
}

func readConfig(dir string) (published, error) {
	path := filepath.Join(dir, hub.ConfigFile)
	text, err := readDescription(path)
	if err != nil {
		return published{}, err
	}
	p, err := parseConfig(text)
	if err == nil && p.transformer != nil {
		err = p.transformer.check()
	}
	if err != nil {
		return published{}, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

func parseConfig(text []byte) (published, error) {
	var kind struct {
		Transformers string `json:"model_type"`
		Timm         string `json:"architecture"`
	}
	if err := json.Unmarshal(text, &kind); err != nil {
		return published{}, err
	}
	switch {
	case kind.Timm != "" && (kind.Transformers == "" || kind.Transformers == "timm_wrapper"):
		return parseTimm(text)
	case kind.Transformers != "":
		return parseTransformers(kind.Transformers, text)
	}
	return published{}, notSupported("a network with neither a model_type nor an architecture")
}

// only refuses a key whose value would make the network compute something other than cate does.
func only[V comparable](key string, got, want V) error {
	if got != want {
		return fmt.Errorf("%s is %v, and only %v is supported", key, got, want)
	}
	return nil
}

func readDescription(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Size() > hub.LargestJSON {
		return nil, fmt.Errorf("%s has %d bytes, and the limit is %d", path, info.Size(), hub.LargestJSON)
	}
	return os.ReadFile(path)
}

func readWeights(dir string) (checkpoint, error) {
	name := hub.WeightsIn(dir)
	if name == "" {
		return checkpoint{}, fmt.Errorf("%s has none of %q: the weights must be in one file", dir, hub.WeightsFiles)
	}
	return openCheckpoint(filepath.Join(dir, name))
}

func openCheckpoint(path string) (checkpoint, error) {
	file, err := os.Open(path)
	if err != nil {
		return checkpoint{}, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return checkpoint{}, err
	}
	c, err := readCheckpoint(io.NewSectionReader(file, 0, info.Size()), engine.HostMemory()/2)
	if err != nil {
		return c, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// input is how a publisher prepares an image.
type input struct {
	size      int
	centre    float64 // the share of the resized image that the crop keeps
	squash    bool    // the image is resized to a square, whatever its shape
	resample  config.Resample
	mean, std []float64
}

func (in input) apply(s *config.Settings) {
	s.Size, s.Centre, s.Resample, s.Aspect = in.size, in.centre, in.resample, config.AspectPixels
	s.Mean, s.Std = in.mean, in.std
	if in.squash {
		s.Aspect = config.AspectFrame
	}
}
