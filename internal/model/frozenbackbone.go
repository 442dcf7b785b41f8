// A backbone on a device. It costs far more than the rest of an encoder, so it sees each frame once: frames are known
// by their bytes, and their patches are remembered.

package model

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
	"cate/internal/disk"
	"cate/internal/engine"
	"cate/internal/safetensors"
	"cate/internal/tensor"
)

// patchesMemo names the folder in the cache. It changes whenever patchesOf does.
const patchesMemo = "patches-1"

// PatchShape is that of a clip's patches.
type PatchShape struct{ Times, Side, Channels int }

// PerTime is how many numbers each time has: its places, and then its features.
func (p PatchShape) PerTime() int { return (p.Side*p.Side + 1) * p.Channels }

// Dims are those of n clips' patches.
func (p PatchShape) Dims(n int) []int { return []int{n, p.Times, p.Side*p.Side + 1, p.Channels} }

// PatchShapeOf takes settings that have a backbone.
func PatchShapeOf(settings config.Settings) (p PatchShape, err error) {
	_, err = Declare(func(s Scope, zeros func(...int) *graph.Node) *graph.Node {
		patches := patchesOf(s, settings.Encoder, zeros(ClipDims(settings.Clip, 1)...))
		d := patches.Shape().Dimensions
		p = PatchShape{d[1], sideOf(d[2]), d[3]}
		return patches
	})
	return p, err
}

// BackboneMACs is the part of a clip's Cost that is its backbone's, if it has one.
func BackboneMACs(s config.Settings) (int64, error) {
	if s.Backbone == nil {
		return 0, nil
	}
	work, err := (&Backbone{Backbone: *s.Backbone}).Work(s.Size)
	return int64(work) * int64(len(shownFrames(s.Encoder, s.Frames))/s.Backbone.Frames), err
}

// FrozenBackbone gives clips' patches. It is safe for concurrent use.
type FrozenBackbone struct {
	Shape PatchShape
	// Batch is the number of clips that suits the device.
	Batch int

	clip    config.Clip
	shown   []int
	network *FrozenEncoder // whose clip is a group: the frames that the backbone takes at once
	weights engine.Arrays

	identity func() []byte // of all but the pixels that patches depend on
	memo     func() *disk.Memo
	recent   atomic.Pointer[map[disk.MemoKey][]float32] // of the last call, since successive windows overlap
}

// FreezeBackbone puts the backbone of a model on the device. The model need have no other weights.
func FreezeBackbone(d *engine.Device, s config.Settings, weights tensor.Named) (*FrozenBackbone, error) {
	shape, err := PatchShapeOf(s)
	if err != nil {
		return nil, err
	}
	alone := s
	alone.Encoder, alone.Frames = s.Backbone.Encoder(), s.Backbone.Frames
	batch, err := frozenBatch(d, alone)
	if err != nil {
		return nil, err
	}
	weights = Part(BackbonePart, weights)
	b := &FrozenBackbone{Shape: shape, clip: s.Clip, shown: shownFrames(s.Encoder, s.Frames)}
	b.Batch = max(batch*alone.Frames/len(b.shown), 1)
	if b.weights, err = d.UploadAll(weights); err != nil {
		return nil, err
	}
	see := d.Jit("backbone", func(_ *graph.Graph, in engine.Nodes) engine.Nodes {
		patches := seeClips(NewScope(d.Ops, Frozen, in), *s.Backbone, Unit(in["pixels"]))
		return engine.Nodes{"features": graph.Reshape(patches, patches.Shape().Dim(0), -1)}
	})
	b.network = &FrozenEncoder{Batch: batch, device: d, clip: alone.Clip, function: see.Bind(b.weights)}
	precision := see.Round() // which moves patches by about a thousandth
	b.memo = sync.OnceValue(func() *disk.Memo { return disk.OpenMemo(patchesMemo) })
	b.identity = sync.OnceValue(func() []byte {
		h := sha256.New()
		_, _ = fmt.Fprintln(h, alone.Encoder, alone.Frames, alone.Size, d.GPU, precision)
		hashTensors(h, weights)
		return h.Sum(nil)
	})
	b.recent.Store(&map[disk.MemoKey][]float32{})
	return b, nil
}

// Patches takes any number of clips [N, T, S, S, 3]. With keep, what it computes goes to the user's cache.
func (b *FrozenBackbone) Patches(pixels []byte, keep bool) (tensor.Tensor, error) {
	known, earlier := map[disk.MemoKey][]float32{}, *b.recent.Load()
	var keys, missing []disk.MemoKey
	var unseen []byte
	for group := range b.groups(pixels) {
		h := sha256.New()
		_, _ = h.Write(b.identity())
		_, _ = h.Write(group)
		key := disk.MemoKey(h.Sum(nil))
		keys = append(keys, key)
		if _, listed := known[key]; listed {
			continue
		}
		known[key] = earlier[key]
		if known[key] == nil {
			known[key] = safetensors.Floats(b.memo().Get(key))
		}
		if known[key] == nil {
			missing, unseen = append(missing, key), append(unseen, group...)
		}
	}
	computed, err := b.network.Features(unseen)
	if err != nil {
		return tensor.Tensor{}, err
	}
	for i, key := range missing {
		width := len(computed) / len(missing)
		known[key] = computed[i*width:][:width]
		if keep {
			b.memo().Put(key, safetensors.Bytes(known[key]))
		}
	}
	b.recent.Store(&known)
	n := len(pixels) / b.clip.ClipBytes()
	patches := tensor.Tensor{Dims: b.Shape.Dims(n), Data: make([]float32, 0, n*b.Shape.Times*b.Shape.PerTime())}
	for _, key := range keys {
		patches.Data = append(patches.Data, known[key]...)
	}
	return patches, nil
}

// groups yields the pixels of each group of each clip, in a buffer that it uses again.
func (b *FrozenBackbone) groups(pixels []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		frameBytes := b.clip.ClipBytes() / b.clip.Frames
		var group []byte
		for clip := range slices.Chunk(pixels, b.clip.ClipBytes()) {
			for frames := range slices.Chunk(b.shown, b.network.clip.Frames) {
				group = group[:0]
				for _, t := range frames {
					group = append(group, clip[t*frameBytes:][:frameBytes]...)
				}
				if !yield(group) {
					return
				}
			}
		}
	}
}

// Free releases the backbone's memory on the device.
func (b *FrozenBackbone) Free() {
	b.network.function.Free()
	b.weights.Free()
}
