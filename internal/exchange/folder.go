// A folder in the layout of the Hugging Face hub: config.json, the weights, and how images are prepared.

package exchange

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"cate/internal/config"
	"cate/internal/engine"
)

// published is a network as its config.json describes it.
type published struct {
	// transformer is nil for a ResNet, whose shape follows from its weights.
	transformer *transformer
	// input reads how the publisher prepares an image.
	input func(dir string) (input, error)
}

// CheckFolder reads config.json alone, and refuses a network that cate cannot compute.
func CheckFolder(dir string) error {
	_, err := readConfig(dir)
	return err
}

// ImportFolder reads a network with its preprocessing. An image ResNet is inflated to 3D, unless keep2D is set; other
// networks stay as they are.
func ImportFolder(dir string, keep2D bool) (*Imported, error) {
	p, err := readConfig(dir)
	if err != nil {
		return nil, err
	}
	in, err := p.input(dir)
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
	path := filepath.Join(dir, "config.json")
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

// readDescription reads a JSON file. Those with the names of all ImageNet-21k's classes take a few megabytes.
func readDescription(path string) ([]byte, error) {
	const most = 32 << 20
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Size() > most {
		return nil, fmt.Errorf("%s has %d bytes, and the limit is %d", path, info.Size(), most)
	}
	return os.ReadFile(path)
}

func readWeights(dir string) (checkpoint, error) {
	names := []string{"model.safetensors", "pytorch_model.bin"}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return openCheckpoint(path)
		}
	}
	return checkpoint{}, fmt.Errorf("%s has none of %q: the weights must be in one file", dir, names)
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
