// A folder in the layout of the Hugging Face hub: config.json, the weights, and how images are prepared.

package exchange

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"cate/internal/hub"
)

var errMisfit = errors.New("the weights do not fit config.json")

// published is a network as its config.json describes it.
type published struct {
	// transformer is nil for a ResNet, whose shape follows from its weights.
	transformer *transformer
	blocks      []int // in each stage of a ResNet, if the file says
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
		m, err = p.convertResNet(c, in, keep2D)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	m.Stated = true
	return m, nil
}

func (p published) convertResNet(c checkpoint, in input, keep2D bool) (*Imported, error) {
	m, err := convert(c, keep2D)
	if err != nil {
		return nil, err
	}
	if p.blocks != nil && !slices.Equal(p.blocks, m.Settings.Blocks) {
		return nil, fmt.Errorf("%w: they have the depths %v, not %v", errMisfit, m.Settings.Blocks, p.blocks)
	}
	return m, in.apply(&m.Settings)
}

func readConfig(dir string) (published, error) {
	path := filepath.Join(dir, hub.ConfigFile)
	text, err := readDescription(path)
	if err != nil {
		return published{}, err
	}
	p, err := parseConfig(text)
	if err != nil {
		return published{}, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

// parseConfig lists the networks that work in every refusal of valid JSON.
func parseConfig(text []byte) (p published, err error) {
	var kind struct {
		Transformers string `json:"model_type"`
		Timm         string `json:"architecture"`
	}
	if err := decode(text, &kind); err != nil {
		return p, err
	}
	switch {
	case kind.Timm != "" && (kind.Transformers == "" || kind.Transformers == "timm_wrapper"):
		p, err = parseTimm(text)
	case kind.Transformers != "":
		p, err = parseTransformers(kind.Transformers, text)
	default:
		err = errors.New("it has neither a model_type nor an architecture")
	}
	if err == nil && p.transformer != nil {
		err = p.transformer.check()
	}
	if err != nil {
		return p, withSupported(err)
	}
	return p, nil
}

func readWeights(dir string) (checkpoint, error) {
	name := hub.WeightsIn(dir)
	if name == "" {
		return checkpoint{}, fmt.Errorf("%s has none of %q: the weights must be in one file", dir, hub.WeightsFiles)
	}
	return openCheckpoint(filepath.Join(dir, name))
}
