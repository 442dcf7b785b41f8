// A transformer's tensors under common names, each of which must be taken.

package exchange

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cate/internal/model"
	"cate/internal/tensor"
)

// transformersPrefix is what a model with a head puts before its encoder's names.
var transformersPrefix = regexp.MustCompile(`^(vit|dinov2|dinov2_with_registers|videomae)\.`)

// toTimm changes the names that transformers saves, and those that its version 5 has in memory.
var toTimm = strings.NewReplacer(
	"embeddings.patch_embeddings.projection.", "patch_embed.proj.", "embeddings.position_embeddings", "pos_embed",
	"embeddings.cls_token", "cls_token", "embeddings.register_tokens", "reg_token",
	"encoder.layer.", "blocks.", "layers.", "blocks.",
	"layernorm_before.", "norm1.", "layernorm_after.", "norm2.", "layernorm.", "norm.",
	"attention.attention.q_bias", "query.bias", "attention.attention.v_bias", "value.bias", "attention.attention.", "",
	"attention.q_proj.", "query.", "attention.k_proj.", "key.", "attention.v_proj.", "value.",
	"attention.output.dense.", "attn.proj.", "attention.o_proj.", "attn.proj.",
	"intermediate.dense.", "mlp.fc1.", "output.dense.", "mlp.fc2.",
	"layer_scale1.lambda1", "ls1.gamma", "layer_scale2.lambda1", "ls2.gamma")

type stock struct {
	tensors tensor.Named
	theirs  map[string]string // the file's name for each of timm's
	taken   map[string]bool   // by the file's name
	err     error             // the first fault
}

func newStock(tensors tensor.Named) (*stock, error) {
	s := &stock{tensors: tensors, theirs: map[string]string{}, taken: map[string]bool{}}
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		common := toTimm.Replace(transformersPrefix.ReplaceAllString(name, ""))
		if s.has(common) {
			return nil, fmt.Errorf("the tensor %s is there twice, once as %s", s.theirs[common], name)
		}
		s.theirs[common] = name
	}
	return s, nil
}

func (s *stock) has(name string) bool { return s.theirs[name] != "" }

// take gives a tensor's values, or nil if it has a fault, which finish then reports.
func (s *stock) take(name string, dims ...int) []float32 {
	name = cmp.Or(s.theirs[name], name)
	s.taken[name] = true
	if err := (model.Spec{name: {Dims: dims}}).Check(s.tensors); err != nil {
		s.err = cmp.Or(s.err, err)
		return nil
	}
	return s.tensors[name].Data
}

func (s *stock) finish() error {
	for _, name := range slices.Sorted(maps.Keys(s.tensors)) {
		if s.err == nil && !s.taken[name] {
			s.err = fmt.Errorf("the tensor %s is unexpected", name)
		}
	}
	if s.err != nil {
		return fmt.Errorf("%w: %w", errMisfit, s.err)
	}
	return nil
}
