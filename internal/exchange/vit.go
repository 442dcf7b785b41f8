// A vision transformer's weights, from the names of timm or transformers to ours, which are timm's.

package exchange

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/model"
	"cate/internal/tensor"
)

// transformer is a ViT or a VideoMAE, as its config.json describes it.
type transformer struct {
	source, architecture string
	width, depth, frames int
	details              config.Details

	unbiased       bool // queries, keys and values have no bias
	scaled         bool // each branch of a block ends in a layer scale
	placelessClass bool // the class token has no position embedding
}

// settings takes a frame in every four for a video network, as VideoMAE was trained.
func (t *transformer) settings() (config.Settings, error) {
	s, err := config.Preset("kinetics")
	s.Frames, s.Stride, s.FPS, s.Temporal = t.frames, 4, 30, t.architecture == model.VideoMAE
	if !s.Temporal {
		s.Stride = 1
	}
	s.Architecture, s.Width, s.Details = t.architecture, t.width, t.details
	for i := range s.Blocks {
		s.Blocks[i] = (t.depth + i) / len(s.Blocks)
	}
	return s, err
}

// check refuses numbers that the architecture cannot take, or this machine cannot hold.
func (t *transformer) check() error {
	s, err := t.settings()
	if err != nil {
		return err
	}
	if t.depth < len(s.Blocks) {
		return fmt.Errorf("the network has %d layers, and only %d or more are supported", t.depth, len(s.Blocks))
	}
	if err := s.Check(); err != nil {
		return fmt.Errorf("with %d layers in four stages, and a width of %d, %w", t.depth, t.width, err)
	}
	if _, err := model.ArchitectureOf(s.Encoder); err != nil {
		return err
	}
	const bytesEach = 4
	weights := float64(t.depth*t.width*t.width) * (4 + 2*t.details["mlp"]) // of attention and the MLP
	if err := engine.CheckMemory("reading its weights", int64(bytesEach*weights), readingMemory()); err != nil {
		return err
	}
	_, err = model.EncoderSpec(s)
	return err
}

func (t *transformer) convert(theirs tensor.Named, in input) (*Imported, error) {
	s, err := t.settings()
	if err != nil {
		return nil, err
	}
	if err := in.apply(&s); err != nil {
		return nil, err
	}
	spec, err := model.EncoderSpec(s)
	if err != nil {
		return nil, err
	}
	m := &Imported{Source: t.source, Dropped: source{extra: transformerExtras}.dropExtras(theirs)}
	m.Settings, m.Weights = s, tensor.Named{}
	stock, err := newStock(theirs)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(spec)) {
		dims := spec[name].Dims
		m.Weights[name] = tensor.Tensor{Dims: dims, Data: t.assemble(stock, strings.TrimPrefix(name, "encoder."), dims)}
	}
	return m, stock.finish()
}

// transformerExtras are classifiers, poolers, and what only masked pretraining uses.
var transformerExtras = regexp.MustCompile(
	`^(?:\w+\.)??(?:embeddings\.)?(classifier|head|pooler|decoder|encoder_to_decoder|mask_token)(\.|$)`)

var blockWeight = regexp.MustCompile(`^(blocks\.\d+\.)(attn\.qkv|attn\.proj|mlp\.fc2)\.(weight|bias)$`)

// assemble makes one of our weights from theirs.
func (t *transformer) assemble(s *stock, name string, dims []int) []float32 {
	if name == "pos_embed" && t.placelessClass {
		return slices.Concat(make([]float32, t.width), s.take(name, 1, dims[1]-1, t.width))
	}
	parts := blockWeight.FindStringSubmatch(name)
	if parts == nil {
		return s.take(name, dims...)
	}
	block, layer, kind := parts[1], parts[2], parts[3]
	switch {
	case layer == "attn.qkv" && t.source == "transformers":
		return t.joinProjections(s, block, kind, dims)
	case layer != "attn.qkv" && t.scaled:
		scale := map[string]string{"attn.proj": "ls1.gamma", "mlp.fc2": "ls2.gamma"}[layer]
		return scaleRows(s.take(name, dims...), s.take(block+scale, t.width))
	}
	return s.take(name, dims...)
}

// joinProjections stacks the layers that make queries, keys and values. The keys' bias changes no softmax, and
// VideoMAE was published without it.
func (t *transformer) joinProjections(s *stock, block, kind string, dims []int) (joined []float32) {
	for _, part := range []string{"query", "key", "value"} {
		name := block + part + "." + kind
		if kind == "bias" && (t.unbiased || part == "key" && !s.has(name)) {
			joined = append(joined, make([]float32, t.width)...)
		} else {
			joined = append(joined, s.take(name, slices.Concat([]int{t.width}, dims[1:])...)...)
		}
	}
	return joined
}

// scaleRows folds a layer scale into the weight or the bias of the layer before it.
func scaleRows(values, scale []float32) []float32 {
	if len(values) == 0 || len(scale) == 0 {
		return nil
	}
	scaled, columns := make([]float32, len(values)), len(values)/len(scale)
	for i, v := range values {
		scaled[i] = v * scale[i/columns]
	}
	return scaled
}
