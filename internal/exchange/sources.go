// The projects whose weights can be imported: what they call each tensor, and what input they expect.

package exchange

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cate/internal/config"
	"cate/internal/model"
	"cate/internal/tensor"
)

type source struct {
	name string

	// How the source spells pytorchvideo's stem, a block (from its stage and number) and the layers in either.
	stem, block string
	firstStage  int
	layers      *strings.Replacer

	// extra matches the tensors that are no part of the encoder, and captures the part that they belong to.
	extra *regexp.Regexp

	architecture string // if the names are those of one network alone

	images    bool // kernels have no axis of time
	clip      config.Clip
	mean, std []float64
}

var slow8x8 = config.Clip{Frames: 8, Stride: 8, Size: 224, FPS: 30, Aspect: config.AspectPixels}

var sources = []source{slowSource, slowFastSource, imageSource, transformersSource, videoSource}

var slowSource = source{
	name: "pytorchvideo",
	stem: "blocks.0.", block: "blocks.%d.res_blocks.%d.", firstStage: 1, layers: strings.NewReplacer(),
	extra: regexp.MustCompile(`^(blocks\.5)\.proj\.`),
	clip:  slow8x8, mean: []float64{0.45, 0.45, 0.45}, std: []float64{0.225, 0.225, 0.225},
}

var slowFastSource = source{
	name: "PySlowFast",
	stem: "s1.pathway0_stem.", block: "s%d.pathway0_res%d.", firstStage: 2,
	layers: strings.NewReplacer(
		"branch1_conv", "branch1", "conv_", "", "norm_a", "a_bn", "norm_b", "b_bn", "norm_c", "c_bn", "norm", "bn"),
	// A contrastive model adds a momentum encoder, queues and memory banks.
	extra: regexp.MustCompile(`^(head|backbone_hist|ptr|iter|queue_x|queue_swav|swav_prototypes|memory|knn_mem)(\.|$)`),
	clip:  slow8x8, mean: []float64{0.45, 0.45, 0.45}, std: []float64{0.225, 0.225, 0.225},
}

var imageNetMean, imageNetStd = []float64{0.485, 0.456, 0.406}, []float64{0.229, 0.224, 0.225}

var imageSource = source{
	name: "torchvision or timm",
	stem: "", block: "layer%d.%d.", firstStage: 1,
	layers: strings.NewReplacer(
		"branch1_conv", "downsample.0", "branch1_norm", "downsample.1", "branch2.", "",
		"conv_a", "conv1", "conv_b", "conv2", "conv_c", "conv3",
		"norm_a", "bn1", "norm_b", "bn2", "norm_c", "bn3",
		"conv", "conv1", "norm", "bn1"),
	extra:  regexp.MustCompile(`^(fc)\.`),
	images: true,
	clip:   slow8x8, mean: imageNetMean, std: imageNetStd,
}

var transformersSource = source{
	name: "transformers",
	stem: "embedder.embedder.", block: "encoder.stages.%d.layers.%d.", firstStage: 0,
	layers: strings.NewReplacer(
		"branch1_conv", "shortcut.convolution", "branch1_norm", "shortcut.normalization", "branch2.", "layer.",
		"conv_a", "0.convolution", "conv_b", "1.convolution", "conv_c", "2.convolution",
		"norm_a", "0.normalization", "norm_b", "1.normalization", "norm_c", "2.normalization",
		"conv", "convolution", "norm", "normalization"),
	extra:  regexp.MustCompile(`^(classifier)\.`),
	images: true,
	clip:   slow8x8, mean: imageNetMean, std: imageNetStd,
}

var videoSource = source{
	name: "torchvision's video models",
	stem: "stem.", block: "layer%d.%d.", firstStage: 1,
	layers: strings.NewReplacer(
		"branch1_conv", "downsample.0", "branch1_norm", "downsample.1", "branch2.", "",
		"conv_a", "conv1.0", "conv_b", "conv2.0", "norm_a", "conv1.1", "norm_b", "conv2.1", "conv", "0", "norm", "1"),
	extra:        regexp.MustCompile(`^(fc)\.`),
	architecture: model.R3D,

	// As R3D_18_Weights.KINETICS400_V1 was trained and scored.
	clip: config.Clip{Frames: 16, Stride: 1, Size: 112, FPS: 15, Aspect: config.AspectPixels},
	mean: []float64{0.43216, 0.394666, 0.37645}, std: []float64{0.22803, 0.22145, 0.216989},
}

var weightName = regexp.MustCompile(`\.(weight|bias|running_mean|running_var)$`)

// mayBeNeeded reports whether a tensor, as a checkpoint names it, may be a weight of the encoder.
func mayBeNeeded(name string) bool {
	name = wrapping.ReplaceAllString(name, "")
	return weightName.MatchString(name) &&
		!slices.ContainsFunc(sources, func(s source) bool { return s.extra.MatchString(name) })
}

const (
	stemKernel  = "encoder.blocks.0.conv.weight"
	firstKernel = "encoder.blocks.1.res_blocks.0.branch2.conv_a.weight"
)

var ourName = regexp.MustCompile(`^encoder\.blocks\.(\d)\.(?:res_blocks\.(\d+)\.)?(.*)$`)

// spell returns the source's name for one of the encoder's weights.
func (s source) spell(name string) string {
	parts := ourName.FindStringSubmatch(name)
	stage, _ := strconv.Atoi(parts[1])
	block, _ := strconv.Atoi(parts[2])
	if stage == 0 {
		return s.stem + s.layers.Replace(parts[3])
	}
	return fmt.Sprintf(s.block, stage-1+s.firstStage, block) + s.layers.Replace(parts[3])
}

// shape returns the source's shape for a weight that has the shape dims in the encoder.
func (s source) shape(dims []int) []int {
	if s.images && len(dims) == 5 {
		return slices.Delete(slices.Clone(dims), 2, 3)
	}
	return dims
}

// give returns the encoder's weights as the source would store them.
func (s source) give(weights tensor.Named) tensor.Named {
	theirs := tensor.Named{}
	for name, w := range weights {
		if ourName.MatchString(name) {
			theirs[s.spell(name)] = tensor.Tensor{Dims: s.shape(w.Dims), Data: w.Data}
		}
	}
	return theirs
}
