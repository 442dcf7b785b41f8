// The frozen encoder, from pixels to features, a batch at a time.

package model

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/tensor"
)

// FrozenEncoder runs f with batch norm folded in. It is safe for concurrent use.
type FrozenEncoder struct {
	// Batch is the number of clips that suits the device.
	Batch int
	// Grids is nil, unless this is the encoder's Pooling form.
	Grids Grids

	device   *engine.Device
	clip     config.Clip
	function *engine.Function
	backbone *FrozenBackbone // or nil
	adapts   bool            // and so needs no pixels but the backbone's
	keeps    bool            // patches go to the user's cache
	*frozenForms
}

// frozenForms are what the forms of one encoder share. Each function is compiled only if it is called.
type frozenForms struct {
	weights                   engine.Arrays
	grids                     Grids
	features, pool, sign, sum *engine.Function
}

// Freeze puts a model's encoder on the device.
func Freeze(d *engine.Device, f *File) (*FrozenEncoder, error) {
	s := f.Settings
	batch, err := frozenBatch(d, s)
	if err != nil {
		return nil, err
	}
	grids, err := GridsOf(s)
	if err != nil {
		return nil, err
	}
	e := &FrozenEncoder{Batch: batch, device: d, clip: s.Clip, adapts: s.Adapts()}
	weights, err := d.UploadAll(f.ownEncoder())
	if err == nil && s.Backbone != nil {
		e.backbone, err = FreezeBackbone(d, s, f.Weights)
	}
	if err != nil {
		weights.Free()
		return nil, err
	}
	form := func(name string, rows func(stages []Map) *graph.Node) *engine.Function {
		return d.Jit(name, func(_ *graph.Graph, in engine.Nodes) engine.Nodes {
			return engine.Nodes{"features": rows(MapsOf(NewScope(d.Ops, Frozen, in), s.Encoder, InputOf(in)))}
		}).Bind(weights)
	}
	pool := func(stages []Map) *graph.Node {
		pooled, _ := Pool(stages)
		return pooled
	}
	e.frozenForms = &frozenForms{
		weights: weights, grids: grids,
		features: form("encoder", FeaturesOf),
		pool:     form("pooling encoder", pool),
		sign:     form("signing encoder", func(stages []Map) *graph.Node { return grids.Sign(pool(stages)) }),
		sum: d.Jit("description", func(_ *graph.Graph, in engine.Nodes) engine.Nodes {
			return engine.Nodes{"description": grids.Describe(in["pooled"], in["spans"])}
		}),
	}
	e.function = e.features
	return e, nil
}

// Keeping is the same encoder, for videos that will be seen again: a backbone's patches go to the user's cache.
func (e FrozenEncoder) Keeping() *FrozenEncoder {
	e.keeps = true
	return &e
}

// Pooling is the same encoder, giving each clip's row from [Pool] in place of its features. It lasts until e is freed.
func (e FrozenEncoder) Pooling() *FrozenEncoder {
	e.function, e.Grids = e.pool, e.grids
	return &e
}

// Signing is the same encoder, giving each clip's signature in place of its features. It lasts until e is freed.
func (e FrozenEncoder) Signing() *FrozenEncoder {
	e.function, e.Grids = e.sign, nil
	return &e
}

// Describe is [Grids.Describe] for one video, in the encoder's Pooling form.
func (e *FrozenEncoder) Describe(pooled, spans []float32) ([]float32, error) {
	windows := len(spans) / 2
	in, err := e.device.UploadAll(tensor.Named{
		"pooled": {Dims: []int{windows, e.Grids.PerClip()}, Data: pooled},
		"spans":  {Dims: []int{windows, 2}, Data: spans},
	})
	if err != nil {
		return nil, err
	}
	defer in.Free()
	out, err := e.sum.Call(in)
	if err != nil {
		return nil, err
	}
	defer out.Free()
	description, err := out["description"].Download()
	return description.Data, err
}

// frozenBatch is the most clips that fit the device's budget and are worth having: a power of two, up to 64.
func frozenBatch(d *engine.Device, s config.Settings) (int, error) {
	const most = 64
	budget := min(d.Memory/4, 1<<30) // on a CPU, more clips at once only cost memory
	if d.GPU {
		budget = min(d.Memory/4, 16<<30)
	}
	elements, err := frozenElements(s)
	if err != nil {
		return 0, err
	}
	if most*elements*int64(d.DType.Size()) <= budget { // a small model opens sooner without a trace of its gradient
		return most, nil
	}
	cost, err := CostOf(s)
	if err != nil {
		return 0, err
	}
	need, err := frozenNeedOf(d, s, cost)
	if err != nil {
		return 0, err
	}
	fit := min(frozenShare*budget/cost.TrainingBytes(d.DType), (d.Spare()-need.weights)/need.perClip)
	if !d.GPU {
		fit = min(fit, max(int64(d.Cores)*macsPerCore/max(cost.MACs, 1), 8))
	}
	return powerOfTwoUpTo(int(min(max(fit, 1), most))), need.check(d, s, 1)
}

// macsPerCore is a batch that keeps a core busy. A larger one is no faster, and leaves more sizes of last batch, each
// of which lays out the weights again.
const macsPerCore = 16e9

const (
	frozenShare  = 3  // with no gradient, about a third of a clip's memory in training is live at once
	weightCopies = 3  // as read, on the device, and folded
	inputBytes   = 16 // for each byte of pixels: copies on their way from the decoder, and floats on theirs to the stem
)

// frozenNeed is an estimate of the frozen encoder's memory, in bytes.
type frozenNeed struct{ weights, perClip int64 }

func frozenNeedOf(d *engine.Device, s config.Settings, cost Cost) (frozenNeed, error) {
	spec, err := EncoderSpec(s)
	return frozenNeed{
		weights: weightCopies * 4 * int64(spec.Parameters()),
		perClip: cost.TrainingBytes(d.DType)/frozenShare + inputBytes*int64(s.ClipBytes()),
	}, err
}

func (n frozenNeed) check(d *engine.Device, s config.Settings, clips int) error {
	const format = "a batch of %d through an encoder of width %d, with frames %d and size %d,"
	what := fmt.Sprintf(format, clips, s.Width, s.Frames, s.Size)
	return engine.CheckMemory(what, n.weights+int64(clips)*n.perClip, d.Spare())
}

// CheckFrozen returns an [engine.ErrOutOfMemory] if the frozen encoder cannot take so many clips at once.
func CheckFrozen(d *engine.Device, s config.Settings, cost Cost, clips int) error {
	need, err := frozenNeedOf(d, s, cost)
	if err != nil {
		return err
	}
	return need.check(d, s, clips)
}

func powerOfTwoUpTo(n int) int { return 1 << (bits.Len(uint(n)) - 1) }

// ClipBytes is the size of one clip's pixels.
func (e *FrozenEncoder) ClipBytes() int { return e.clip.ClipBytes() }

// Features takes any number of clips [N, T, S, S, 3] and gives [N, F]. So that few shapes are ever compiled, a GPU
// always gets Batch clips, padded, and a CPU gets powers of two.
func (e *FrozenEncoder) Features(pixels []byte) (features []float32, err error) {
	size := e.ClipBytes()
	if len(pixels)%size != 0 {
		return nil, fmt.Errorf("%d bytes are not whole clips of %d", len(pixels), size)
	}
	for len(pixels) > 0 {
		n := min(len(pixels)/size, e.Batch)
		if !e.device.GPU {
			n = powerOfTwoUpTo(n)
		}
		part := pixels[:n*size]
		if e.device.GPU && n < e.Batch {
			part = slices.Concat(part, make([]byte, (e.Batch-n)*size))
		}
		clips, err := e.Upload(part)
		if err != nil {
			return nil, err
		}
		t, err := e.Encode(clips)
		clips.Free()
		if err != nil {
			return nil, err
		}
		if features == nil {
			features = t.Data[:n*t.Dims[1]] // which saves a copy of the usual, whole batch
		} else {
			features = append(features, t.Data[:n*t.Dims[1]]...)
		}
		pixels = pixels[n*size:]
	}
	return features, nil
}

// Upload copies clips to the device, with their patches if there is a backbone.
func (e *FrozenEncoder) Upload(pixels []byte) (clips engine.Arrays, err error) {
	clips = engine.Arrays{}
	if e.backbone != nil {
		patches, err := e.backbone.Patches(pixels, e.keeps)
		if err == nil {
			clips, err = e.device.UploadAll(tensor.Named{"patches": patches})
		}
		if err != nil || e.adapts {
			return clips, err
		}
	}
	uploaded, err := e.device.Upload(pixels, ClipDims(e.clip, len(pixels)/e.ClipBytes())...)
	if err != nil {
		clips.Free()
		return nil, err
	}
	clips["pixels"] = uploaded
	return clips, nil
}

// Encode gives the features of clips that are on the device.
func (e *FrozenEncoder) Encode(clips engine.Arrays) (tensor.Tensor, error) {
	out, err := e.function.Call(clips)
	if err != nil {
		return tensor.Tensor{}, err
	}
	defer out.Free()
	return out["features"].Download()
}

// Free releases the encoder's memory on the device.
func (e *FrozenEncoder) Free() {
	for _, f := range []*engine.Function{e.features, e.pool, e.sign, e.sum} {
		f.Free()
	}
	e.weights.Free()
	if e.backbone != nil {
		e.backbone.Free()
	}
}
